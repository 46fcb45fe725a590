"""Evaluate the method "universal" with no labels: accuracy, calibration, robustness and speed."""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from itertools import chain, product
from pathlib import Path

import numpy as np
from corpora import load_world, split_off_last_tenth, truncate_corpus
from harness import (
    BMMM_COMMAND,
    format_numbers,
    measure_best_time,
    measure_process,
    print_header,
    print_row,
)
from synthetic_text import get_synthetic_text

import bmmm

# XLM-R's accuracy from English and from its best source (de Vries, Wieling and Nissim 2022).
PUBLISHED = {
    "bambara": (27.7, 35.8),
    "buryat": (58.8, 66.6),
    "erzya": (47.6, 53.5),
    "kiche": (25.4, 50.1),
    "manx": (25.4, 57.2),
    "yoruba": (18.5, 34.3),
}
BIBLE_LANGUAGES = ("swahili", "kiche", "zulu", "ewe")
CLITIC_TAGS = ("ADP", "DET", "CCONJ")
MAX_CLITIC_LETTERS = 2
ENGLISH_FILE_NAME = "english-nt.tsv.gz"

fit_universal = partial(bmmm.fit, method="universal")


def compute_accuracy(model: bmmm.Model, corpus: bmmm.Corpus) -> float:
    """Return the percentage of the tokens of `corpus` to which `model` gives the gold tag."""
    return 100 * (bmmm.evaluate(model.tag(corpus, names=True), corpus.tags).accuracy or 0)


def measure_calibration(model: bmmm.Model, corpus: bmmm.Corpus) -> list[float]:
    """Return accuracy, mean confidence, the fraction of tokens over 0.9, and their accuracy."""
    probabilities = np.concatenate(model.probabilities(corpus))
    confidences = probabilities.max(axis=1)
    is_correct = np.array(model.names)[probabilities.argmax(axis=1)] == list(chain(*corpus.tags))
    is_confident = confidences > 0.9
    arrays = is_correct, confidences, is_confident, is_correct[is_confident]
    return [values.mean() for values in arrays]


def print_accuracy_table(n_seeds: int) -> None:
    """Print each language's accuracy and calibration, as means over `n_seeds` seeds."""
    columns = "accuracy", "confidence", "fraction over 0.9", "their accuracy"
    print_header("language", "tokens", *columns)
    table = {}
    for language, corpus in load_world().items():
        models = (fit_universal(corpus, seed=seed) for seed in range(n_seeds))
        table[language] = 100 * np.mean([measure_calibration(m, corpus) for m in models], axis=0)
        print_row(language, f"{corpus.n_tokens:,}", *format_numbers(table[language]))
    for name, languages in {"the six with XLM-R figures": PUBLISHED, "mean": table}.items():
        rows = [row for language, row in table.items() if language in languages]
        print_row(f"**{name}**", "", *format_numbers(np.mean(rows, axis=0)))
    print("\nXLM-R on those six, published:", np.mean(list(PUBLISHED.values()), axis=0).round(1))


def degrade_corpus(
    corpus: bmmm.Corpus, convert_case: Callable[[str], str] = str, drop_punctuation: bool = False
) -> bmmm.Corpus:
    """Apply `convert_case` to each word of `corpus`, and optionally drop its PUNCT tokens."""
    sentences = [
        [
            (convert_case(word), tag)
            for word, tag in zip(words, tags, strict=True)
            if not (drop_punctuation and tag == "PUNCT")
        ]
        for words, tags in zip(corpus, corpus.tags, strict=True)
    ]
    degraded = bmmm.Corpus([word for word, _ in sentence] for sentence in sentences)
    degraded.tags = bmmm.Corpus([tag for _, tag in sentence] for sentence in sentences)
    return degraded


def attach_function_words(corpus: bmmm.Corpus) -> bmmm.Corpus:
    """Simulate raw text: join each short function word to the next word, which keeps its tag."""
    sentences = []
    for words, tags in zip(corpus, corpus.tags, strict=True):
        tokens = []
        prefix = ""
        for word, tag, next_tag in zip(words, tags, [*tags[1:], "PUNCT"], strict=True):
            is_short = sum(map(str.isalpha, word)) <= MAX_CLITIC_LETTERS
            if is_short and tag in CLITIC_TAGS and next_tag != "PUNCT":
                prefix += word
            else:
                tokens.append((prefix + word, tag))
                prefix = ""
        sentences.append(tokens)
    attached = bmmm.Corpus([word for word, _ in tokens] for tokens in sentences)
    attached.tags = bmmm.Corpus([tag for _, tag in tokens] for tokens in sentences)
    return attached


def print_robustness_table(n_seeds: int) -> None:
    """Print accuracy on short, lower-cased, unpunctuated and held-out text, over `n_seeds`."""
    transforms: dict[str, Callable[[bmmm.Corpus], bmmm.Corpus]] = {
        **{
            f"first {n_tokens:,} tokens": partial(truncate_corpus, n_tokens=n_tokens)
            for n_tokens in (200, 500, 1_000, 2_000, 10_000)
        },
        "whole": lambda corpus: corpus,
        "lower-cased": partial(degrade_corpus, convert_case=str.lower),
        "without punctuation": partial(degrade_corpus, drop_punctuation=True),
        "both": partial(degrade_corpus, convert_case=str.lower, drop_punctuation=True),
        "simulated clitics attached": attach_function_words,
    }
    corpora = load_world().values()
    warnings.simplefilter("ignore", bmmm.Notice)
    print_header("text", "accuracy", "without punctuation's tokens", "estimated accuracy")
    for name, transform in transforms.items():
        scores = []
        for corpus, seed in product(map(transform, corpora), range(n_seeds)):
            model = fit_universal(corpus, seed=seed)
            accuracy = compute_accuracy(model, corpus)
            word_accuracy = compute_accuracy(model, degrade_corpus(corpus, drop_punctuation=True))
            scores.append([accuracy, word_accuracy, 100 * model.estimated_accuracy])
        print_row(name, *format_numbers(np.mean(scores, axis=0)))
    scores = []
    for corpus, seed in product(corpora, range(n_seeds)):
        training, held_out = split_off_last_tenth(corpus)
        models = fit_universal(corpus, seed=seed), fit_universal(training, seed=seed)
        scores.append([compute_accuracy(model, held_out) for model in models])
    seen, unseen = np.mean(scores, axis=0)
    print(f"\nThe last tenth of each text: {seen:.1f} as part of the fit, {unseen:.1f} as new text")


def print_case_table(n_seeds: int) -> None:
    """Print the accuracy of each language that has capitals, in lower case and in other styles."""
    # Each style converts the case of every nth sentence.
    styles = {
        "as written": (str, 1),
        "lower case": (str.lower, 1),
        "Title Case": (str.capitalize, 1),
        "capitals": (str.upper, 1),
        "a third in capitals": (str.upper, 3),
    }
    print_header("language", *styles)
    table = []
    for language, corpus in load_world().items():
        if sum(word.upper() != word.lower() for word in corpus.words) < len(corpus.words) / 2:
            continue
        accuracies = []
        for convert_case, stride in styles.values():
            styled = bmmm.Corpus(
                sentence if index % stride else map(convert_case, sentence)
                for index, sentence in enumerate(corpus)
            )
            styled.tags = corpus.tags
            models = (fit_universal(styled, seed=seed) for seed in range(n_seeds))
            accuracies.append(np.mean([compute_accuracy(model, styled) for model in models]))
        table.append(accuracies)
        print_row(language, *format_numbers(accuracies))
    print_row("**mean**", *format_numbers(np.mean(table, axis=0)))


def print_bible_table(texts_directory: Path, n_seeds: int) -> None:
    """Print accuracy on the gold text when a New Testament, and then its English, is added."""
    print_header("language", "alone", "with a New Testament", "and its English")
    corpora = load_world()
    table = []
    for language in BIBLE_LANGUAGES:
        gold = corpora[language]
        combined = bmmm.read_corpus([*gold.sources, texts_directory / f"{language}-nt.xml.gz"])
        settings = (gold, None), (combined, None), (combined, texts_directory / ENGLISH_FILE_NAME)
        accuracies = np.zeros((len(settings), n_seeds))
        for index, (corpus, translation) in enumerate(settings):
            for seed in range(n_seeds):
                model = fit_universal(corpus, translation=translation, seed=seed)
                accuracies[index, seed] = compute_accuracy(model, gold)
        table.append(accuracies.mean(axis=1))
        print_row(language, *format_numbers(table[-1]))
    print_row("**mean**", *format_numbers(np.mean(table, axis=0)))


def print_speed_table(texts_directory: Path, cache_directory: Path | None) -> None:
    """Print the time and memory of fits. With a `cache_directory`, add 100 million tokens."""
    print_header("text", "how", "seconds", "peak MB")
    corpora = {
        "igbo": load_world()["igbo"],
        "zulu New Testament": bmmm.read_corpus(texts_directory / "zulu-nt.xml.gz"),
    }
    for name, corpus in corpora.items():
        sentences = list(truncate_corpus(corpus, 50_000))
        seconds = measure_best_time(3, partial(fit_universal, sentences))
        print_row(f"{name}, first 50,000 tokens", "`bmmm.fit`, warm", f"{seconds:.2f}", "")
    with tempfile.TemporaryDirectory() as directory:
        command = *BMMM_COMMAND, "fit", "--method", "universal", "-o", Path(directory, "model")
        variants = {
            "process": (),
            "with English": ("--translation", texts_directory / ENGLISH_FILE_NAME),
        }
        for language in ("swahili", "zulu", "kiche"):
            text_path = texts_directory / f"{language}-nt.xml.gz"
            for variant, options in variants.items():
                costs = [measure_process(*command, text_path, *options) for _ in range(2)]
                cells = f"{min(cost.seconds for cost in costs):.1f}", f"{costs[0].megabytes:,.0f}"
                print_row(f"{language} New Testament", variant, *cells)
        if cache_directory:
            cost = measure_process(*command, get_synthetic_text(cache_directory, 100_000_000))
            cells = f"{cost.seconds:.0f}", f"{cost.megabytes:,.0f}"
            print_row("100 million synthetic tokens", "process", *cells)


def main() -> None:
    """Print the table that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["accuracy", "robustness", "case", "bibles", "speed"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--texts", type=Path, help=f"a directory with LANGUAGE-nt.xml.gz and {ENGLISH_FILE_NAME}"
    )
    parser.add_argument("--synthetic", type=Path, help="the cache of synthetic texts")
    arguments = parser.parse_args()
    if arguments.table == "accuracy":
        print_accuracy_table(arguments.seeds)
    elif arguments.table == "robustness":
        print_robustness_table(arguments.seeds)
    elif arguments.table == "case":
        print_case_table(arguments.seeds)
    elif not arguments.texts:
        parser.error(f"the table {arguments.table} requires --texts")
    elif arguments.table == "bibles":
        print_bible_table(arguments.texts, arguments.seeds)
    else:
        print_speed_table(arguments.texts, arguments.synthetic)


if __name__ == "__main__":
    main()
