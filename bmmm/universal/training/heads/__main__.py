"""The command that trains the heads, which docs/universal.md describes."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import click
import numpy as np

from bmmm._util.parallel import limit_blas_threads
from bmmm.io.corpus_reader import read_corpus
from bmmm.io.output_files import check_output_path
from bmmm.text.corpus import Corpus
from bmmm.universal.evidence.head import HeadParameters
from bmmm.universal.evidence.weights import HeadWeights
from bmmm.universal.training.heads.examples import ExampleSampler, TrainingRows, TrainingText
from bmmm.universal.training.heads.lexicons import build_lexicon, read_tag_counts
from bmmm.universal.training.heads.loop import train_head
from bmmm.universal.training.heads.priors import (
    EncodedText,
    PriorSimulator,
    select_held_out_encoder,
)
from bmmm.universal.training.heads.simulated_glosses import GlossSimulator
from bmmm.universal.weights import load_shipped_weights

# The sizes in tokens of the windows of each interlinear treebank, and of each other treebank.
INTERLINEAR_WINDOW_SIZES = (600, 2_500, 6_000, 16_000)
HELD_OUT_WINDOW_SIZES = (3_000, 6_000, 15_000)
SEEN_WINDOW_SIZES = (4_000,)
LINK_EXAMPLES_PER_WINDOW = 8
GLOSS_EXAMPLES_PER_WINDOW = 10
SIMULATED_EXAMPLES_PER_WINDOW = 3
MIN_GLOSSED_FRACTION = 0.3
# Links are weak evidence, so one network's accuracy varies by a point with its seed.
N_LINK_NETWORKS = 3

_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


def _list_files(directory: Path) -> dict[str, Path]:
    return {path.name.partition(".")[0]: path for path in sorted(directory.glob("*.gz"))}


def _sample_window(corpus: Corpus, n_tokens: int, rng: Random) -> Corpus:
    n_sentences = min(max(len(corpus) * n_tokens // corpus.n_tokens, 1), len(corpus))
    start = rng.randrange(len(corpus) - n_sentences + 1)
    return corpus[start : start + n_sentences]


def iter_training_texts(directory: Path, is_interlinear: bool) -> Iterator[TrainingText]:
    """Yield encoded windows of each treebank in `directory`."""
    rng = Random(0)
    shipped_encoder = load_shipped_weights()
    for language, path in _list_files(directory).items():
        corpus = read_corpus(path)
        encoder = select_held_out_encoder(shipped_encoder, language)
        sizes = HELD_OUT_WINDOW_SIZES if encoder else SEEN_WINDOW_SIZES
        for n_tokens in INTERLINEAR_WINDOW_SIZES if is_interlinear else sizes:
            window = _sample_window(corpus, n_tokens, rng)
            encoded = EncodedText.from_corpus(window, encoder or shipped_encoder)
            yield TrainingText(language, encoded, is_held_out=encoder is not None)


def iter_link_examples(
    sampler: ExampleSampler, texts: list[TrainingText]
) -> Iterator[tuple[str, TrainingRows]]:
    """Yield the language and the rows of each example for the link head."""
    for text in texts:
        if text.encoded.corpus.translations:
            for rows in sampler.iter_link_rows(text, LINK_EXAMPLES_PER_WINDOW):
                yield text.language, rows


def iter_gloss_examples(
    sampler: ExampleSampler,
    texts: list[TrainingText],
    simulators: list[GlossSimulator],
    link_head: HeadParameters,
) -> Iterator[tuple[str, TrainingRows]]:
    """Yield examples for the gloss head. A text without real glosses gets simulated ones."""
    for text in texts:
        corpus = text.encoded.corpus
        glosses = corpus.glosses or []
        n_glossed = sum(np.count_nonzero(sentence) for sentence in glosses)
        is_glossed = n_glossed > MIN_GLOSSED_FRACTION * corpus.n_tokens
        for _ in range(GLOSS_EXAMPLES_PER_WINDOW if is_glossed else SIMULATED_EXAMPLES_PER_WINDOW):
            if not is_glossed:
                glosses = sampler.rng.choice(simulators).sample_glosses(corpus, sampler.rng)
            yield text.language, sampler.sample_gloss_rows(text, glosses, link_head)


@click.command()
@click.argument("treebank_directory", type=_DIRECTORY)
@click.argument("interlinear_directory", type=_DIRECTORY)
@click.argument("lexicon_directory", type=_DIRECTORY)
@click.option("-o", "--output", "output_path", required=True, help="The .npz file to write.")
@click.option("--steps", "n_steps", default=1_500, show_default=True, help="For each network.")
def main(
    treebank_directory: Path,
    interlinear_directory: Path,
    lexicon_directory: Path,
    output_path: str,
    n_steps: int,
) -> None:
    """Train the heads for the shipped encoder. Each directory has a .gz file for each language.

    TREEBANK_DIRECTORY has the encoder's training data. INTERLINEAR_DIRECTORY has treebanks with
    glosses or English translations. LEXICON_DIRECTORY has lines of a word, a UPOS tag and a count,
    in files that are named by language code.
    """
    check_output_path(output_path, [])
    tag_counts = {
        code: read_tag_counts(path) for code, path in _list_files(lexicon_directory).items()
    }
    lexicons = {code: build_lexicon(counts) for code, counts in tag_counts.items()}
    # English is the usual language of glosses, so it is sampled in about half of the examples.
    simulators = [GlossSimulator(counts) for counts in tag_counts.values()]
    simulators += [GlossSimulator(tag_counts["en"])] * 4
    with limit_blas_threads():
        treebank_texts = list(iter_training_texts(treebank_directory, is_interlinear=False))
        interlinear_texts = list(iter_training_texts(interlinear_directory, is_interlinear=True))
        donors = [text.encoded for text in treebank_texts if text.is_held_out]
        sampler = ExampleSampler(PriorSimulator(donors), lexicons, seed=0)
        link_examples = [rows for _, rows in iter_link_examples(sampler, interlinear_texts)]
        link_head = train_head(link_examples, n_steps, N_LINK_NETWORKS)
        texts = interlinear_texts + treebank_texts
        gloss_examples = iter_gloss_examples(sampler, texts, simulators, link_head)
        gloss_head = train_head([rows for _, rows in gloss_examples], n_steps, n_networks=1)
    HeadWeights(link_head, gloss_head, lexicons).save(output_path)


if __name__ == "__main__":
    main()
