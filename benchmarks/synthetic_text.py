"""Generate seeded text with planted classes, Zipfian frequencies and an unbounded vocabulary.

Classes follow a Markov chain. Half are closed, with a few words each. The open classes draw from an
unbounded power law, and some of their words end in a suffix that many classes share.
"""

import argparse
import csv
import string
from collections import Counter
from pathlib import Path

import numpy as np

from bmmm._util.arrays import Array

SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
SUFFIXES = [vowel + consonant for vowel in ("", "a", "e", "o") for consonant in "cjqwxy"]
N_SUCCESSORS = 40
SUCCESSOR_TABLE_WIDTH = 2_000
N_UNIFORM_SUCCESSORS = 200
SENTENCES_PER_BATCH = 50_000
MAX_SENTENCE_LENGTH = 40


class SyntheticLanguage:
    """A random hidden Markov model with `n_classes` states. Word id = rank × n_classes + class."""

    def __init__(self, n_classes: int, seed: int) -> None:
        self.n_classes = n_classes
        self.rng = rng = np.random.default_rng(seed)
        class_weights = 1 / (np.arange(n_classes) + 10)
        # A uniform index into a row samples the next class. The last row starts a sentence.
        self.successors = np.empty((n_classes + 1, SUCCESSOR_TABLE_WIDTH), np.int64)
        for row in self.successors:
            candidates = rng.choice(n_classes, N_SUCCESSORS, p=class_weights / class_weights.sum())
            row[:] = rng.choice(candidates, len(row), p=rng.dirichlet([0.7] * N_SUCCESSORS))
            row[:N_UNIFORM_SUCCESSORS] = rng.integers(n_classes, size=N_UNIFORM_SUCCESSORS)
        self.is_open = rng.random(n_classes) < 0.5
        self.suffixes = rng.choice(SUFFIXES, n_classes).tolist()

    def sample_batch(self) -> tuple[Array, Array]:
        """Return the word ids of a batch of sentences, and whether each token ends its sentence."""
        classes = np.empty((SENTENCES_PER_BATCH, MAX_SENTENCE_LENGTH), np.int64)
        states = np.full(SENTENCES_PER_BATCH, self.n_classes)
        for column in classes.T:
            draws = self.rng.integers(SUCCESSOR_TABLE_WIDTH, size=len(states))
            states = self.successors[states, draws]
            column[:] = states
        lengths = self.rng.integers(3, MAX_SENTENCE_LENGTH + 1, (SENTENCES_PER_BATCH, 1))
        positions = np.arange(MAX_SENTENCE_LENGTH)
        is_token = positions < lengths
        classes = classes[is_token]
        is_last = (positions == lengths - 1)[is_token]
        uniform = 1 - self.rng.random(len(classes))
        open_ranks = np.minimum(12 * (uniform ** (-1 / 0.7) - 1), 1e12)
        ranks = np.where(self.is_open[classes], open_ranks, -1.5 * np.log(uniform))
        return ranks.astype(np.int64) * self.n_classes + classes, is_last

    def spell_word(self, word_id: int) -> str:
        """Return a unique spelling of `word_id`. Only its suffix, if any, indicates the class."""
        rank, label = divmod(word_id, self.n_classes)
        scrambled_label = (label + rank * rank * 7_919 + rank) % self.n_classes
        number = rank * self.n_classes + scrambled_label + 1
        stem = ""
        while number:
            number, digit = divmod(number - 1, len(SYLLABLES))
            stem += SYLLABLES[digit]
        return stem + self.suffixes[label] if self.is_open[label] and rank % 5 < 3 else stem


def write_synthetic_text(path: Path, n_tokens: int, n_classes: int, seed: int = 0) -> None:
    """Write `n_tokens` tokens to `path`, and beside it each word's planted class and count."""
    language = SyntheticLanguage(n_classes, seed)
    spellings: dict[int, str] = {}
    frequencies = Counter[int]()
    with open(path, "w", encoding="utf-8") as file:
        while n_tokens > 0:
            tokens, is_last = (array[:n_tokens] for array in language.sample_batch())
            word_ids, indices, counts = np.unique(tokens, return_inverse=True, return_counts=True)
            word_ids = word_ids.tolist()
            for word_id in word_ids:
                if word_id not in spellings:
                    spellings[word_id] = language.spell_word(word_id)
            frequencies.update(dict(zip(word_ids, counts.tolist(), strict=True)))
            forms = [spellings[word_id] + separator for word_id in word_ids for separator in " \n"]
            file.write("".join(np.array(forms, object)[2 * indices + is_last].tolist()))
            n_tokens -= len(tokens)
    with open(get_class_table_path(path), "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        for word_id, count in frequencies.items():
            writer.writerow((spellings[word_id], word_id % n_classes, count))


def respell_text(text: str) -> str:
    """Return `text` with each of the letters a to z replaced by the next, as a mock translation."""
    letters = string.ascii_lowercase
    return text.translate(str.maketrans(letters, letters[1:] + letters[0]))


def get_class_table_path(text_path: Path) -> Path:
    """Return the path of the planted classes of the text at `text_path`."""
    return text_path.with_suffix(".classes.tsv")


def read_class_table(text_path: Path) -> list[tuple[str, int, int]]:
    """Return (word, planted class, count) for each word of the text at `text_path`."""
    rows = map(str.split, get_class_table_path(text_path).read_text("utf-8").splitlines())
    return [(word, int(label), int(count)) for word, label, count in rows]


def get_synthetic_text(cache_directory: Path, n_tokens: int, n_classes: int = 256) -> Path:
    """Return the path of a synthetic text, after generating it if `cache_directory` lacks it."""
    path = cache_directory / f"planted-{n_tokens}-{n_classes}.txt"
    if not get_class_table_path(path).exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        write_synthetic_text(path, n_tokens, n_classes)
    return path


def main() -> None:
    """Write one synthetic text."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--tokens", type=int, default=1_000_000)
    parser.add_argument("-k", "--classes", type=int, default=256)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write_synthetic_text(arguments.path, arguments.tokens, arguments.classes, arguments.seed)


if __name__ == "__main__":
    main()
