"""The active learning commands for a universal model: ask and teach."""

from typing import Any

import click

import bmmm
from bmmm._util.garbage_collection import pause_garbage_collection
from bmmm.cli.model_files import save_new_model
from bmmm.cli.options import (
    create_output_option,
    model_argument,
    optional_corpus_argument,
)
from bmmm.cli.read_options import read_optional_corpus, reader_options
lazy from bmmm.io.output_files import check_output_path
lazy from bmmm.models.serialization import is_model_file
lazy from bmmm.universal.teaching import MAX_LISTED_CONFLICTS


@click.command("ask")
@model_argument
@optional_corpus_argument
@click.option(
    "-n",
    "n_questions",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    help="Number of questions.",
)
@create_output_option("the questions: .xlsx or .csv")
@reader_options
def write_questions(
    model_path: str,
    corpus_paths: tuple[str, ...],
    n_questions: int,
    output_path: str,
    **options: Any,
) -> None:
    """Write the most informative questions as a spreadsheet, with examples from the corpus."""
    model = bmmm.load(model_path)
    corpus = read_optional_corpus(model, corpus_paths, output_path, options)
    model.ask(output_path, n_questions, corpus)
    tag_list = ", ".join(dict.fromkeys(model.names))
    click.echo(
        f"{output_path}: fill in the column 'tag' with any of {tag_list}, "
        "and pass the file to `bmmm teach`",
        err=True,
    )


@click.command("teach")
@model_argument
@click.argument("answer_paths", metavar="ANSWERS...", nargs=-1)
@create_output_option("the taught model, which may be MODEL itself")
@click.option("--tags", metavar="A,B", help="A custom tag set, which replaces the model's.")
@click.option("--add-tags", "extra_tags", metavar="A,B", help="Tags to add to the tag set.")
@click.option(
    "--withdraw",
    "withdrawn_words",
    metavar="WORD",
    multiple=True,
    help="Remove this word's answer. May be repeated.",
)
@click.option(
    "--learn",
    type=click.Choice(["changes", "all"]),
    help="For a file with no column 'guess': learn its differences from the model, or every tag.",
)
@click.option("--encoding", default="utf-8", show_default=True, help="Text encoding of ANSWERS.")
@pause_garbage_collection()
def teach_model(
    model_path: str,
    answer_paths: tuple[str, ...],
    output_path: str,
    tags: str | None,
    extra_tags: str | None,
    withdrawn_words: tuple[str, ...],
    learn: str | None,
    encoding: str,
) -> None:
    """Learn from answered questions, word lists, dictionaries, labelled texts or other models."""
    if not (answer_paths or tags or extra_tags or withdrawn_words):
        raise click.UsageError("expected a file of answers, --tags, --add-tags or --withdraw")
    # A model may be merged into, since saving keeps its answers.
    check_output_path(output_path, [path for path in answer_paths if not is_model_file(path)])
    model: Any = bmmm.load(model_path)
    tag_names = None
    if tags or extra_tags:
        tag_names = tags.split(",") if tags else list(model.names)
        tag_names += extra_tags.split(",") if extra_tags else []
        tag_names = [name.strip() for name in tag_names]
    withdrawals = dict.fromkeys(withdrawn_words)  # An answer of None withdraws the earlier one.
    model = model.teach(withdrawals, *answer_paths, tags=tag_names, encoding=encoding, learn=learn)
    model = save_new_model(model, output_path)
    if len(model.conflicts) > MAX_LISTED_CONFLICTS:  # The notice has room for only a few.
        click.echo("\n".join(map(str, model.conflicts)), err=True)
    click.echo(f"{output_path}: {model.format_summary()}", err=True)


COMMANDS = (write_questions, teach_model)
