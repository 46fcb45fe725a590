"""Arguments and options that several commands share, and their conversion to API keywords."""

from collections.abc import Callable, Iterable
from typing import Any

import click

type Options = dict[str, Any]
type Decorator = Callable[[Any], Any]

_FEATURE_OPTION_NAMES = (
    "features",
    "window",
    "context_words",
    "segmentation",
    "translation",
    "links",
    "translation_column",
    "translation_tier",
)


def combine_decorators(*decorators: Decorator) -> Decorator:
    """Return one decorator that is equivalent to `decorators` stacked from top to bottom."""

    def decorate_command(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate_command


def parse_column(value: str) -> int | str:
    """Return a column's number as an integer, or its name unchanged."""
    return int(value) if str(value).isdecimal() else value


def create_output_option(description: str, default: str | None = None) -> Decorator:
    """Return the `--output` option, which is required unless it has a `default`.

    Args:
        description: What the command writes, for the help text.
        default: The default path.
    """
    settings: Options = {"required": True} if default is None else {"default": default}
    return click.option(
        "-o",
        "--output",
        "output_path",
        metavar="FILE",
        help=f"Where to write {description}.",
        **settings,
    )


model_argument = click.argument("model_path", metavar="MODEL")
corpus_argument = click.argument("corpus_paths", metavar="CORPUS...", nargs=-1, required=True)
optional_corpus_argument = click.argument("corpus_paths", metavar="[CORPUS]...", nargs=-1)
seed_option = click.option("--seed", type=int, default=0, show_default=True, help="Random seed.")
jobs_option = click.option(
    "--jobs",
    type=int,
    help="Number of threads. It does not affect the result.  [default: all cores]",
)
translation_field_options = combine_decorators(
    click.option(
        "--translation-column",
        type=parse_column,
        metavar="COLUMN",
        help="--text-column for the translation.",
    ),
    click.option("--translation-tier", metavar="TIER", help="--tier for the translation."),
)
feature_options = combine_decorators(
    click.option(
        "--features",
        metavar="A,B",
        help="Any of context, morfessor, orthography, affixes, paradigm, neighbour_classes, word.",
    ),
    click.option("--window", type=int, help="Context window size on each side.  [default: 1]"),
    click.option("--context-words", type=int, help="Number of frequent words used as contexts."),
    click.option("--segmentation", metavar="FILE", help="Read suffixes from this Morfessor file."),
    click.option(
        "--translation",
        metavar="FILE",
        multiple=True,
        help="A translation with the same verses, ids or lines. May be repeated.",
    ),
    translation_field_options,
    click.option(
        "--links",
        metavar="FILE",
        multiple=True,
        help="Precomputed word alignments for each translation: a Pharaoh or A3 file, or "
        "FORWARD,REVERSE.",
    ),
)


def drop_unset_options(options: Options) -> Options:
    """Return the `options` that the user set, so that the API's defaults apply to the others."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def list_feature_files(options: Options) -> list[str]:
    """Return the input paths that the feature options in `options` name."""
    paths = list(options["translation"])
    for link_paths in options["links"]:
        paths += link_paths.split(",")
    if options["segmentation"]:
        paths.append(options["segmentation"])
    return paths


def pop_feature_keywords(options: Options) -> Options:
    """Remove the feature options from `options`, and return those that are set as API keywords."""
    keywords = drop_unset_options({name: options.pop(name) for name in _FEATURE_OPTION_NAMES})
    if "features" in keywords:
        keywords["features"] = [name.strip() for name in keywords["features"].split(",")]
    if "links" in keywords:
        keywords["links"] = [link_paths.split(",") for link_paths in keywords["links"]]
    return keywords


class _VerbatimPath(str):
    """A path-like string. `pathlib.Path` would normalize "./-" to "-", which is standard input."""

    def __fspath__(self) -> str:
        return str(self)


def to_paths(arguments: Iterable[str]) -> Any:
    """Return `arguments` as path-like objects. The API treats a list of strings as tokens."""
    return [_VerbatimPath(argument) for argument in arguments]
