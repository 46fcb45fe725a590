"""The rule for outputs: a file that is not as bmmm last wrote it is never destroyed."""

import os
import shutil
import signal
import stat
import sys
from enum import IntEnum
from types import SimpleNamespace

import pytest

import bmmm
from bmmm import InputError, Notice
from bmmm.io import output_files
from bmmm.io.output_files import check_output_path, open_atomic_output

# Each command without its model and text, and its output's name.
OUTPUTS = [
    *(("tag", name) for name in ("a.conllu", "a.csv", "a.tsv", "a.xlsx", "a.tsv.gz")),
    *(("export", name) for name in ("a.csv", "a.tsv", "a.xlsx")),
    ("report", "a.html"),
    ("features", "a.npz"),
]


def write_output(path, content):
    with open_atomic_output(path) as file:
        file.write(content)


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture
def run_writer(run_cli, toy_directory):
    def run_command(command, name, **options):
        model = [] if command == "features" else [toy_directory / "toy.bmmm"]
        text = [] if command == "export" else [toy_directory / "toy.txt"]
        run_cli(command, *model, *text, "-o", name, **options)

    return run_command


@pytest.fixture
def without_attributes(monkeypatch):
    """Remove extended attributes, as on Windows and macOS."""
    monkeypatch.delattr(os, "setxattr", raising=False)
    monkeypatch.delattr(os, "getxattr", raising=False)


@pytest.mark.parametrize(("command", "name"), OUTPUTS)
def test_edited_output_is_kept(run_writer, run_cli, tmp_path, command, name):
    run_writer(command, name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content + b"a note")
    run_writer(command, name)
    backup_name = name.replace("a.", "a.backup-1.", 1)
    assert read_directory(tmp_path) == {name: content, backup_name: content + b"a note"}
    assert backup_name in run_cli.stderr


@pytest.mark.usefixtures("without_attributes")
@pytest.mark.parametrize(("command", "name"), OUTPUTS)
def test_rerun_after_clearing_the_cache_leaves_one_file(
    run_writer, tmp_path, cache_directory, command, name
):
    run_writer(command, name)
    shutil.rmtree(cache_directory)
    run_writer(command, name)
    assert os.listdir(tmp_path) == [name]


@pytest.mark.usefixtures("without_attributes")
def test_unedited_output_is_replaced(tmp_path):
    for content in (b"one", b"two"):
        write_output(tmp_path / "a", content)
    assert read_directory(tmp_path) == {"a": b"two"}


@pytest.mark.usefixtures("without_attributes")
@pytest.mark.filterwarnings("ignore::bmmm.Notice")
def test_backups_do_not_accumulate_with_an_unwritable_cache(tmp_path, cache_directory):
    cache_directory.parent.mkdir(exist_ok=True)
    cache_directory.write_text("not a directory")
    for content in (b"one", b"one", b"two") * 3:
        write_output(tmp_path / "a", content)
    assert read_directory(tmp_path) == {"a": b"two", "a.backup-1": b"one", "a.backup-2": b"two"}


def test_extended_attribute_outlasts_the_cache(tmp_path, cache_directory):
    write_output(tmp_path / "a", b"one")
    if not (hasattr(os, "listxattr") and os.listxattr(tmp_path / "a")):
        pytest.skip("the file system has no extended attributes")
    shutil.rmtree(cache_directory)
    write_output(tmp_path / "a", b"two")
    assert read_directory(tmp_path) == {"a": b"two"}


def test_model_replaces_only_a_model(toy_model, write_file, tmp_path):
    path = write_file("notes.txt", "mine")
    with pytest.warns(Notice, match="notes.backup-1.txt"):
        toy_model.save(path)
    toy_model.cut(3).save(path)
    assert sorted(os.listdir(tmp_path)) == ["notes.backup-1.txt", "notes.txt"]


def test_other_output_never_replaces_a_model(toy_model, tmp_path):
    toy_model.save(tmp_path / "m")
    with pytest.warns(Notice):
        toy_model.export(tmp_path / "m")
    assert bmmm.load(tmp_path / "m.backup-1").classes == toy_model.classes


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.eaf", None), ("a.xls", None), ("a.bmmm", None), ("a.xlsx", "csv"), ("a.xlsx.gz", None)],
)
def test_export_rejects_the_suffix_of_another_format(toy_model, write_file, name, format):
    path = write_file(name, "mine")
    with pytest.raises(InputError, match="cannot write"):
        toy_model.export(path, format)
    assert read_directory(path.parent) == {name: b"mine"}


@pytest.mark.parametrize(
    ("command", "name"), [("tag", "a.usfm"), ("report", "a.pdf"), ("features", "a.xlsx")]
)
def test_command_rejects_the_suffix_of_another_format(run_writer, tmp_path, command, name):
    run_writer(command, name, expected_error=name)
    assert os.listdir(tmp_path) == []


def test_model_suffix_is_checked_before_the_fit(run_cli):
    run_cli("fit", "missing.txt", "-o", "a.lift", expected_error="not a .lift file")


def raise_permission_error(*_):
    raise PermissionError(13, "The file is being used by another process")


def test_locked_file_is_rejected_before_the_work(write_file, monkeypatch):
    monkeypatch.setattr(output_files, "open", raise_permission_error, raising=False)
    with pytest.raises(InputError, match="another program has it open"):
        check_output_path(write_file("a.xlsx", "mine"))


def test_result_is_kept_if_the_file_is_locked_during_the_work(write_file, monkeypatch):
    path = write_file("a.csv", "mine")
    replace_file = os.replace
    monkeypatch.setattr(
        os,
        "replace",
        lambda *paths: raise_permission_error() if path in paths else replace_file(*paths),
    )
    with pytest.raises(InputError, match=r"the result is in a\.new-1\.csv"):
        write_output(path, b"result")
    assert read_directory(path.parent) == {"a.csv": b"mine", "a.new-1.csv": b"result"}


def test_file_is_synced_before_the_rename_and_its_directory_after(tmp_path, monkeypatch):
    events = []

    def record_sync(descriptor, command="fsync"):
        is_directory = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        events.append((command, is_directory, (tmp_path / "a").exists()))

    monkeypatch.setattr(os, "fsync", record_sync)
    monkeypatch.setattr(output_files, "sys", SimpleNamespace(platform="darwin", stdout=sys.stdout))
    monkeypatch.setattr(output_files, "fcntl", SimpleNamespace(fcntl=record_sync, F_FULLFSYNC=51))
    write_output(tmp_path / "a", b"one")
    assert events == [("fsync", False, False), (51, False, False), ("fsync", True, True)]


def test_sigbreak_of_windows_runs_the_cleanup(tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "Signals", IntEnum("Signals", {"SIGBREAK": signal.SIGUSR1.value}))

    def write_until_signal():
        with open_atomic_output(tmp_path / "a"):
            assert callable(signal.getsignal(signal.SIGUSR1))
            signal.raise_signal(signal.SIGUSR1)

    with pytest.raises(SystemExit):
        write_until_signal()
    assert os.listdir(tmp_path) == []
