"""Reproduce the final table of the BMMM authors' slides, and add this package's methods."""

import argparse
from functools import partial

import numpy as np
from corpora import CORPORA, PUBLISHED_BMMM, load_corpus
from harness import compute_percent_scores, format_scores, print_header, print_row
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize

import bmmm
from bmmm._util.arrays import Array
from bmmm.features import Context, FeatureKind, NeighbourClasses, extract

# V-measure in Christodoulopoulos, Goldwater and Steedman (2011).
PUBLISHED = {
    "k-means": dict(zip(PUBLISHED_BMMM, (50.3, 56.5, 46.7, 45.2, 51.7, 45.3), strict=True)),
    "SVD2": dict(zip(PUBLISHED_BMMM, (41.7, 52.3, 39.8, 42.1, 40.8, 36.7), strict=True)),
    "paper": {name: scores[1] for name, scores in PUBLISHED_BMMM.items()},
}


def extract_sides(corpus: bmmm.Corpus, feature: FeatureKind) -> list[sparse.csr_array]:
    """Return the left and the right context counts of a neighbour `feature` on `corpus`."""
    matrix = extract(corpus, [feature]).matrix.astype(float)
    n_side_columns = matrix.shape[1] // 2
    return [matrix[:, :n_side_columns], matrix[:, n_side_columns:]]


def run_kmeans(corpus: bmmm.Corpus, n_classes: int, seed: int) -> Array:
    """Label tokens by frequency-weighted k-means on contexts, with each side at unit length."""
    sides = [normalize(side) for side in extract_sides(corpus, Context())]
    vectors = sparse.hstack(sides, format="csr")
    kmeans = KMeans(n_classes, n_init=3, random_state=seed)
    return kmeans.fit_predict(vectors, sample_weight=corpus.frequencies)[corpus.ids]


def run_svd2(corpus: bmmm.Corpus, n_classes: int, seed: int) -> Array:
    """Label tokens by SVD and k-means on word contexts, then on cluster contexts (Lamar 2010)."""

    def cluster_words(feature: FeatureKind, rank: int, n_clusters: int) -> Array:
        sides = [
            normalize(TruncatedSVD(rank, random_state=seed).fit_transform(side))
            for side in extract_sides(corpus, feature)
        ]
        vectors = np.hstack(sides).astype(np.float32)
        kmeans = KMeans(n_clusters, init=vectors[:n_clusters], n_init=1, max_iter=100)
        return kmeans.fit_predict(vectors, sample_weight=corpus.frequencies)

    fine_labels = cluster_words(Context(n_words=1_000), 100, 500)
    cluster_contexts = NeighbourClasses(words=corpus.words, labels=fine_labels, n_classes=500)
    return cluster_words(cluster_contexts, 300, n_classes)[corpus.ids]


def run_method(method: str, corpus: bmmm.Corpus, n_classes: int, seed: int) -> Array:
    """Label tokens with one of this package's methods."""
    return bmmm.fit(corpus, n_classes, seed=seed, method=method).label_tokens(corpus)


SYSTEMS = {"k-means": run_kmeans, "SVD2": run_svd2} | {
    method: partial(run_method, method) for method in ("tokens", "paper", "bootstrap", "mposm")
}


def main() -> None:
    """Print each system's scores on each corpus."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(PUBLISHED_BMMM))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print_header("M-1 / VM (published VM)", *arguments.systems)
    table = []
    for name in arguments.corpora:
        corpus, n_classes = load_corpus(name)
        scores = []
        cells = []
        for system in arguments.systems:
            token_labels = SYSTEMS[system](corpus, n_classes, arguments.seed)
            scores.append(compute_percent_scores(token_labels, corpus))
            published = PUBLISHED.get(system, {}).get(name)
            cells.append(format_scores(scores[-1]) + (f" ({published})" if published else ""))
        table.append(scores)
        print_row(name, *cells)
    print_row("**mean**", *map(format_scores, np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
