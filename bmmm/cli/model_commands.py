"""The commands that inspect or edit a model: evaluate, show, report, name and cut."""

from typing import Any
lazy import json
lazy from dataclasses import asdict

import click

import bmmm
from bmmm.cli.model_files import save_new_model
from bmmm.cli.options import (
    corpus_argument,
    create_output_option,
    model_argument,
    optional_corpus_argument,
    to_paths,
)
from bmmm.cli.read_options import pop_reader_keywords, read_optional_corpus, reader_options
lazy from bmmm._util.arrays import Array
lazy from bmmm._util.table_display import DisplayTable
lazy from bmmm.analysis.evaluation import Scores, TagScores, check_gold_tags
lazy from bmmm.io.word_lists import read_tag_mapping
lazy from bmmm.models.serialization import load_classes
lazy from bmmm.text.counts import factorize


def _label_from_class_table(
    class_table: dict[str, Any], corpus: bmmm.Corpus, table_path: str
) -> tuple[list[Any], Array]:
    """Return the class names and each token's class id. Unlisted words form one more class."""
    n_missing = sum(word not in class_table for word in corpus.words)
    if n_missing == len(corpus.words):
        raise bmmm.InputError(f"none of the corpus's words is in {table_path}")
    if n_missing:
        message = f"{n_missing:,} words are not in {table_path}: they count as one class"
        click.echo(message, err=True)
    class_names, word_labels = factorize(map(class_table.get, corpus.words))
    return class_names, word_labels[corpus.ids]


def _format_metric(name: str, value: float) -> str:
    if isinstance(value, int):
        format_spec = ","
    elif name == "variation_of_information":
        format_spec = ".3f"
    else:
        format_spec = ".2%"
    return f"{name:26}{value:>10{format_spec}}"


def _format_tag_scores(scores_by_tag: dict[str, TagScores]) -> str:
    header = ["tag", "precision", "recall", "F1", "tokens"]
    rows = []
    for tag, scores in scores_by_tag.items():
        percentages = [f"{value:.1%}" for value in (scores.precision, scores.recall, scores.f1)]
        rows.append([tag, *percentages, f"{scores.n_tokens:,}"])
    return DisplayTable(header, rows, n_aligned=len(header)).to_text()


def _print_scores(scores: Scores) -> None:
    """Print the available metrics, with accuracy first, and then the per-tag scores."""
    metrics = {"accuracy": scores.accuracy} | asdict(scores)
    del metrics["by_tag"]
    for name, value in metrics.items():
        if value is not None:
            click.echo(_format_metric(name, value))
    if scores.by_tag:
        click.echo("\n" + _format_tag_scores(scores.by_tag))


@click.command("evaluate")
@model_argument
@corpus_argument
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with scores from 0 to 1.")
@click.option(
    "--mapping", "mapping_path", metavar="FILE", help="Map the gold tags first: tag<TAB>new tag."
)
@click.option("--no-punctuation", is_flag=True, help="Exclude tokens that are all punctuation.")
@reader_options
def evaluate_model(
    model_path: str,
    corpus_paths: tuple[str, ...],
    as_json: bool,
    mapping_path: str | None,
    no_punctuation: bool,
    **options: Any,
) -> None:
    """Score a model, or another tool's class table or paths, against gold tags."""
    reader_keywords = pop_reader_keywords(options)
    encoding = reader_keywords["encoding"]
    model_or_table = load_classes(model_path, encoding)
    if isinstance(model_or_table, dict):
        corpus = bmmm.read_corpus(to_paths(corpus_paths), **reader_keywords)
        gold_tags = check_gold_tags(corpus.confirmed_tags)
        class_names, labels = _label_from_class_table(model_or_table, corpus, model_path)
    else:
        corpus = model_or_table.read(to_paths(corpus_paths), **reader_keywords)
        gold_tags = check_gold_tags(corpus.confirmed_tags)
        class_names = list(model_or_table.names)
        labels = model_or_table.label_tokens(corpus)
    mapping = read_tag_mapping(mapping_path, gold_tags.word_ids, encoding) if mapping_path else None
    scores = bmmm.evaluate(
        labels,
        gold_tags,
        names=class_names,
        words=corpus,
        mapping=mapping,
        punctuation=not no_punctuation,
    )
    if as_json:
        click.echo(json.dumps(asdict(scores)))
    else:
        _print_scores(scores)


@click.command("show")
@model_argument
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option(
    "-w", "--word", "extra_words", multiple=True, help="A word, even one that starts with -."
)
@click.option(
    "-n",
    "--top",
    "n_words",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    help="Number of words to list.",
)
def show_model(
    model_path: str, words: tuple[str, ...], extra_words: tuple[str, ...], n_words: int
) -> None:
    """Summarize the classes, or show the evidence for each WORD's class."""
    model = bmmm.load(model_path)
    # Without a word, `show` summarizes the classes.
    queries: tuple[str | None, ...] = words + extra_words or (None,)
    click.echo("\n\n".join(repr(model.show(word, n_words)) for word in queries))


@click.command("report")
@model_argument
@optional_corpus_argument
@create_output_option("the HTML file")
@click.option(
    "--whole-text", is_flag=True, help="Include all of the corpus, for its readers to search."
)
@reader_options
def write_report(
    model_path: str,
    corpus_paths: tuple[str, ...],
    output_path: str,
    whole_text: bool,
    **options: Any,
) -> None:
    """Write an HTML report. A corpus adds a few examples for each class, and gold tag plots."""
    model = bmmm.load(model_path)
    corpus = read_optional_corpus(model, corpus_paths, output_path, options)
    model.report(output_path, corpus, whole_text=whole_text)


@click.command("name")
@model_argument
@click.argument("assignments", metavar="CLASS=NAME...", nargs=-1, required=True)
def rename_classes(model_path: str, assignments: tuple[str, ...]) -> None:
    """Name classes by number or current name, as in 0=NOUN or NOUN=N, and save the model."""
    model = bmmm.load(model_path)
    new_names = {}
    for assignment in assignments:
        class_key, separator, new_name = assignment.partition("=")
        if not separator:
            raise click.UsageError(f"expected CLASS=NAME, as in 0=NOUN, got {assignment!r}")
        new_names[class_key] = new_name
    model.names = new_names
    model.save(model_path)


@click.command("cut")
@model_argument
@click.option("-k", "--classes", "n_classes", type=int, required=True, help="Number of classes.")
@create_output_option("the new model")
def cut_model(model_path: str, n_classes: int, output_path: str) -> None:
    """Derive a model with a different number of classes, without refitting."""
    model = bmmm.load(model_path)
    model.check_output(output_path)
    save_new_model(model.cut(n_classes), output_path)


COMMANDS = (evaluate_model, show_model, write_report, rename_classes, cut_model)
