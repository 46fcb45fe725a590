"""Score the default method on every corpus: against peers, on 10,000 tokens, and on new text."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from corpora import CORPORA, load_corpus, load_world, split_off_last_tenth, truncate_corpus
from harness import (
    compute_percent_scores,
    fit_and_score,
    format_numbers,
    format_scores,
    print_header,
    print_row,
    score_model,
)
from peer_clusterers import (
    add_peer_options,
    encode_peer_classes,
    get_peer_binaries,
    run_peer,
    write_plain_text,
)

import bmmm
from bmmm._util.arrays import Array
from bmmm.induce import bootstrap, fine_classes

type Corpora = dict[str, tuple[bmmm.Corpus, int]]  # Each corpus and its K, by name.


def print_peer_table(corpora: Corpora, n_seeds: int, peer_binaries: dict[str, str]) -> None:
    """Print the scores of bmmm over `n_seeds` seeds, and of one run of each peer."""
    print_header("corpus", "tokens", "K", "bmmm", "standard deviation", *peer_binaries)
    table = {}
    for name, (corpus, n_classes) in corpora.items():
        scores = fit_and_score(corpus, n_classes, n_seeds)
        table[name] = [scores.mean(axis=0), scores.std(axis=0, ddof=n_seeds > 1)]
        with tempfile.TemporaryDirectory() as directory:
            text_path = write_plain_text(corpus, Path(directory, "text"))
            for peer, binary in peer_binaries.items():
                classes, _ = run_peer(peer, binary, text_path, n_classes, n_threads=1)
                token_labels = encode_peer_classes(classes, corpus.words)[corpus.ids]
                table[name].append(compute_percent_scores(token_labels, corpus))
        print_row(name, f"{corpus.n_tokens:,}", n_classes, *map(format_scores, table[name]))
    if udt_rows := [row for name, row in table.items() if name.startswith("udt-")]:
        print_row("**udt mean**", "", "", *map(format_scores, np.mean(udt_rows, axis=0)))
    print_row("**mean**", "", "", *map(format_scores, np.mean(list(table.values()), axis=0)))


def score_held_out(corpus: bmmm.Corpus, n_classes: int, n_seeds: int) -> Array:
    """Return many-to-one accuracy on the first 90% of `corpus`, and on the rest by that mapping."""
    training, held_out = split_off_last_tenth(corpus)
    accuracies = np.zeros((n_seeds, 2))
    for seed in range(n_seeds):
        model = bmmm.fit(training, n_classes, seed=seed)
        contingency = np.zeros((n_classes, len(training.tags.words)))
        np.add.at(contingency, (model.label_tokens(training), training.tags.ids), 1)
        tag_by_class = np.array(training.tags.words)[contingency.argmax(axis=1)]
        for index, part in enumerate((training, held_out)):
            gold_tags = np.array(part.tags.words)[part.tags.ids]
            accuracies[seed, index] = np.mean(tag_by_class[model.label_tokens(part)] == gold_tags)
    return 100 * accuracies.mean(axis=0)


def print_small_corpus_table(corpora: Corpora, n_seeds: int) -> None:
    """Print many-to-one accuracy on 10,000 tokens, and on held-out text."""
    print_header("corpus", "10,000 tokens: default", "paper", "fitted 90%", "other 10%")
    table = []
    for name, (corpus, n_classes) in corpora.items():
        prefix = truncate_corpus(corpus, 10_000)
        features = ["context", bmmm.features.Morfessor().learn(prefix), "orthography"]
        default_scores = fit_and_score(prefix, n_classes, n_seeds)
        paper_scores = fit_and_score(prefix, n_classes, n_seeds, method="paper", features=features)
        held_out_scores = score_held_out(corpus, n_classes, n_seeds)
        table.append([default_scores[:, 0].mean(), paper_scores[:, 0].mean(), *held_out_scores])
        print_row(name, *format_numbers(table[-1]))
    print_row("**mean**", *format_numbers(np.mean(table, axis=0)))


def print_approximation_table(corpora: Corpora, n_seeds: int) -> None:
    """Print the scores without each of the sampler's approximations, at the gold K and at 256."""
    print_header("sampler", "gold K", "K = 256")
    all_words = {"early_token_fraction": 1.0}
    all_classes = all_words | {"margin": 0.0}
    ablations = {
        "default": ({}, fine_classes.N_BATCHES),
        "every word in every round": (all_words, fine_classes.N_BATCHES),
        "and every class scored": (all_classes, fine_classes.N_BATCHES),
        "and one word at a time": (all_classes, 0),
    }
    for name, (overrides, n_batches) in ablations.items():
        with (
            patch.object(bootstrap, "SCHEDULE", replace(fine_classes.SCHEDULE, **overrides)),
            patch.object(fine_classes, "N_BATCHES", n_batches),
        ):
            scores = [
                [fit_and_score(corpus, n_classes, n_seeds) for n_classes in (n_gold_tags, 256)]
                for corpus, n_gold_tags in corpora.values()
            ]
        print_row(name, *map(format_scores, np.mean(scores, axis=(0, 2))))


def print_sweep_count_table(corpora: Corpora, n_seeds: int) -> None:
    """Print the scores by number of sweeps. By default only Brown is long enough to get fewer."""
    sweep_counts = 5, 9, 12, 24
    print_header("corpus", "tokens", *(f"{sweeps} sweeps" for sweeps in sweep_counts))
    for name, (corpus, n_classes) in corpora.items():
        scores = [
            fit_and_score(corpus, n_classes, n_seeds, sweeps=sweeps).mean(axis=0)
            for sweeps in sweep_counts
        ]
        print_row(name, f"{corpus.n_tokens:,}", *map(format_scores, scores))


def print_hapax_table(corpora: Corpora, n_seeds: int) -> None:
    """Print the scores when lines of random words that occur once are added to each corpus."""
    hapax_counts = 0, 20_000, 50_000, 200_000
    print_header("hapaxes added", *(f"{n_hapaxes:,}" for n_hapaxes in hapax_counts))
    rng = np.random.default_rng(0)
    characters = rng.integers(ord("a"), ord("z") + 1, (hapax_counts[-1], 8), np.uint8)
    lines = characters.view("S8").astype(str).reshape(-1, 10).tolist()
    mean_scores = []
    for n_hapaxes in hapax_counts:
        scores = []
        for corpus, n_classes in corpora.values():
            noisy_corpus = bmmm.Corpus([*lines[: n_hapaxes // 10], *corpus])
            for seed in range(n_seeds):
                scores.append(score_model(bmmm.fit(noisy_corpus, n_classes, seed=seed), corpus))
        mean_scores.append(np.mean(scores, axis=0))
    print_row("mean", *map(format_scores, mean_scores))


def print_suggestion_table(corpora: Corpora, n_seeds: int) -> None:
    """Print the V-measure at the suggested K, the gold K, and the best K up to 40."""
    print_header("corpus", "gold K", "suggested", "VM at suggested", "at gold K", "at best K")
    table = []
    for name, (corpus, n_gold_tags) in corpora.items():
        results = []
        suggestions = []
        for seed in range(n_seeds):
            curve = bmmm.suggest_classes(corpus, seed=seed)
            v_measures = {
                n_classes: score_model(curve.model.cut(n_classes), corpus)[1]
                for n_classes in {curve.suggestion, n_gold_tags, *range(4, 41, 4)}
            }
            best_v_measure = max(v_measures.values())
            results.append([v_measures[curve.suggestion], v_measures[n_gold_tags], best_v_measure])
            suggestions.append(curve.suggestion)
        table.append(np.mean(results, axis=0))
        suggested_range = f"{min(suggestions)} to {max(suggestions)}"
        print_row(name, n_gold_tags, suggested_range, *format_numbers(table[-1]))
    print_row("**mean**", "", "", *format_numbers(np.mean(table, axis=0)))


def main() -> None:
    """Print the table that the command line selects."""
    tables = {
        "small": print_small_corpus_table,
        "approximations": print_approximation_table,
        "sweeps": print_sweep_count_table,
        "hapaxes": print_hapax_table,
        "suggestion": print_suggestion_table,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=["twelve", "dev", *tables], default="twelve")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--seeds", type=int, default=5)
    add_peer_options(parser)
    arguments = parser.parse_args()
    if arguments.table == "dev":
        corpora = {name: (corpus, len(corpus.tags.words)) for name, corpus in load_world().items()}
    else:
        corpora = {name: load_corpus(name) for name in arguments.corpora}
    if arguments.table in tables:
        tables[arguments.table](corpora, arguments.seeds)
    else:
        print_peer_table(corpora, arguments.seeds, get_peer_binaries(arguments))


if __name__ == "__main__":
    main()
