"""The paper's synthetic agreement corpora, which have six tags with five words each.

    D(0), MORPH   (o1 o2){1,2} (n1 v1 | n2 v2)
    D(2-4)        (o1 o2){1,2} (n1 (o1 o2){1,2} v1 | n2 (o1 o2){1,2} v2)

Only agreement distinguishes n1 from n2 and v1 from v2. Words are random strings. In MORPH, each
word also has its tag as a suffix.
"""

from string import ascii_lowercase

import numpy as np

from bmmm._util.validation import check_choice, check_integer
from bmmm.text.corpus import Corpus

DATASET_NAMES = ("D(0)", "MORPH", "D(2-4)")
TAGS = ("o1", "o2", "n1", "v1", "n2", "v2")
FILLER_TAGS = ("o1", "o2")
WORDS_PER_TAG = 5
STEM_LENGTH = 5


def agreement_corpus(name: str, n_sentences: int = 40_000, seed: int = 0) -> Corpus:
    """Generate a synthetic corpus whose sentences alternate between the two agreement classes.

    Args:
        name: "D(0)", "MORPH" or "D(2-4)".
        n_sentences: The number of sentences.
        seed: The random seed.

    Returns:
        The corpus, with its gold tags in `tags`.
    """
    check_choice("name", name, DATASET_NAMES)
    check_integer("n_sentences", n_sentences, 1)
    rng = np.random.default_rng(seed)
    lexicon = _sample_lexicon(rng, has_suffixes=name == "MORPH")
    tags = Corpus(_sample_tag_sequences(rng, n_sentences, has_gap=name == "D(2-4)"))
    word_indices = iter(rng.integers(WORDS_PER_TAG, size=tags.n_tokens).tolist())
    corpus = Corpus([lexicon[tag][next(word_indices)] for tag in sentence] for sentence in tags)
    corpus.tags = tags
    return corpus


def _sample_lexicon(rng: np.random.Generator, has_suffixes: bool) -> dict[str, list[str]]:
    """Return the words of each tag. All stems are distinct."""
    shape = (len(ascii_lowercase),) * STEM_LENGTH
    stem_ids = rng.choice(np.prod(shape), (len(TAGS), WORDS_PER_TAG), replace=False)
    character_indices = np.stack(np.unravel_index(stem_ids, shape), -1)
    stems = np.array(list(ascii_lowercase))[character_indices]
    return {
        tag: ["".join(stem) + (f"-{tag}" if has_suffixes else "") for stem in tag_stems]
        for tag, tag_stems in zip(TAGS, stems, strict=True)
    }


def _sample_tag_sequences(
    rng: np.random.Generator, n_sentences: int, has_gap: bool
) -> list[list[str]]:
    """Return each sentence's tags. `has_gap` inserts fillers between the noun and the verb."""
    n_pairs = (n_sentences + 1) // 2
    sequences = []
    # Both sentences of a pair have the same fillers, so the two classes are exactly symmetric.
    for n_prefix_repeats, n_gap_repeats in rng.integers(1, 3, (n_pairs, 2)).tolist():
        prefix = FILLER_TAGS * n_prefix_repeats
        gap = FILLER_TAGS * n_gap_repeats if has_gap else ()
        sequences.append([*prefix, "n1", *gap, "v1"])
        sequences.append([*prefix, "n2", *gap, "v2"])
    return sequences[:n_sentences]
