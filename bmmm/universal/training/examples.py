"""Training examples: randomly augmented windows of the treebanks, as graphs with gold tags."""

import pickle
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Self

import numpy as np

from bmmm._util.errors import InputError
from bmmm._util.sparse import Sparse, count_pairs
from bmmm.io.corpus_reader import read_corpus
from bmmm.text.corpus import Corpus
from bmmm.text.upos import UPOS
from bmmm.universal.graph import Graph
from bmmm.universal.inputs.build import build_graph
from bmmm.universal.training.augmentation.pipeline import augment_treebank
from bmmm.universal.training.augmentation.tagged_text import TaggedText

MIN_WINDOW_TOKENS = 1_800
MAX_WINDOW_TOKENS = 60_000
WINDOW_SIZE_SKEW = 0.8  # 1 makes the size log-uniform, and less favours large windows.


@dataclass(frozen=True)
class TrainingExample:
    """One text, as the encoder's input and target.

    Attributes:
        graph: The text's graph, with float16 inputs.
        tag_counts: The gold tag counts, of shape (n_nodes, len(UPOS)).
    """

    graph: Graph
    tag_counts: Sparse

    @classmethod
    def from_sentences(cls, sentences: TaggedText, seed: int = 0) -> Self:
        """Build the example for `sentences`. `seed` is passed to `build_graph`."""
        corpus = Corpus([word for word, _ in sentence] for sentence in sentences)
        tag_ids = np.array([UPOS.index(tag) for sentence in sentences for _, tag in sentence])
        graph, node_ids = build_graph(corpus, seed)
        tag_counts = count_pairs(node_ids[corpus.ids], tag_ids, (len(graph.inputs), len(UPOS)))
        return cls(replace(graph, inputs=graph.inputs.astype(np.float16)), tag_counts)


@cache
def read_treebank(path: Path) -> TaggedText:
    """Read the sentences at `path` as (word, tag) pairs. A tag that is not in UPOS becomes X."""
    corpus = read_corpus(path)
    if corpus.tags is None:
        raise InputError(f"{path} has no tags to train on")
    return [
        [(word, tag if tag in UPOS else "X") for word, tag in zip(words, tags, strict=True)]
        for words, tags in zip(corpus, corpus.tags, strict=True)
    ]


def _sample_window(sentences: TaggedText, rng: Random) -> TaggedText:
    """Return a random run of consecutive sentences, which may wrap around the end."""
    size_ratio = MAX_WINDOW_TOKENS / MIN_WINDOW_TOKENS
    n_tokens = MIN_WINDOW_TOKENS * size_ratio ** (rng.random() ** WINDOW_SIZE_SKEW)
    fraction = min(n_tokens / sum(map(len, sentences)), 1)
    n_sentences = max(round(fraction * len(sentences)), 1)
    start = rng.randrange(len(sentences))
    return (sentences + sentences)[start : start + n_sentences]


def write_example(treebank_path: Path, seed: int, output_path: Path) -> None:
    """Sample and augment a window of a treebank, and pickle it as a `TrainingExample`.

    Args:
        treebank_path: A file with UPOS tags.
        seed: Determines the window, its augmentation and its graph.
        output_path: The file to write.
    """
    rng = Random(seed)
    window = _sample_window(read_treebank(treebank_path), rng)
    example = TrainingExample.from_sentences(augment_treebank(window, rng, is_extended=True), seed)
    output_path.write_bytes(pickle.dumps(example))


def load_example(path: Path) -> TrainingExample:
    """Unpickle `path`, which `write_example` must have written in this run's private directory."""
    return pickle.loads(path.read_bytes())
