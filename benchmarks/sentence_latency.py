"""Time `model.tag([sentence])` on the last tenth of the Brown corpus, after fitting the rest."""

import time

from corpora import load_corpus, split_off_last_tenth
from harness import print_header, print_row

import bmmm

# The number of sweeps does not affect the tagging time.
FIT_OPTIONS = {"bootstrap": {}, "paper": {"sweeps": 20}, "tokens": {"sweeps": 2}, "universal": {}}


def measure_latency(model: bmmm.Model, sentences: list[list[str]]) -> float:
    """Return the mean CPU time, in milliseconds, for `model` to tag one of `sentences`."""
    start = time.process_time()
    for sentence in sentences:
        model.tag([sentence])
    return 1000 * (time.process_time() - start) / len(sentences)


def main() -> None:
    """Print the latency of each method."""
    training, held_out = split_off_last_tenth(load_corpus("brown")[0])
    vocabulary = set(training.words)
    sentences = list(held_out)
    oov_sentences = [sentence for sentence in sentences if not vocabulary.issuperset(sentence)]
    print_header(
        "mean ms of CPU time",
        "first",
        f"all {len(sentences):,}",
        f"the {len(oov_sentences):,} with new words",
    )
    for method, options in FIT_OPTIONS.items():
        model = bmmm.fit(training, method=method, **options)
        subsets = oov_sentences[:1], sentences, oov_sentences
        print_row(method, *(f"{measure_latency(model, subset):.2f}" for subset in subsets))


if __name__ == "__main__":
    main()
