"""The command that serves the workbench."""

from contextlib import closing
from typing import Any

import click

from bmmm._util.errors import InputError
from bmmm.cli.options import drop_unset_options, translation_field_options
from bmmm.cli.read_options import pop_reader_keywords, reader_options
lazy from bmmm.models.serialization import is_model_file
lazy from bmmm.web.launcher import Launcher
lazy from bmmm.web.messages import EXPECTED_ERRORS
lazy from bmmm.web.project import Project, find_model_path
lazy from bmmm.web.server import open_listener, run_server, stop_server


def _build_project(
    paths: tuple[str, ...], translation_path: str | None, options: dict[str, Any]
) -> Project | None:
    """Return the project that the command line names, or None for the start page."""
    keywords = pop_reader_keywords(options) | drop_unset_options(options)
    if not paths:
        if translation_path or keywords.keys() - {"encoding"}:
            raise click.UsageError("the options for reading need a TEXT")
        return None
    if not is_model_file(paths[0]):
        # A pattern such as `texts/*` also matches the model that is kept beside a text.
        paths = tuple(path for path in paths if not path.endswith((".bmmm", ".bmmm.answers")))
        return Project(find_model_path(paths), paths, True, translation_path, options=keywords)
    if len(paths) == 1:
        raise click.UsageError(f"{paths[0]} is a model: name the text after it")
    return Project(paths[0], paths[1:], False, translation_path, options=keywords)


@click.command("serve")
@click.argument("paths", metavar="[MODEL] [TEXT]...", nargs=-1)
@click.option(
    "--translation",
    "translation_path",
    metavar="FILE",
    help="A translation with the same verses, ids or lines.",
)
@translation_field_options
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free port]")
@click.option("--no-browser", is_flag=True, help="Print the URL without opening a browser.")
@click.option(
    "--windowed",
    is_flag=True,
    help="For use without a terminal: show errors in the page, and stop after its last tab closes.",
)
@reader_options
def serve_workbench(
    paths: tuple[str, ...],
    translation_path: str | None,
    port: int,
    no_browser: bool,
    windowed: bool,
    **options: Any,
) -> None:
    """Read, search and correct a tagged text in a browser.

    Answers are saved in MODEL. Without one, a model is fitted on first use and kept beside the
    text. Without a text, the start page opens.
    """
    project = None

    def announce_url(url: str) -> None:
        click.echo(url)  # It is alone on standard output, for scripts.
        sentences = ["The workbench is running at that URL."]
        if project and not (launcher.workbench and launcher.workbench.read_only_reason):
            sentences.append(f"Answers are saved in {project.model_path} automatically.")
        click.echo(" ".join([*sentences, "Ctrl-C stops it."]), err=True)

    with open_listener(port) as listener, closing(Launcher()) as launcher:
        try:
            if project := _build_project(paths, translation_path, options):
                launcher.open_project(project)
        except (*EXPECTED_ERRORS, click.UsageError) as error:
            if not windowed:
                raise
            is_usage_error = isinstance(error, click.UsageError)
            launcher.report_failure(paths, InputError(str(error)) if is_usage_error else error)
        if windowed:
            launcher.pages.on_last_close = stop_server
        run_server(launcher, listener, announce_url, open_browser=not no_browser)


COMMANDS = (serve_workbench,)
