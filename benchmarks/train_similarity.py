"""Train bmmm/clustering/similarity.npz on the gold tags of world/train. It requires torch."""

import argparse
from pathlib import Path
from random import Random

import numpy as np
import torch
from corpora import load_world

import bmmm
from bmmm.clustering.class_features import build_class_graph
from bmmm.clustering.fine_clustering import split_frequent_words
from bmmm.clustering.similarity import WEIGHTS_PATH, save_ensemble
from bmmm.clustering.similarity_training import SimilarityExample, train_ensemble
from bmmm.induce.chains import ChainRun
from bmmm.induce.fine_classes import FEATURES, FineSampler
from bmmm.text.normalization import normalize_corpus
from bmmm.universal.training.augmentation.pipeline import augment_treebank

EXCERPT_PROBABILITY = 0.2
EXCERPT_FRACTION_RANGE = (0.2, 0.7)
AUGMENTATION_PROBABILITY = 0.45
# The fits vary as users' options do. The first value of each option is the default.
OPTION_PROBABILITIES = (0.85, 0.1, 0.05)
MIN_COUNTS = (1, 2, 3)
FINE_CLASS_COUNTS = (128, 256, 16)
ALL_FEATURES_PROBABILITY = 0.95  # Otherwise only the context feature is used.
SEED_RANGE = (1 << 20, 1 << 30)


def sample_variant(corpus: bmmm.Corpus, rng: np.random.Generator) -> tuple[bmmm.Corpus, list[str]]:
    """Return `corpus` or a random excerpt, possibly augmented, and each of its tokens' tags."""
    sentences = [
        list(zip(words, tags, strict=True)) for words, tags in zip(corpus, corpus.tags, strict=True)
    ]
    if rng.random() < EXCERPT_PROBABILITY:
        length = int(len(sentences) * rng.uniform(*EXCERPT_FRACTION_RANGE))
        start = rng.integers(len(sentences) - length)
        sentences = sentences[start : start + length]
    if rng.random() < AUGMENTATION_PROBABILITY:
        sentences = augment_treebank(sentences, Random(rng.random()))
    variant = bmmm.Corpus([word for word, _ in sentence] for sentence in sentences)
    return variant, [tag for sentence in sentences for _, tag in sentence]


def generate_example(corpus: bmmm.Corpus, rng: np.random.Generator) -> SimilarityExample:
    """Sample fine classes, with random options, for a random variant of the tagged `corpus`."""
    variant, tags = sample_variant(corpus, rng)
    text, normalized_ids = normalize_corpus(variant)
    min_count = rng.choice(MIN_COUNTS, p=OPTION_PROBABILITIES)
    n_sampled = np.count_nonzero(text.frequencies >= min_count)
    has_all_features = rng.random() < ALL_FEATURES_PROBABILITY
    features = FEATURES.features if has_all_features else FEATURES.features[:1]
    n_fine = rng.choice(FINE_CLASS_COUNTS, p=OPTION_PROBABILITIES)
    sampler = FineSampler.from_text(text, n_fine, features, n_sampled=n_sampled)
    state = sampler.run_chain(ChainRun(seed=int(rng.integers(*SEED_RANGE))))
    labels, parent_classes = split_frequent_words(state.labels)
    token_labels = sampler.pad_labels(labels)[normalized_ids][variant.ids]
    graph = build_class_graph(text, labels, parent_classes)
    return SimilarityExample.from_graph(graph, token_labels, tags)


def main() -> None:
    """Generate the examples, train the ensemble and save it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=13, help="examples for each language")
    parser.add_argument("--steps", type=int, default=30_000, help="steps for each network")
    parser.add_argument("--networks", type=int, default=3, help="networks in the ensemble")
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS_PATH)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    torch.set_num_threads(1)
    examples = [
        generate_example(corpus, rng)
        for corpus in load_world("train").values()
        for _ in range(arguments.copies)
    ]
    save_ensemble(train_ensemble(examples, arguments.steps, arguments.networks), arguments.output)


if __name__ == "__main__":
    main()
