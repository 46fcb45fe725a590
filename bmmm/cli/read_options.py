"""The command-line form of `ReadOptions`, for every command that reads text."""

import click

from bmmm.cli.options import Options, combine_decorators, parse_column, to_paths
lazy from bmmm.models.base import Model
lazy from bmmm.text.corpus import Corpus
lazy from bmmm.text.read_options import ReadOptions


def _join_values(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str:
    return ",".join(values)


# There is one option for each field of `ReadOptions`, with the same name.
reader_options = combine_decorators(
    click.option(
        "--format",
        help="text, prose, numbered, table, jsonl, columns, conll, conllu, usfm, usx, usj, "
        "ces, flextext, elan, elan-export, toolbox or cldf.  [default: detected from the content]",
    ),
    click.option(
        "--encoding",
        metavar="[FILE=]NAME",
        multiple=True,
        default=["utf-8"],
        callback=_join_values,
        help="Text encoding of all files, or of one. May be repeated.  [default: utf-8]",
    ),
    click.option("--word-column", type=int, help="Column of the words, counted from 1."),
    click.option("--tag-column", type=int, help="Column of the gold tags, counted from 1."),
    click.option(
        "--text-column",
        metavar="COLUMN",
        type=parse_column,
        help="The number or name of a table's column, or a field of JSON Lines.",
    ),
    click.option("--tier", help="ELAN's tiers, Toolbox's marker or FLEx's writing system."),
    click.option("--tag-tier", metavar="TIER", help="The tier or column of the words' tags."),
    click.option("--gloss-tier", metavar="TIER", help="The tier or column of the words' glosses."),
    click.option(
        "--tokenize/--no-tokenize",
        default=None,
        help="Split punctuation from the words of raw text.  [default: as for the training text]",
    ),
    click.option(
        "--letters",
        metavar="CHARACTERS",
        help="Punctuation to treat as letters, such as ' and :.  [default: detected from the text]",
    ),
)


def pop_reader_keywords(options: Options) -> Options:
    """Remove the reader options from `options`, and return those that are set as API keywords."""
    return ReadOptions.pop_keywords(options).to_keywords()


def read_optional_corpus(
    model: Model, corpus_paths: tuple[str, ...], output_path: str, options: Options
) -> Corpus | None:
    """Check a command's output, and then read its corpus, if it has one.

    Args:
        model: The model, whose reading options are the defaults.
        corpus_paths: The command's corpus arguments.
        output_path: The output file.
        options: The command's options. The reader options are removed from them.
    """
    model.check_output(output_path, *corpus_paths)
    if not corpus_paths:
        return None
    return model.read(to_paths(corpus_paths), **pop_reader_keywords(options))
