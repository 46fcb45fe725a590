"""Error reporting, process behaviour and import cost of the `bmmm` command."""

import fcntl
import logging
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
import warnings

import pytest

import bmmm
from bmmm.cli import command_group
from bmmm.text.read_options import READ_OPTION_NAMES

HEAVY_MODULES = {"numpy", "scipy", "numba", "torch", "matplotlib", "flask", "tqdm"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.txt -o m", "absent.txt: No such file"),
        ("fit absent.txt -o nowhere/m", "the directory nowhere does not exist"),
        ("fit a.txt -o ./a.txt", "also an input"),
        ("fit a.txt -o m --checkpoint a.txt", "also an input"),
        ("fit a.txt -o m --checkpoint m", "--checkpoint and --output are the same file"),
        ("fit a.txt -o m -k 0", "n_classes=0 must be an integer from 1"),
        ("fit a.txt -o m -k 9", "3 word types"),
        ("fit a.txt -o m -k x", "not a valid integer"),
        ("fit a.txt -o m --features nope", "features='nope' must be one of context"),
        ("fit a.txt -o m --method nope", "method='nope' must be one of bootstrap"),
        ("fit a.txt -o m --epochs 3", "does not apply"),
        ("fit a.txt -o m --encoding nope", "encoding='nope' must be"),
        ("fit a.txt -o m --word-column 0", "word_column=0 must be an integer >= 1"),
        ("fit a.txt", "--output"),
        ("tag a.txt a.txt", "not a bmmm model"),
        ("tag MODEL a.txt -o a.txt", "also an input"),
        ("evaluate MODEL a.txt", "no gold tags"),
        ("export MODEL --format nope", "format='nope' must be one of tsv"),
        ("name MODEL NOUN", "0=NOUN"),
        ("name MODEL NOUN=N", "no class 'NOUN'"),
    ],
)
def test_invalid_input_prints_one_line_and_writes_nothing(
    run_cli, toy_directory, write_file, tmp_path, command, message
):
    write_file("a.txt", "a b c\n")
    model_path = toy_directory / "toy.bmmm"
    arguments = [model_path if argument == "MODEL" else argument for argument in command.split()]
    run_cli(*arguments, expected_error=message)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a b c\n"]


def test_empty_stdin_prints_one_line_and_writes_nothing(run_cli_process, tmp_path):
    run_cli_process("fit", "-", "-o", "model", expected_error="standard input is empty")
    assert not list(tmp_path.iterdir())


def test_missing_extra_is_named(toy_directory, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from bmmm.cli import main; main()"
    arguments = ["fit", toy_directory / "toy.txt", "--method", "mposm", "-o", tmp_path / "model"]
    process = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True
    )
    assert process.returncode == 1
    assert process.stderr.count("\n") == 1
    assert "'neural' extra" in process.stderr


def test_warning_is_one_line_on_every_run(run_cli, toy_directory, tmp_path):
    model = bmmm.load(toy_directory / "toy.bmmm")
    model.names[0] = "FIRST"
    model.save(tmp_path / "model")
    for _ in range(2):
        run_cli("cut", "model", "-k", 1, "-o", "merged")
        (line,) = run_cli.stderr.splitlines()
        assert line.startswith("bmmm: warning: ")
        assert line.endswith("were dropped: FIRST")


@pytest.mark.parametrize("expected_error", [None, "No such file"])
def test_run_command_restores_warnings_and_logging(run_cli, toy_directory, expected_error):
    logger = logging.getLogger("bmmm.io")

    def get_global_state():
        return warnings.showwarning, list(warnings.filters), logger.level, list(logger.handlers)

    corpus_path = toy_directory / ("absent.txt" if expected_error else "toy.txt")
    expected_state = get_global_state()
    run_cli("tag", toy_directory / "toy.bmmm", corpus_path, expected_error=expected_error)
    assert get_global_state() == expected_state


def test_errors_are_utf8_whatever_the_console_encoding(run_cli_process):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run_cli_process("show", "ŋɛ.bmmm", expected_error="ŋɛ.bmmm", env=environment)


def test_no_arguments_prints_help(run_cli):
    assert run_cli() == run_cli("--help")


@pytest.mark.parametrize(
    "command_name", ["fit", "features", "suggest", "ask", "serve", "evaluate", "report", "tag"]
)
def test_command_that_reads_text_has_every_read_option(command_name):
    parameter_names = {parameter.name for parameter in command_group.commands[command_name].params}
    assert parameter_names >= set(READ_OPTION_NAMES)


def test_import_and_help_load_no_heavy_module():
    code = (
        "import sys, bmmm, bmmm.cli\n"
        "assert bmmm.cli.run_command(['--help']) == 0\n"
        "for name in bmmm.cli.command_group.commands:\n"
        "    assert bmmm.cli.run_command([name, '--help']) == 0\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    )
    loaded_modules = set(process.stderr.split())
    assert "click" in loaded_modules
    assert not loaded_modules & HEAVY_MODULES


def test_a_fit_imports_no_unused_library(toy_directory, tmp_path):
    code = (
        "import sys, bmmm.cli\n"
        "assert bmmm.cli.run_command(['fit', sys.argv[1], '-k', '3', '-o', sys.argv[2]]) == 0\n"
        "print(sys.get_lazy_imports(), *sys.modules)"
    )
    command = [sys.executable, "-c", code, toy_directory / "toy.txt", tmp_path / "model"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    import_mode, *loaded_modules = output.split()
    assert import_mode == "normal"
    assert not {"asyncio", "numpy.f2py.crackfortran", "unittest"} & set(loaded_modules)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_unwritable_standard_output_gives_a_nonzero_status():
    code = "import bmmm.cli; bmmm.cli.run_command = lambda: print('text') or 0; bmmm.cli.main()"
    with open("/dev/full", "w") as full_device:
        assert subprocess.run([sys.executable, "-c", code], stdout=full_device).returncode


def test_exit_keeps_buffered_output_and_runs_the_exit_handlers_of_a_command():
    code = (
        "import atexit, bmmm.cli\n"
        "bmmm.cli.run_command = lambda: atexit.register(print, 'handler') and 3\n"
        "bmmm.cli.main()"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (3, "handler\n")


def test_broken_pipe_prints_no_error(toy_directory, write_file):
    corpus_path = write_file("long.txt", (toy_directory / "toy.txt").read_text() * 100)
    command = [sys.executable, "-m", "bmmm", "tag", toy_directory / "toy.bmmm", corpus_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("n_chains", [1, 2])
def test_terminal_shows_progress_and_sigint_exits_cleanly(toy_directory, tmp_path, n_chains):
    controller_fd, terminal_fd = pty.openpty()
    fcntl.ioctl(terminal_fd, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    options = f"--method paper --features context --sweeps 5000000 --chains {n_chains} -o model"
    process = subprocess.Popen(
        [sys.executable, "-m", "bmmm", "fit", toy_directory / "toy.txt", *options.split()],
        stderr=terminal_fd,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal_fd)
    try:
        terminal_output = b""
        while b"sampling" not in terminal_output:
            terminal_output += os.read(controller_fd, 1_000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert b"Traceback" not in os.read(controller_fd, 10_000)
        assert not list(tmp_path.iterdir())
    finally:
        process.kill()
        os.close(controller_fd)
