"""The commands that write a model's classes to files: tag and export."""

from typing import Any

import click

import bmmm
from bmmm.cli.options import (
    corpus_argument,
    create_output_option,
    jobs_option,
    model_argument,
    optional_corpus_argument,
)
from bmmm.cli.read_options import read_optional_corpus, reader_options
lazy from bmmm.io.class_tables import EXPORT_FORMATS, resolve_export_format


@click.command("tag")
@model_argument
@corpus_argument
@create_output_option("the tagged text  [default: standard output]", default="-")
@click.option(
    "--output-format",
    help="columns, conllu, csv, xlsx, flextext, elan or toolbox.  "
    "[default: from the output's suffix, or the input format]",
)
@click.option("--overwrite", is_flag=True, help="Replace the input's own tags.")
@click.option(
    "--placeholder-tree",
    is_flag=True,
    help="In CoNLL-U, give sentences that have no tree a flat one.",
)
@jobs_option
@reader_options
def tag_corpus(
    model_path: str, corpus_paths: tuple[str, ...], output_path: str, **options: Any
) -> None:
    """Tag each token of a text with its class."""
    bmmm.tag_files(bmmm.load(model_path), corpus_paths, output_path, **options)


@click.command("export")
@model_argument
@optional_corpus_argument
@click.option(
    "--output-format",
    help="tsv, csv, xlsx, lift, paths or mkcls, which --format accepts too.  "
    "[default: from the output's suffix, or tsv]",
)
@click.option("--numbers", "use_numbers", is_flag=True, help="Write class numbers, not names.")
@create_output_option("the table  [default: standard output]", default="-")
@reader_options
def export_classes(
    model_path: str,
    corpus_paths: tuple[str, ...],
    output_format: str | None,
    use_numbers: bool,
    output_path: str,
    **options: Any,
) -> None:
    """Write the class of each word of the corpus, or else of the training text.

    A universal model's spreadsheet is a dictionary, with examples from the corpus.
    """
    # No input format has the name of an export format, so --format can select either.
    if options["format"] in EXPORT_FORMATS or not corpus_paths:
        output_format = output_format or options.pop("format")
    resolve_export_format(output_path, output_format)
    model = bmmm.load(model_path)
    corpus = read_optional_corpus(model, corpus_paths, output_path, options)
    model.export(output_path, output_format, corpus=corpus, names=not use_numbers)


COMMANDS = (tag_corpus, export_classes)
