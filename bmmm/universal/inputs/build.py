"""Build the encoder's graph for a segment, with features from its words and their BMMM classes.

The constants in the input formulas bring each input to about zero mean and unit variance, or smooth
a ratio of small counts. The trained weights depend on them, and on the order of the inputs.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array
from bmmm._util.parallel import map_in_threads
from bmmm._util.sparse import Sparse, encode_one_hot
from bmmm.features import Affixes, Context, Orthography
from bmmm.induce.chains import ChainRun
from bmmm.induce.fine_classes import BlockWeights, FineSampler, Schedule
from bmmm.io.corpus_reader import require_corpus
from bmmm.text.char_array import CharArray
from bmmm.text.corpus import Corpus
from bmmm.text.normalization import merge_forms, normalize_corpus
from bmmm.text.shapes import compute_shape_features
from bmmm.universal.graph import Graph, GraphBuilder
from bmmm.universal.inputs.context import add_context_features
from bmmm.universal.inputs.morphology import (
    AFFIX_TYPES,
    add_morphology_features,
    hash_affixes,
    strip_diacritics,
    strip_vowel_points,
)
from bmmm.universal.inputs.position import (
    add_agreement_features,
    add_position_features,
    add_recurrence_features,
)


class ChainConfig(NamedTuple):
    """The settings of one short BMMM chain.

    Attributes:
        edge_type: The name of the edge type that connects the words of each class.
        n_classes: The number of classes.
        suffix_scale: The multiplier of `SUFFIX_WEIGHTS`.
        prefix_scale: The multiplier of `PREFIX_WEIGHTS`.
        frequency_power: A word's message is weighted by its frequency to this power.
    """

    edge_type: str
    n_classes: int
    suffix_scale: float
    prefix_scale: float
    frequency_power: float


CHAIN_CONFIGS = (
    ChainConfig("class", 24, suffix_scale=0.3, prefix_scale=0.3, frequency_power=0.5),
    ChainConfig("prefix_class", 48, suffix_scale=0.4, prefix_scale=1.0, frequency_power=0.3),
    ChainConfig("suffix_class", 96, suffix_scale=1.0, prefix_scale=0.4, frequency_power=0.3),
)
CHAIN_FEATURES = (
    Context(n_words=200, damping=0.7),
    Affixes(suffixes=(1, 2, 3), prefixes=(1, 2, 3)),
    Orthography(joint=True),
)
CHAIN_SCHEDULE = Schedule(
    n_sweeps=9, n_rounds=3, temperature=1.3, margin=12.0, early_token_fraction=1.0, tile_width=None
)
# The likelihood weights of the features. Those of affixes are for lengths 1, 2 and 3.
CONTEXT_WEIGHT = 0.5
ORTHOGRAPHY_WEIGHT = 2.0
SUFFIX_WEIGHTS = (0.7, 0.7, 0.4)
PREFIX_WEIGHTS = (0.5, 0.5, 0.4)

MAX_WORD_LENGTH = 30
STEM_LENGTH = 5
AGREEMENT_AFFIX_LENGTH = 2
# The input name of each result of `compute_shape_features`.
SHAPE_INPUT_NAMES = frozendict(
    {
        "punctuation": "is_punctuation",
        "symbol": "is_symbol",
        "comma": "is_comma",
        "digit": "has_digit",
        "number": "is_number",
        "capital": "is_capitalized",
        "all capitals": "is_uppercase",
        "inner capital": "has_inner_capital",
        "cased": "is_cased",
        "hyphen": "has_hyphen",
        "apostrophe": "has_apostrophe",
        "mark": "has_punctuation",
    }
)


def _compute_block_weights(config: ChainConfig) -> BlockWeights:
    affix_weights: dict[str, tuple[float, ...]] = {}
    for length, weight in enumerate(SUFFIX_WEIGHTS, 1):
        affix_weights[f"suffix{length}"] = (weight * config.suffix_scale,)
    for length, weight in enumerate(PREFIX_WEIGHTS, 1):
        affix_weights[f"prefix{length}"] = (weight * config.prefix_scale,)
    return {Context: (CONTEXT_WEIGHT,), Orthography: (ORTHOGRAPHY_WEIGHT,), Affixes: affix_weights}


def _sample_chain_labels(corpus: Corpus, seed: int, jobs: int) -> Array:
    """Return each word's class in each chain, with shape (n_chains, n_words)."""
    base_sampler = FineSampler.from_text(corpus, features=CHAIN_FEATURES, schedule=CHAIN_SCHEDULE)

    def run_chain(chain_index: int) -> Array:
        config = CHAIN_CONFIGS[chain_index]
        sampler = base_sampler.replace_settings(config.n_classes, _compute_block_weights(config))
        return sampler.run_chain(ChainRun(seed, chain_index)).labels

    # Start with the last chain, which has the most classes and is the slowest.
    labels = list(map_in_threads(run_chain, reversed(range(len(CHAIN_CONFIGS))), jobs))
    return np.array(labels[::-1])


def _add_word_features(builder: GraphBuilder, corpus: Corpus, word_lengths: Array) -> None:
    """Add each word's frequency, length and shape."""
    counts = corpus.frequencies
    # Words with equal counts share their mean rank.
    ranks = sum(np.searchsorted(-counts, -counts, side) for side in ("left", "right")) / 2
    log_lengths = np.log(word_lengths.clip(1, MAX_WORD_LENGTH))
    centered_lengths = log_lengths - np.average(log_lengths, weights=np.sqrt(counts))
    length_deviation = np.average(centered_lengths**2, weights=np.sqrt(counts)) ** 0.5
    builder.inputs |= {
        "log_count": np.log(counts) / 2,
        "log_frequency": np.log(counts / corpus.n_tokens) / 2 + 3.5,
        "log_rank": np.log1p(ranks) / 2 - 3,
        "is_hapax": counts == 1,
        "occurs_twice": counts == 2,
        "log_length": log_lengths - 1.5,
        "standardized_length": centered_lengths / (length_deviation + 0.1),
    }
    for shape_name, flags in compute_shape_features(corpus.words).items():
        builder.inputs[SHAPE_INPUT_NAMES[shape_name]] = flags


def _add_capitalization_features(
    builder: GraphBuilder, corpus: Corpus, is_token_capitalized: Array
) -> None:
    """Add how often each word was capitalized before normalization.

    A token is medial if it follows a word or a comma, where a capital indicates a proper noun.
    """
    inputs = builder.inputs
    n_words = len(corpus.words)
    continues_sentence = np.append(inputs["is_comma"] | ~inputs["is_punctuation"], False)
    is_medial = continues_sentence[corpus.get_neighbour_ids(-1)]
    n_capitalized = np.bincount(corpus.ids, is_token_capitalized, n_words)
    n_medial = np.bincount(corpus.ids, is_medial, n_words)
    n_capitalized_medial = np.bincount(corpus.ids, is_token_capitalized & is_medial, n_words)
    inputs["capitalized_fraction"] = n_capitalized / corpus.frequencies
    inputs["capitalized_medial_fraction"] = n_capitalized_medial / (n_medial + 0.3)
    inputs["lowercase_medial_fraction"] = (n_medial - n_capitalized_medial) / (n_medial + 0.3)


def _add_class_features(builder: GraphBuilder, chain_labels: Array, counts: Array) -> Sparse:
    """Add an edge type for each chain, and the sizes of each word's classes.

    Returns:
        Each word's membership in the classes of all the chains. Each row sums to 1.
    """
    indicators_by_chain = []
    for config, labels in zip(CHAIN_CONFIGS, chain_labels, strict=True):
        chain_indicators = encode_one_hot(labels, int(labels.max()) + 1).astype(np.float32)
        builder.grouped_edges[config.edge_type] = chain_indicators, counts**config.frequency_power
        indicators_by_chain.append(chain_indicators)
    indicators = sparse.hstack(indicators_by_chain, format="csr")
    memberships = indicators / len(chain_labels)
    n_types = indicators.sum(axis=0) + 0.5
    n_tokens = indicators.T @ counts + 0.5
    n_hapaxes = indicators.T @ (counts == 1)
    builder.inputs |= {
        "class_type_fraction": memberships @ np.log(50 * n_types / len(counts)) / 2,
        "class_type_token_ratio": memberships @ np.log(n_types / n_tokens) / 2,
        "class_token_fraction": memberships @ np.log(50 * n_tokens / counts.sum()),
        "class_hapax_fraction": memberships @ (2 * n_hapaxes / n_tokens),
    }
    return memberships


def build_graph(corpus: Corpus, seed: int = 0, jobs: int = 1) -> tuple[Graph, Array]:
    """Build the encoder's graph, which has a node for each normalized word.

    Args:
        corpus: One segment of text.
        seed: The random seed of the BMMM chains.
        jobs: The number of threads for the chains.

    Returns:
        The graph, and the node index of each of `corpus.words`.
    """
    normalized, normalized_ids = normalize_corpus(corpus)
    normalized, merged_ids = merge_forms(normalized, strip_vowel_points(normalized.words))
    normalized = require_corpus(normalized)
    node_ids = merged_ids[normalized_ids]

    counts = normalized.frequencies.astype(float)
    lowercased = CharArray.from_lowercased(normalized.words)
    unaccented = strip_diacritics(normalized.words)
    is_token_capitalized = compute_shape_features(corpus.words)["capital"][corpus.ids]
    chain_labels = _sample_chain_labels(normalized, seed, jobs)
    stem_hashes = {
        affix_type: hash_affixes(unaccented, affix_type, STEM_LENGTH) for affix_type in AFFIX_TYPES
    }
    affix_hashes = {
        affix_type: hash_affixes(lowercased, affix_type, AGREEMENT_AFFIX_LENGTH)
        for affix_type in AFFIX_TYPES
    }

    builder = GraphBuilder()
    _add_word_features(builder, normalized, unaccented.lengths)
    _add_capitalization_features(builder, normalized, is_token_capitalized)
    class_memberships = _add_class_features(builder, chain_labels, counts)
    context_vectors = add_context_features(builder, normalized, class_memberships)
    add_morphology_features(builder, lowercased, unaccented, counts, class_memberships)
    add_position_features(builder, normalized)
    add_recurrence_features(builder, normalized, stem_hashes)
    add_agreement_features(builder, normalized, chain_labels, affix_hashes, context_vectors)
    builder.grouped_edges["global"] = encode_one_hot(np.zeros(len(counts), int), 1), counts**0.7
    return builder.build_graph(counts), node_ids
