"""The `bmmm` command: a thin layer over the Python API.

The command modules import the rest of the package lazily, so `--help` does not load NumPy.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import Any

import click

from bmmm import __version__
from bmmm._util.errors import InputError, MissingExtraError, format_os_error
from bmmm.cli import fit_commands, model_commands, output_commands, serve_command, teach_commands
from bmmm.cli.messages import print_error, print_input_summaries, print_warning

EXIT_FAILURE = 1
EXIT_INTERRUPTED = 130  # 128 + SIGINT, as shells report it.
GC_THRESHOLD = 1_000_000

_COMMAND_MODULES = (fit_commands, teach_commands, serve_command, model_commands, output_commands)


def _import_libraries() -> None:
    """Import SciPy's sparse matrices and joblib's core count, without what they never use.

    Eagerly, they import NumPy's Fortran and testing tools, asyncio and more, which takes 0.15 s.
    """
    import_module("scipy")  # It and NumPy have imports with side effects, which must stay eager.
    import_mode = sys.get_lazy_imports()
    sys.set_lazy_imports("all")
    try:
        import_module("scipy.sparse")
        import_module("joblib").cpu_count()
    finally:
        sys.set_lazy_imports(import_mode)


def _add_library_import(command: click.Command) -> click.Command:
    """Make `command` call `_import_libraries` once its arguments are parsed, and return it."""
    callback = command.callback
    assert callback is not None

    @wraps(callback)
    def run_callback(**parameters: Any) -> Any:
        _import_libraries()
        return callback(**parameters)

    command.callback = run_callback
    return command


@click.group(
    "bmmm",
    commands=[
        _add_library_import(command) for module in _COMMAND_MODULES for command in module.COMMANDS
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def command_group() -> None:
    """Induce parts of speech from untagged text."""


def run_command(arguments: list[str] | None = None) -> int:
    """Run one command in this process.

    Warnings and input errors are printed to standard error, one line each, with no traceback.
    The warning and logging configuration is restored afterwards.

    Args:
        arguments: The command line without the program name, by default `sys.argv[1:]`.

    Returns:
        The exit status.
    """
    try:
        with warnings.catch_warnings(), print_input_summaries():
            warnings.showwarning = print_warning  # type: ignore[assignment]
            return command_group.main(arguments, prog_name="bmmm", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.ClickException as error:
        print_error(error.format_message())
        return error.exit_code
    except click.Abort, KeyboardInterrupt:
        click.echo("bmmm: interrupted", err=True)
        return EXIT_INTERRUPTED
    except (InputError, MissingExtraError) as error:
        print_error(str(error))
    except MemoryError:
        print_error("out of memory: increase --min-count, or decrease --classes")
    except OSError as error:
        print_error(format_os_error(error))
    return EXIT_FAILURE


def _configure_process() -> None:
    """Apply the process-wide settings that suit a short-lived command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    # Importing Numba and SciPy creates many long-lived objects, which are slow to scan for cycles.
    gc.set_threshold(GC_THRESHOLD)
    # By default, idle OpenBLAS threads busy-wait for 2^28 cycles, on cores that have other work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    _configure_process()
    status = None

    # Handlers run in reverse order, so this one follows those of the command's libraries.
    @atexit.register
    def exit_without_finalization() -> None:
        """Skip freeing every module and object, which takes 5% of a small fit's time."""
        if status is not None:
            with suppress(OSError, ValueError, AttributeError):  # Finalization reports these.
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)

    status = run_command()
    sys.exit(status)


def launch_workbench() -> None:
    """Run `bmmm serve --windowed` with `sys.argv`, in a process that may have no console."""
    with open(os.devnull, "w", encoding="utf-8") as null_stream:
        sys.stdout = sys.stdout or null_stream
        sys.stderr = sys.stderr or null_stream
        sys.argv[1:1] = ["serve", "--windowed"]
        main()
