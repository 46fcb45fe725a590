"""Evaluate classes as features of a low-resource CRF, and as a class-bigram language model."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pycrfsuite
from corpora import CORPORA, load_corpus
from harness import print_header, print_row
from peer_clusterers import add_peer_options, encode_peer_classes, run_peer, write_plain_text
from peer_taggers import extract_crf_features, train_crf

import bmmm
from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.sparse import remap_matrix
from bmmm.models.word_classes import WordClasses

CLASS_COUNTS = (45, 256)
PATH_PREFIX_LENGTHS = (2, 4, 6, 8, 12)
BIGRAM_PRIOR_COUNT = 0.1

type WordFeatures = list[list[str]]  # The feature strings of each word type.


def extract_class_features(
    corpus: bmmm.Corpus, word_labels: Array, prefix_lengths: Sequence[int]
) -> WordFeatures:
    """Return each word's class and path prefixes. Any tool's classes get paths from bmmm's tree."""
    spec = bmmm.Spec(n_classes=int(word_labels.max()) + 1)
    features_by_class = [
        [f"class={label}", *(f"path{length}={path[:length]}" for length in prefix_lengths)]
        for label, path in enumerate(WordClasses(corpus, word_labels, spec).paths)
    ]
    return [features_by_class[label] for label in word_labels.tolist()]


def score_crf(
    corpus: bmmm.Corpus, word_features: WordFeatures, training_samples: Array, test_indices: Array
) -> Array:
    """Train a CRF on each sample, and return the accuracies in percent.

    Args:
        corpus: The tagged corpus.
        word_features: Extra features, which a token gets from its word and both neighbours.
        training_samples: Sentence indices, of shape (n_samples, n_sentences).
        test_indices: The indices of the sentences to score.
    """

    def build_items(sentence_index: int) -> pycrfsuite.ItemSequence:
        word_ids = corpus.ids[corpus.offsets[sentence_index] : corpus.offsets[sentence_index + 1]]
        padded = [[], *(word_features[word_id] for word_id in word_ids.tolist()), []]
        items = extract_crf_features(corpus[sentence_index])
        for position, item in enumerate(items, 1):
            for offset in (-1, 0, 1):
                item += [f"{offset}:{feature}" for feature in padded[position + offset]]
        return pycrfsuite.ItemSequence(items)

    test_items = list(map(build_items, test_indices))
    gold_tags = np.concatenate([corpus.tags[index] for index in test_indices])
    accuracies = []
    for sample in training_samples:
        with tempfile.TemporaryDirectory() as directory:
            tags = [corpus.tags[index] for index in sample]
            tagger = train_crf(map(build_items, sample), tags, Path(directory))
            predictions = np.concatenate(list(map(tagger.tag, test_items)))
        accuracies.append(np.mean(predictions == gold_tags))
    return 100 * np.array(accuracies)


def compute_perplexity(corpus: bmmm.Corpus, word_labels: Array, test_corpus: bmmm.Corpus) -> float:
    """Return the perplexity of P(class | previous class) P(word | class) on `test_corpus`.

    The model is estimated on `corpus`, and bigrams with an out-of-vocabulary word are skipped. The
    sentence boundary is a word with a class of its own.
    """
    labels = np.append(word_labels, word_labels.max() + 1)
    class_bigrams = remap_matrix(corpus.bigrams, labels, int(labels[-1]) + 1).toarray()
    transitions = normalize_rows(class_bigrams + BIGRAM_PRIOR_COUNT)
    emissions = corpus.bigrams.sum(axis=0) / class_bigrams.sum(axis=0)[labels]
    word_ids = np.append(corpus.find_ids(test_corpus.words), len(corpus.words))
    bigrams = test_corpus.bigrams.tocoo()
    first_ids = word_ids[bigrams.row]
    second_ids = word_ids[bigrams.col]
    probabilities = transitions[labels[first_ids], labels[second_ids]] * emissions[second_ids]
    weights = bigrams.data * (first_ids >= 0) * (second_ids >= 0)
    return float(np.exp(-np.average(np.log(probabilities), weights=weights)))


def induce_labels(
    corpus: bmmm.Corpus, clustercat_binary: str | None, jobs: int
) -> dict[str, dict[int, Array]]:
    """Return each word's label, by tool and number of classes."""
    labels = {"bmmm": {k: bmmm.fit(corpus, k, jobs=jobs).labels for k in CLASS_COUNTS}}
    if clustercat_binary:
        labels["ClusterCat"] = {}
        with tempfile.TemporaryDirectory() as directory:
            text_path = write_plain_text(corpus, Path(directory, "text"))
            for k in CLASS_COUNTS:
                classes, _ = run_peer("ClusterCat", clustercat_binary, text_path, k, n_threads=jobs)
                labels["ClusterCat"][k] = encode_peer_classes(classes, corpus.words)
    return labels


def drop_every_tenth(corpus: bmmm.Corpus) -> bmmm.Corpus:
    """Return `corpus` without the sentences of `corpus[::10]`."""
    return bmmm.Corpus(sentence for index, sentence in enumerate(corpus) if index % 10)


def main() -> None:
    """Print the accuracy and perplexity tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_options(parser, ["ClusterCat"])
    parser.add_argument("--corpus", choices=CORPORA, default="brown")
    parser.add_argument("--sentences", type=int, default=50, help="labelled, in each sample")
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--test-sentences", type=int, default=1_500)
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    full_corpus, _ = load_corpus(arguments.corpus)
    corpus = drop_every_tenth(full_corpus)
    corpus.tags = drop_every_tenth(full_corpus.tags)
    permutation = np.random.default_rng(0).permutation(len(corpus))
    test_indices, training_indices = np.split(permutation, [arguments.test_sentences])
    samples = training_indices[: arguments.samples * arguments.sentences]
    samples = samples.reshape(arguments.samples, -1)
    labels_by_tool = induce_labels(corpus, arguments.clustercat, arguments.jobs)

    def format_accuracy(word_features: WordFeatures) -> str:
        accuracies = score_crf(corpus, word_features, samples, test_indices)
        return f"{accuracies.mean():.1f} ± {accuracies.std():.1f}"

    print_header("accuracy with", *labels_by_tool)
    print_row("no classes", *[format_accuracy([[]] * len(corpus.words))] * len(labels_by_tool))
    settings = [*((k, ()) for k in CLASS_COUNTS), (CLASS_COUNTS[-1], PATH_PREFIX_LENGTHS)]
    for k, prefix_lengths in settings:
        cells = (
            format_accuracy(extract_class_features(corpus, labels[k], prefix_lengths))
            for labels in labels_by_tool.values()
        )
        print_row(f"{k} classes{' and their prefixes' if prefix_lengths else ''}", *cells)

    print_header("perplexity with", *labels_by_tool)
    for name, test_corpus in (("held-out text", full_corpus[::10]), ("the same text", corpus)):
        for k in CLASS_COUNTS:
            cells = (
                f"{compute_perplexity(corpus, labels[k], test_corpus):.0f}"
                for labels in labels_by_tool.values()
            )
            print_row(f"{k} classes, on {name}", *cells)


if __name__ == "__main__":
    main()
