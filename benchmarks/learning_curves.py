"""Measure active learning with a simulated answerer, and teaching beside supervised taggers."""

import argparse
import json
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpora import load_world
from harness import format_numbers, measure_best_time, print_header, print_row
from peer_taggers import Sentences, Trainer, train_crfsuite, train_marmot, train_udpipe

import bmmm
from bmmm.io.tag_status import TOKEN_LABEL
from bmmm.text.counts import normalize_nfc
from bmmm.text.upos import UPOS
from bmmm.universal.annotation.answers import TokenTarget
from bmmm.universal.model import UniversalModel

ANSWER_COUNTS = (0, 20, 50, 100, 200)
QUESTIONS_PER_BATCH = 10
LABELED_TOKEN_COUNTS = (200, 1_000, 4_000, None)  # None is nine tenths of the text.
CORRECTION_COUNTS = (0, 3, 10, 20, 50, 100, 200)
PEER_TRAINERS: dict[str, Trainer] = {"CRFsuite": train_crfsuite, "UDPipe": train_udpipe}


class TaggedSentences(NamedTuple):
    """Sentences and their gold tags."""

    sentences: Sentences
    tags: Sentences


def compute_accuracy(predictions: Sentences, gold_tags: Sentences) -> float:
    """Return the percentage of tokens whose `predictions` equal their `gold_tags`."""
    pairs = zip(chain(*predictions), chain(*gold_tags), strict=True)
    return 100 * float(np.mean([predicted == gold for predicted, gold in pairs]))


def compute_majority_tags(corpus: bmmm.Corpus) -> dict[str, str]:
    """Return the most frequent gold tag of each word of `corpus`."""
    tag_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for word, tag in zip(chain(*corpus), chain(*corpus.tags), strict=True):
        tag_counts[normalize_nfc(word)][tag] += 1
    return {word: counts.most_common(1)[0][0] for word, counts in tag_counts.items()}


def simulate_active_learning(
    model: UniversalModel, corpus: bmmm.Corpus, error_rate: float = 0, rename_tags: bool = False
) -> Iterator[tuple[UniversalModel, float]]:
    """Yield the model and its accuracy at each of `ANSWER_COUNTS`.

    Args:
        model: The untaught model.
        corpus: Its text. A simulated answer is the word's most frequent gold tag there.
        error_rate: The probability that an answer is a random other tag.
        rename_tags: Whether to replace the UPOS names with meaningless ones.
    """
    rng = random.Random(corpus.n_tokens)
    majority_tags = compute_majority_tags(corpus)
    names = {tag: tag for tag in UPOS}
    if rename_tags:
        names = {tag: f"t{index}" for index, tag in enumerate(rng.sample(UPOS, len(UPOS)))}
        model = model.teach(tags=sorted(names.values()))
    gold_tags = [[names[tag] for tag in tags] for tags in corpus.tags]

    def simulate_answer(word: str) -> str:
        wrong_tags = [tag for tag in UPOS if tag != majority_tags[word]]
        return names[rng.choice(wrong_tags) if rng.random() < error_rate else majority_tags[word]]

    for n_answers in ANSWER_COUNTS:
        while len(model.answers) < n_answers:
            words = [question.word for question in model.questions(QUESTIONS_PER_BATCH)]
            model = model.teach({word: simulate_answer(word) for word in words})
        yield model, compute_accuracy(model.tag(corpus, names=True), gold_tags)


def score_peer(train: Trainer, training: TaggedSentences, test: TaggedSentences) -> float:
    """Return the accuracy on `test` of the tagger that `train` fits on `training`."""
    with tempfile.TemporaryDirectory() as directory:
        tag_text = train(*training, Path(directory))
        return compute_accuracy(tag_text(test.sentences), test.tags)


def print_answer_table(peers: dict[str, Trainer], n_seeds: int) -> None:
    """Print mean accuracy by number of answers. `peers` get each answer as a one-word sentence."""
    table: dict[str, list] = defaultdict(list)
    for corpus, seed in product(load_world().values(), range(n_seeds)):
        model = bmmm.fit(corpus, method="universal", seed=seed)
        simulate = partial(simulate_active_learning, model, corpus)
        models, accuracies = zip(*simulate(), strict=True)
        errors = np.array([100 * model.estimated_accuracy for model in models]) - accuracies
        table["accuracy"].append(accuracies)
        table["mean signed error of the estimate"].append(errors)
        table["mean absolute error"].append(abs(errors))
        table["10% wrong answers"].append([score for _, score in simulate(error_rate=0.1)])
        table["meaningless tag names"].append([score for _, score in simulate(rename_tags=True)])
        test = TaggedSentences(list(corpus), corpus.tags)
        for name, train in peers.items():
            peer_accuracies = [np.nan]
            for model in models[1:]:
                words = [[word] for word in model.answers]
                tags = [[tag] for tag in model.answers.values()]
                peer_accuracies.append(score_peer(train, TaggedSentences(words, tags), test))
            table[f"{name} on the same answers"].append(peer_accuracies)
    print_header("answers", *ANSWER_COUNTS)
    for name, values in table.items():
        cells = format_numbers(np.mean(values, axis=0))
        print_row(name, *(cell.replace("nan", "") for cell in cells))


def split_corpus(
    corpus: bmmm.Corpus, n_tokens: int | None
) -> tuple[TaggedSentences, TaggedSentences]:
    """Return random sentences with about `n_tokens` tokens (90% if None), and all the others."""
    pairs = list(zip(corpus, corpus.tags, strict=True))
    random.Random(0).shuffle(pairs)
    sentences = [words for words, _ in pairs]
    tags = [sentence_tags for _, sentence_tags in pairs]
    cumulative_lengths = np.cumsum(list(map(len, sentences)))
    n_training = int(abs(cumulative_lengths - (n_tokens or 0.9 * corpus.n_tokens)).argmin()) + 1
    training = TaggedSentences(sentences[:n_training], tags[:n_training])
    return training, TaggedSentences(sentences[n_training:], tags[n_training:])


def score_taught_model(
    model: UniversalModel, training: TaggedSentences, test: TaggedSentences
) -> float:
    """Return the accuracy on `test` of `model`, once it is taught `training`."""
    predictions = model.teach(zip(*training, strict=True)).tag(test.sentences, names=True)
    return compute_accuracy(predictions, test.tags)


def print_sentence_table(peers: dict[str, Trainer], cache_path: Path | None) -> None:
    """Print mean accuracy by number of labelled tokens. `cache_path` keeps the peers' scores."""
    cache = json.loads(cache_path.read_text()) if cache_path and cache_path.exists() else {}
    table: dict[str, list[list[float]]] = defaultdict(list)
    for language, corpus in load_world().items():
        splits = [split_corpus(corpus, n_tokens) for n_tokens in LABELED_TOKEN_COUNTS]
        for name, train in peers.items():
            key = f"{name} {language}"
            if key not in cache:
                cache[key] = [score_peer(train, *split) for split in splits]
                if cache_path:
                    cache_path.write_text(json.dumps(cache))
            table[name].append(cache[key])
        model = bmmm.fit(corpus, method="universal")
        table["bmmm"].append([score_taught_model(model, *split) for split in splits])
    means = {name: np.mean(values, axis=0) for name, values in table.items()}
    sizes = (f"{n_tokens:,}" if n_tokens else "nine tenths" for n_tokens in LABELED_TOKEN_COUNTS)
    print_header("labelled tokens", *sizes)
    for name, values in means.items():
        print_row(name, *format_numbers(values))
    if peers:
        best_peer = np.max([means[name] for name in peers], axis=0)
        reductions = (means["bmmm"] - best_peer) / (100 - best_peer)
        print_row("fewer errors than the best peer", *(f"{value:.0%}" for value in reductions))


def print_summary_table() -> None:
    """Print the main cells of the tables for answers and for sentences, in much less time."""
    token_counts = (1_000, 4_000)
    rows = []
    for corpus in load_world().values():
        model = bmmm.fit(corpus, method="universal")
        *_, (_, accuracy) = simulate_active_learning(model, corpus)
        splits = (split_corpus(corpus, n_tokens) for n_tokens in token_counts)
        rows.append([accuracy, *(score_taught_model(model, *split) for split in splits)])
    print_header(f"{ANSWER_COUNTS[-1]} answers", *(f"{count:,} tokens" for count in token_counts))
    print_row(*format_numbers(np.mean(rows, axis=0)))


def print_correction_table(languages: list[str] | None) -> None:
    """Print the effects of correcting random mistagged tokens one at a time, in `languages`."""
    accuracies = []
    refitted_accuracies = []
    side_effects = []
    for language, corpus in load_world().items():
        if languages and language not in languages:
            continue
        model = untaught_model = bmmm.fit(corpus, method="universal")
        gold_labels = np.array(list(map(UPOS.index, corpus.tags.words)))[corpus.tags.ids]
        labels = model.label_tokens(corpus)
        rng = random.Random(0)
        changes = [[0.0, 0.0]]
        for n_corrections in CORRECTION_COUNTS:
            while len(changes) <= n_corrections:
                token_index = rng.choice(np.flatnonzero(labels != gold_labels))
                token = TokenTarget.from_corpus(corpus, token_index)
                model = model.teach({token: UPOS[gold_labels[token_index]]})
                old_labels = labels
                labels = model.label_tokens(corpus)
                is_changed = labels != old_labels
                is_changed[token_index] = False
                is_copy = model.find_answered_tokens(corpus) == TOKEN_LABEL
                changes.append([is_changed.mean(), (is_changed & ~is_copy).mean()])
            accuracies.append(100 * np.mean(labels == gold_labels))
            refitted_labels = untaught_model.teach(model.answers).label_tokens(corpus)
            refitted_accuracies.append(100 * np.mean(refitted_labels == gold_labels))
            side_effects.append(100 * np.max(changes, axis=0))
    shape = (-1, len(CORRECTION_COUNTS))
    print_header("corrections", *CORRECTION_COUNTS)
    for name, values in (("one at a time", accuracies), ("at once", refitted_accuracies)):
        print_row(f"accuracy, taught {name}", *format_numbers(np.reshape(values, shape).mean(0)))
    maxima = np.reshape(side_effects, (*shape, 2)).max(axis=0).T
    names = ("maximum % of other tokens that one changes", "without the copies of its sentence")
    for name, values in zip(names, maxima, strict=True):
        print_row(name, *(f"{value:.2f}" for value in values))


def print_dictionary_accuracy(text_path: Path, dictionary_path: Path) -> None:
    """Print the accuracy of the words of `text_path` with `dictionary_path`, and no other evidence.

    Untagged tokens are not scored, and a gold tag loses any subclass, as in "n3" or "n1pl".
    """
    corpus = bmmm.read_corpus(text_path)
    model = bmmm.fit(corpus.without("glosses", "translations"), method="universal")
    predictions = model.teach(dictionary_path).tag(list(corpus), names=True)
    matches = [
        predicted == re.sub(r"\d.*", "", gold)
        for predicted, gold in zip(chain(*predictions), chain(*corpus.tags), strict=True)
        if gold != "_"
    ]
    print_header("tagged words", "accuracy")
    print_row(f"{len(matches):,}", f"{100 * np.mean(matches):.1f}")


def print_tagging_speed_table(peers: dict[str, Trainer]) -> None:
    """Print the speed of tagging in context after 4,000 labelled tokens."""
    corpus = load_world()["swahili"]
    training, _ = split_corpus(corpus, 4_000)
    n_copies = 25
    text = list(corpus) * n_copies
    n_tokens = n_copies * corpus.n_tokens
    model = bmmm.fit(corpus, method="universal").teach(zip(*training, strict=True))
    durations = {"bmmm": measure_best_time(2, partial(model.tag, text, names=True))}
    for name, train in peers.items():
        with tempfile.TemporaryDirectory() as directory:
            durations[name] = measure_best_time(1, partial(train(*training, Path(directory)), text))
    print_header(f"{n_tokens:,} tokens, lists to lists", "million a second", "times slower")
    for name, seconds in durations.items():
        print_row(name, f"{n_tokens / seconds / 1e6:.2f}", f"{seconds / durations['bmmm']:.1f}")


def print_question_latency(text_path: Path) -> None:
    """Print the time to learn a batch of answers and select the next, on `text_path`."""
    corpus = bmmm.read_corpus(text_path)
    model = bmmm.fit(corpus, method="universal")
    questions = model.questions(QUESTIONS_PER_BATCH, corpus)
    durations = []
    for _ in range(20):
        start = time.perf_counter()
        answers = {question.word: list(question.tags)[question.count % 2] for question in questions}
        model = model.teach(answers)
        questions = model.questions(QUESTIONS_PER_BATCH, corpus)
        durations.append(time.perf_counter() - start)
    first, *later = durations
    print(f"\nTen answers and the next ten questions, on {len(corpus.words):,} words:")
    print(f"{first:.2f} s at first, then {np.median(later):.3f} s, and {max(later):.3f} s at most")


def main() -> None:
    """Print the table that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", choices=["answers", "sentences", "summary", "corrections", "dictionary", "speed"]
    )
    parser.add_argument("--peers", nargs="*", choices=PEER_TRAINERS, default=[])
    parser.add_argument("--seeds", type=int, default=3, help="of the fits, for answers")
    parser.add_argument("--marmot", metavar="CLASSPATH", help="of muelletm/cistern's MarMoT")
    parser.add_argument("--cache", type=Path, help="a file for the peers' scores on sentences")
    parser.add_argument("--bible", type=Path, help="a New Testament, to time the questions on")
    parser.add_argument("--languages", nargs="*", help="for corrections, by default all")
    parser.add_argument("--files", type=Path, nargs=2, metavar=("TEXT", "DICTIONARY"))
    arguments = parser.parse_args()
    peers = {name: PEER_TRAINERS[name] for name in arguments.peers}
    if arguments.marmot:
        peers["MarMoT"] = partial(train_marmot, arguments.marmot)
    if arguments.table == "answers":
        print_answer_table(peers, arguments.seeds)
    elif arguments.table == "sentences":
        print_sentence_table(peers, arguments.cache)
    elif arguments.table == "summary":
        print_summary_table()
    elif arguments.table == "corrections":
        print_correction_table(arguments.languages)
    elif arguments.table == "dictionary":
        print_dictionary_accuracy(*arguments.files or parser.error("dictionary requires --files"))
    else:
        print_tagging_speed_table(peers)
        if arguments.bible:
            print_question_latency(arguments.bible)


if __name__ == "__main__":
    main()
