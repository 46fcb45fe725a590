"""A failed or mistaken write must not destroy an existing file."""

import resource
import signal
import subprocess
import sys
from functools import partial

import pytest

import bmmm
from bmmm import InputError
from bmmm.features import Alignment, extract

KILL_DURING_SAVE_SCRIPT = """
import bmmm, numpy, os, signal, sys
model = bmmm.load(sys.argv[1])
numpy.save = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
model.save(sys.argv[2])
"""


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))


@pytest.mark.parametrize(
    ("command", "input_names"),
    [("fit", ["toy.txt"]), ("tag", ["toy.bmmm", "toy.txt"]), ("export", ["toy.bmmm"])],
)
def test_write_error_keeps_the_previous_output(
    run_cli_process, toy_directory, write_file, tmp_path, command, input_names
):
    write_file("output", "previous")
    arguments = [command, *(toy_directory / name for name in input_names), "-o", "output"]
    run_cli_process(*arguments, expected_error="too large", preexec_fn=limit_file_size)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_kill_during_save_keeps_the_previous_output(toy_directory, write_file):
    output = write_file("output", "previous")
    command = [sys.executable, "-c", KILL_DURING_SAVE_SCRIPT, toy_directory / "toy.bmmm", output]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert output.read_text() == "previous"


def test_outputs_do_not_overwrite_the_training_text(write_file, tmp_path):
    text_path = write_file("text.txt", "a b c\n")
    (tmp_path / "symlink").symlink_to(text_path)
    model = bmmm.fit(text_path)
    for write in (
        model.save,
        model.export,
        model.report,
        partial(bmmm.tag_files, model, text_path),
    ):
        for path in (text_path, tmp_path / "symlink"):
            with pytest.raises(InputError, match="also an input"):
                write(path)
    assert text_path.read_text() == "a b c\n"


def test_model_file_omits_the_training_path(write_file, tmp_path):
    bmmm.fit(write_file("text.txt", "a b c\n")).save(tmp_path / "model")
    assert str(tmp_path).encode() not in (tmp_path / "model").read_bytes()


def test_outputs_do_not_overwrite_other_inputs(write_file, tmp_path):
    text_path = write_file("text.tsv", "a\tX\n")
    translation_path = write_file("translation.txt", "b\n")
    link_path = write_file("links", "0-0\n")
    model_path = tmp_path / "model"
    model = bmmm.fit(text_path, features=[Alignment(translation_path, link_path)])
    model.save(model_path)
    for write, path in [
        (model.save, translation_path),
        (model.export, link_path),
        (bmmm.load(model_path).export, model_path),
        (extract(text_path).save, text_path),
    ]:
        with pytest.raises(InputError, match="also an input"):
            write(path)
