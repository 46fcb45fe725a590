"""Load the gold-tagged corpora in the BMMM_CORPORA directory, which docs/benchmarks.md lists."""

import os
import sys
from functools import cache
from pathlib import Path

import numpy as np

import bmmm

# Each corpus's file name, and its number of gold tags, which is the K that it is fitted with.
CORPORA = {
    "udt-sv": ("udt-sv.conll.gz", 12),
    "udt-id": ("udt-id.conll.gz", 12),
    "udt-ja": ("udt-ja.conll.gz", 12),
    "udt-ko": ("udt-ko.conll.gz", 12),
    "mte-bg": ("mte-bg.tsv.gz", 13),
    "mte-en": ("mte-en.tsv.gz", 12),
    "mte-hu": ("mte-hu.tsv.gz", 13),
    "mte-ro": ("mte-ro.tsv.gz", 15),
    "conllx-da": ("conllx-da.tsv.gz", 25),
    "conllx-nl": ("conllx-nl.tsv.gz", 13),
    "ewt": ("ewt.conllu.gz", 49),
    "brown": ("brown.tsv.gz", 12),
}
# Many-to-one accuracy and V-measure in Christodoulopoulos, Goldwater and Steedman (2011).
PUBLISHED_BMMM = {
    "mte-bg": (64.4, 54.5),
    "mte-en": (73.3, 63.3),
    "mte-hu": (68.2, 54.8),
    "mte-ro": (61.1, 52.3),
    "conllx-da": (71.1, 59.0),
    "conllx-nl": (71.1, 54.7),
}


def get_corpora_directory() -> Path:
    """Return the directory that BMMM_CORPORA names, or exit."""
    if "BMMM_CORPORA" not in os.environ:
        sys.exit("set BMMM_CORPORA to the directory of corpora: see docs/benchmarks.md")
    return Path(os.environ["BMMM_CORPORA"])


@cache
def load_corpus(name: str) -> tuple[bmmm.Corpus, int]:
    """Return the corpus `name` of `CORPORA`, and its K. EWT is scored on its Penn tags."""
    file_name, n_classes = CORPORA[name]
    tag_column = 5 if name == "ewt" else None
    return bmmm.read_corpus(get_corpora_directory() / file_name, tag_column=tag_column), n_classes


def load_world(split: str = "dev") -> dict[str, bmmm.Corpus]:
    """Return the UPOS-tagged corpora of the `split` "train" or "dev", by language."""
    paths = sorted((get_corpora_directory() / "world" / split).iterdir())
    return {path.name.partition(".")[0]: bmmm.read_corpus(path) for path in paths}


def truncate_corpus(corpus: bmmm.Corpus, n_tokens: int) -> bmmm.Corpus:
    """Return the shortest prefix of whole sentences that has at least `n_tokens` tokens."""
    return corpus[: int(np.searchsorted(corpus.offsets, n_tokens))]


def split_off_last_tenth(corpus: bmmm.Corpus) -> tuple[bmmm.Corpus, bmmm.Corpus]:
    """Return the first 90% of the sentences of `corpus`, and the rest."""
    n_training = len(corpus) * 9 // 10
    return corpus[:n_training], corpus[n_training:]
