"""Inputs and edges for shared affixes and stems. They never identify the characters themselves."""

import unicodedata
from itertools import filterfalse

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array, concatenate_ranges
from bmmm._util.sparse import Sparse, compute_row_entropies, count_pairs, normalize_sparse_rows
from bmmm.text.char_array import CharArray, find_keys, group_keys
lazy from bmmm.universal.graph import GraphBuilder

AFFIX_TYPES = ("suffix", "prefix")
AFFIX_LENGTHS = (1, 2, 3, 4)
PURITY_AFFIX_LENGTHS = (2, 3)
FREQUENCY_POWER = 0.3  # A word's message is weighted by its frequency to this power.
# The fraction of a vocabulary's characters from which its combining marks count as vowel points.
MIN_VOWEL_POINT_FRACTION = 0.3
ROOT_LENGTH = 4
MAX_ROOTS_PER_WORD = 12


def strip_diacritics(words: list[str]) -> CharArray:
    """Lowercase `words`, and remove the accents and tone marks that writers often omit."""
    words = [unicodedata.normalize("NFD", word.lower()) for word in words]
    deletions = {
        ord(character): None
        for character in set("".join(filterfalse(str.isascii, words)))
        if unicodedata.category(character) == "Mn"
    }
    if deletions:
        words = [word if word.isascii() else word.translate(deletions) or word for word in words]
    return CharArray(words)


def strip_vowel_points(words: list[str]) -> list[str]:
    """Remove the combining marks from `words`, if the script puts them on most letters."""
    characters = CharArray(words)
    is_combining = characters.map_characters(lambda character: unicodedata.combining(character) > 0)
    if is_combining.mean() < MIN_VOWEL_POINT_FRACTION:
        return words
    deletions = dict.fromkeys(np.unique(characters.code_points[is_combining > 0]).tolist())
    return [word.translate(deletions) or word for word in words]


def hash_affixes(
    characters: CharArray, affix_type: str, lengths: Array | int, word_ids: Array | None = None
) -> Array:
    """Hash an affix of each word. A word that is shorter than the affix is hashed whole.

    Args:
        characters: The vocabulary.
        affix_type: "prefix" or "suffix".
        lengths: The affix length in characters, or one for each of `word_ids`.
        word_ids: The words to hash, by default all.
    """
    starts = characters.starts if word_ids is None else characters.starts[word_ids]
    ends = characters.ends if word_ids is None else characters.ends[word_ids]
    if affix_type == "prefix":
        return characters.hash_spans(starts, np.minimum(starts + lengths, ends))
    return characters.hash_spans(np.maximum(ends - lengths, starts), ends)


def hash_ngrams(characters: CharArray, length: int, max_ngrams: int) -> tuple[Array, Array]:
    """Return the word ids and hashes of each word's first `max_ngrams` n-grams of `length`."""
    n_ngrams = np.clip(characters.lengths - length + 1, 0, max_ngrams)
    starts = concatenate_ranges(characters.starts, n_ngrams)
    word_ids = np.repeat(np.arange(len(n_ngrams)), n_ngrams)
    return word_ids, characters.hash_spans(starts, starts + length)


def _group_by_hash(n_words: int, word_ids: Array, hashes: Array) -> Sparse:
    """Return indicators of shape (n_words, n_groups), with a group for each repeated hash."""
    _, hash_ids, hash_counts = group_keys(hashes)
    is_repeated = hash_counts > 1
    group_ids = np.cumsum(is_repeated) - 1
    is_member = is_repeated[hash_ids]
    shape = (n_words, int(is_repeated.sum()))
    indicators = count_pairs(word_ids[is_member], group_ids[hash_ids[is_member]], shape)
    indicators.data[:] = 1
    return indicators


def _hash_truncations(
    characters: CharArray, affix_type: str, min_length: int, min_removed: int, max_removed: int
) -> tuple[Array, Array]:
    """Return the word ids and hashes of the affixes that remain when words are truncated.

    From `min_removed` to `max_removed` characters are removed, and at least `min_length` remain.
    """
    max_lengths = characters.lengths - min_removed
    n_truncations = np.clip(max_lengths - min_length + 1, 0, max_removed - min_removed + 1)
    word_ids = np.repeat(np.arange(len(n_truncations)), n_truncations)
    lengths = concatenate_ranges(max_lengths - n_truncations + 1, n_truncations)
    return word_ids, hash_affixes(characters, affix_type, lengths, word_ids)


def _add_affix_features(
    builder: GraphBuilder,
    characters: CharArray,
    affix_type: str,
    node_weights: Array,
    class_memberships: Sparse,
) -> None:
    """Add how many words share each affix, how well it predicts the class, and their edges."""
    inputs = builder.inputs
    n_words = len(node_weights)
    n_chains = class_memberships.indptr[1]  # Each row has one entry for each chain.
    indicators_by_length = []
    for length in AFFIX_LENGTHS:
        name = f"{affix_type}_{length}"
        word_ids = np.flatnonzero(characters.lengths > length)
        hashes = hash_affixes(characters, affix_type, length, word_ids)
        indicators = _group_by_hash(n_words, word_ids, hashes)
        indicators_by_length.append(indicators)
        sizes = indicators.sum(axis=0)
        inputs[f"{name}_type_fraction"] = np.log1p(indicators @ sizes * 1000 / n_words) / 2
        if length in PURITY_AFFIX_LENGTHS:
            class_counts = indicators.T @ class_memberships
            # Purity is the probability that two words with the affix share a class.
            n_same_class_pairs = class_counts.multiply(class_counts).sum(axis=1) * n_chains - sizes
            purities = indicators @ (n_same_class_pairs.clip(0) / (sizes * (sizes - 1) + 2))
            inputs[f"{name}_purity"] = np.log1p(20 * purities)
            entropies = compute_row_entropies(class_counts.T.tocsr())
            inputs[f"{name}_entropy_in_class"] = class_memberships @ entropies / 3
    short_indicators = sparse.hstack(indicators_by_length[:2], format="csr")
    long_indicators = sparse.hstack(indicators_by_length[2:], format="csr")
    builder.grouped_edges[f"short_{affix_type}"] = short_indicators, node_weights
    builder.grouped_edges[f"long_{affix_type}"] = long_indicators, node_weights


def _add_stem_features(
    builder: GraphBuilder, characters: CharArray, affix_type: str, node_weights: Array
) -> None:
    """Link words that share a stem at one end, and words that have another word at that end."""
    inputs = builder.inputs
    n_words = len(node_weights)
    word_ids, hashes = _hash_truncations(
        characters, affix_type, min_length=4, min_removed=0, max_removed=4
    )
    stems = _group_by_hash(n_words, word_ids, hashes)
    builder.grouped_edges[f"stem_as_{affix_type}"] = stems, node_weights
    inputs[f"stem_as_{affix_type}_type_count"] = np.log1p(stems @ (stems.sum(axis=0) - 1)) / 2

    word_ids, hashes = _hash_truncations(
        characters, affix_type, min_length=2, min_removed=1, max_removed=4
    )
    base_ids = find_keys(characters.hash_spans(characters.starts, characters.ends), hashes)
    is_word = base_ids >= 0
    bases = count_pairs(word_ids[is_word], base_ids[is_word], (n_words, n_words))
    builder.direct_edges[f"word_as_{affix_type}"] = normalize_sparse_rows(bases)
    inputs[f"has_word_as_{affix_type}"] = np.diff(bases.indptr) > 0
    inputs[f"word_as_{affix_type}_type_count"] = np.log1p(bases.sum(axis=0))


def add_morphology_features(
    builder: GraphBuilder,
    lowercased: CharArray,
    unaccented: CharArray,
    counts: Array,
    class_memberships: Sparse,
) -> None:
    """Add the inputs and edges for affixes, stems, roots and spelling variants.

    Args:
        builder: The graph under construction.
        lowercased: The vocabulary in lower case.
        unaccented: The vocabulary after `strip_diacritics`.
        counts: The token count of each word.
        class_memberships: Each word's membership in the BMMM classes.
    """
    n_words = len(counts)
    node_weights = counts**FREQUENCY_POWER
    for affix_type in AFFIX_TYPES:
        _add_affix_features(builder, lowercased, affix_type, node_weights, class_memberships)
        _add_stem_features(builder, lowercased, affix_type, node_weights)

    roots = _group_by_hash(n_words, *hash_ngrams(unaccented, ROOT_LENGTH, MAX_ROOTS_PER_WORD))
    builder.grouped_edges["root"] = roots, node_weights

    unaccented_hashes = unaccented.hash_spans(unaccented.starts, unaccented.ends)
    variants = _group_by_hash(n_words, np.arange(n_words), unaccented_hashes)
    builder.grouped_edges["spelling_variant"] = variants, counts
    variant_counts = (variants @ (variants.T @ counts) - counts).clip(0)
    builder.inputs["spelling_variant_ratio"] = np.log1p(variant_counts / counts)
