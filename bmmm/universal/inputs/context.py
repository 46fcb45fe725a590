"""Distributional inputs and edges: each word's adjacent words, and its nearest neighbours."""

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array, scale_to_unit_length
from bmmm._util.jit import compile_kernel
from bmmm._util.sparse import (
    Sparse,
    build_csr,
    compute_row_entropies,
    get_row_indices,
    normalize_sparse_rows,
    replace_values,
    sum_rows,
)
from bmmm.text.corpus import Corpus
from bmmm.universal.graph import GraphBuilder

SIDE_OFFSETS = frozendict(left=-1, right=1)
COUNT_DAMPING = 0.7  # The exponent of bigram counts.
CONTEXT_VECTOR_SIZE = 48
N_PCA_WORDS = 3_000
N_NEAREST_NEIGHBOURS = 8
N_NEIGHBOUR_CANDIDATES = 1_500
COSINE_BATCH_SIZE = 256


def project_onto_principal_axes(vectors: Array, counts: Array, n_components: int) -> Array:
    """Center `vectors`, and reduce them by weighted PCA on the first `N_PCA_WORDS` rows.

    Args:
        vectors: A row for each word, most frequent first.
        counts: The token count of each word. A row's weight is its square root.
        n_components: The number of columns of the result.
    """
    centered = vectors - np.average(vectors, 0, np.sqrt(counts)).astype(np.float32)
    sample = centered[:N_PCA_WORDS] * counts[:N_PCA_WORDS, None].astype(np.float32) ** 0.25
    _, eigenvectors = np.linalg.eigh(sample.T @ sample)
    return centered @ eigenvectors[:, : -n_components - 1 : -1]


@compile_kernel
def _select_top_cosines(
    cosines: Array, first_word_id: int, top_indices: Array, top_cosines: Array
) -> None:
    """Insertion-sort each row's largest `cosines` into `top_cosines` and `top_indices`.

    Row i belongs to word `first_word_id + i`, whose own column is skipped.
    """
    last_rank = top_cosines.shape[1] - 1
    for row in range(len(cosines)):
        threshold = top_cosines[row, last_rank]
        for column in range(cosines.shape[1]):
            cosine = cosines[row, column]
            if cosine > threshold and column != first_word_id + row:
                rank = last_rank
                while rank and top_cosines[row, rank - 1] < cosine:
                    top_cosines[row, rank] = top_cosines[row, rank - 1]
                    top_indices[row, rank] = top_indices[row, rank - 1]
                    rank -= 1
                top_cosines[row, rank] = cosine
                top_indices[row, rank] = column
                threshold = top_cosines[row, last_rank]


def find_nearest_neighbours(vectors: Array) -> tuple[Array, Array]:
    """Find each word's most similar other words among the first `N_NEIGHBOUR_CANDIDATES`.

    Args:
        vectors: A float32 unit vector for each word, most frequent first.

    Returns:
        Word indices and descending cosines, each of shape (n_words, N_NEAREST_NEIGHBOURS). Both are
        padded with 0 where too few cosines are positive.
    """
    indices = np.zeros((len(vectors), N_NEAREST_NEIGHBOURS), np.int32)
    cosines = np.zeros(indices.shape, np.float32)
    candidates = vectors[:N_NEIGHBOUR_CANDIDATES]
    for start in range(0, len(vectors), COSINE_BATCH_SIZE):
        batch = slice(start, start + COSINE_BATCH_SIZE)
        _select_top_cosines(vectors[batch] @ candidates.T, start, indices[batch], cosines[batch])
    return indices, cosines


def _collect_neighbour_attributes(builder: GraphBuilder, counts: Array) -> dict[str, Array]:
    """Return the values to average over adjacent words. Each ends with that of the boundary."""
    inputs = builder.inputs
    n_words = len(counts)
    return {
        "punctuation": np.append(inputs["is_punctuation"], 0),
        "comma": np.append(inputs["is_comma"], 0),
        "capitalized": np.append(inputs["is_capitalized"], 0),
        "boundary": np.arange(n_words + 1) == n_words,
        "rare": np.append(counts <= 2, 0),
        "log_frequency": np.append(inputs["log_frequency"], 2),
    }


def _add_side_features(
    builder: GraphBuilder, corpus: Corpus, side: str, class_memberships: Sparse
) -> Sparse:
    """Add the inputs and edges of one `side`, and return its damped counts of neighbour classes."""
    counts = corpus.frequencies.astype(float)
    n_words = len(counts)
    offset = SIDE_OFFSETS[side]
    bigrams = corpus.count_neighbours(offset)
    distributions = normalize_sparse_rows(bigrams)
    for name, values in _collect_neighbour_attributes(builder, counts).items():
        builder.inputs[f"{side}_{name}"] = distributions @ values.astype(np.float32)

    damped_bigrams = replace_values(bigrams, bigrams.data**COUNT_DAMPING)
    boundary_class = np.ones((1, 1), np.float32)
    class_counts = damped_bigrams @ sparse.block_diag([class_memberships, boundary_class], "csr")
    class_bigrams = class_memberships.T.tocsr() @ class_counts
    entropies = compute_row_entropies(bigrams)
    probabilities = distributions.data
    neighbour_counts = np.append(counts, len(corpus))[bigrams.indices]
    expected_counts = counts[get_row_indices(bigrams)] * neighbour_counts / corpus.n_tokens
    # P(word | neighbour) and pointwise mutual information, both weighted by P(neighbour | word).
    reverse_terms = probabilities * (bigrams.data > 1) * bigrams.data / neighbour_counts
    pmi_terms = probabilities * np.log((bigrams.data - 0.7) / (expected_counts + 0.3)) / 2
    builder.inputs |= {
        f"{side}_entropy": entropies / 2,
        f"{side}_normalized_entropy": (entropies + 0.1) / (np.log(counts) + 0.2),
        f"{side}_type_token_ratio": np.diff(bigrams.indptr) / counts,
        f"{side}_max_probability": np.maximum.reduceat(probabilities, distributions.indptr[:-1]),
        f"{side}_class_entropy": compute_row_entropies(class_counts) / 2 - 0.55,
        f"{side}_class_bigram_entropy": (
            class_memberships @ compute_row_entropies(class_bigrams) - 4
        ),
        f"{side}_reverse_probability": 2 * sum_rows(bigrams, reverse_terms),
        f"{side}_pmi": sum_rows(bigrams, pmi_terms),
    }

    skip_distributions = normalize_sparse_rows(corpus.count_neighbours(2 * offset), COUNT_DAMPING)
    builder.direct_edges[side] = normalize_sparse_rows(damped_bigrams)[:, :n_words]
    builder.direct_edges[f"second_{side}"] = skip_distributions[:, :n_words]
    shared_neighbours = replace_values(bigrams, np.sqrt(bigrams.data))
    builder.grouped_edges[f"shared_{side}_neighbour"] = shared_neighbours, np.ones(n_words)
    return class_counts


def add_context_features(builder: GraphBuilder, corpus: Corpus, class_memberships: Sparse) -> Array:
    """Add the inputs and edges that depend on adjacent words.

    Args:
        builder: The graph under construction, which has the frequency and shape inputs.
        corpus: The normalized segment.
        class_memberships: Each word's membership in the BMMM classes.

    Returns:
        Unit context vectors, of shape (n_words, CONTEXT_VECTOR_SIZE).
    """
    n_words = len(corpus.words)
    side_vectors = []
    for side in SIDE_OFFSETS:
        class_counts = _add_side_features(builder, corpus, side, class_memberships)
        side_vectors.append(np.sqrt(normalize_sparse_rows(class_counts).toarray()))
    counts = corpus.frequencies.astype(float)
    vectors = project_onto_principal_axes(np.hstack(side_vectors), counts, CONTEXT_VECTOR_SIZE)
    vectors = scale_to_unit_length(vectors)

    indices, cosines = find_nearest_neighbours(vectors)
    builder.inputs["max_neighbour_cosine"] = 2 * cosines[:, 0] - 1
    builder.inputs["mean_neighbour_cosine"] = 2 * cosines.mean(axis=1) - 1
    row_offsets = np.arange(n_words + 1) * N_NEAREST_NEIGHBOURS
    adjacency = build_csr(cosines.ravel() ** 3 + 1e-6, indices.ravel(), row_offsets, n_words)
    builder.direct_edges["nearest_neighbour"] = normalize_sparse_rows(adjacency)
    return vectors
