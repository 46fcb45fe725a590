"""Saving over a model file, and its journal: no answer is lost."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bmmm
from bmmm.universal.annotation.answers import AnswerRecord
from bmmm.universal.annotation.journal import Journal

RELEASED_DIRECTORY = Path(__file__).parents[1] / "released"
pytestmark = pytest.mark.filterwarnings("ignore::bmmm.Notice")


@pytest.fixture
def model_path(toy_universal_model, tmp_path):
    toy_universal_model.save(tmp_path / "m.bmmm")
    return tmp_path / "m.bmmm"


def append_to_journal(model_path, log, answers):
    """Acknowledge `answers` as a workbench does before it retrains, and return its new log."""
    records = [AnswerRecord(word, [tag]) for word, tag in answers.items()]
    new_log = log.record_answers(records, "workbench")
    Journal(model_path).append_entries(new_log.subtract(log))
    return new_log


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_two_teach_commands_at_once_keep_all_answers(
    model_path, toy_universal_model, write_file, run_cli_process
):
    words = toy_universal_model.words
    for name, start in (("a.tsv", 0), ("b.tsv", 1)):
        write_file(name, "".join(f"{word}\tX\n" for word in words[start::2]))
    with ThreadPoolExecutor() as executor:
        commands = [("teach", "m.bmmm", name, "-o", "m.bmmm") for name in ("a.tsv", "b.tsv")]
        list(executor.map(lambda command: run_cli_process(*command), commands))
    assert bmmm.load(model_path).answers.keys() == set(words)


def test_concurrent_saves_keep_all_answers_and_leave_no_other_file(model_path):
    model = bmmm.load(model_path)
    words = model.words[:6]
    taught_models = [model.teach({word: "X"}) for word in words]
    with ThreadPoolExecutor(len(words)) as executor:
        list(executor.map(lambda taught: taught.save(model_path), taught_models))
    assert bmmm.load(model_path).answers.keys() == set(words)
    assert list_names(model_path.parent) == ["m.bmmm"]


@pytest.mark.parametrize("has_stopped", [True, False])
def test_slow_teach_keeps_the_answers_of_a_workbench(model_path, has_stopped):
    slow_model = bmmm.load(model_path)
    log = append_to_journal(model_path, slow_model.log, {"the": "X"})
    if has_stopped:
        slow_model.apply_log(log).save(model_path)
    slow_model.teach({"in": "ADP"}).save(model_path)
    assert list_names(model_path.parent) == ["m.bmmm"]
    assert bmmm.load(model_path).tag([["in", "the"]], names=True) == [["ADP", "X"]]


def test_saving_an_older_object_keeps_later_answers_and_withdrawals(toy_universal_model, tmp_path):
    path = tmp_path / "m.bmmm"
    older = toy_universal_model.teach({"the": "X", "a": "X"})
    older.save(path)
    bmmm.load(path).teach({"the": "DET", "a": None, "in": "ADP"}).save(path)
    with pytest.warns(bmmm.Notice, match="for 3 of its words or tokens: the saved model keeps"):
        older.save(path)
    assert bmmm.load(path).answers == {"the": "DET", "in": "ADP"}
    assert older.answers == {"the": "X", "a": "X"}


@pytest.mark.parametrize("other_name", ["toy_model", "english_model"])
def test_model_of_another_method_or_language_leaves_a_backup(model_path, other_name, request):
    taught = bmmm.load(model_path).teach({"balkon": "X"})
    taught.save(model_path)
    append_to_journal(model_path, taught.log, {"bandon": "X"})
    with pytest.warns(bmmm.Notice, match=r"kept as .*m\.backup-1\.bmmm"):
        request.getfixturevalue(other_name).save(model_path)
    assert not getattr(bmmm.load(model_path), "answers", None)
    assert bmmm.load(model_path.with_name("m.backup-1.bmmm")).answers.keys() == {"balkon", "bandon"}


def test_rerun_with_an_edited_list_replaces_its_own_answers_but_no_correction(
    model_path, write_file, run_cli, tmp_path
):
    command = ("teach", "m.bmmm", "list.tsv", "-o", "out.bmmm")
    write_file("list.tsv", "the\tX\nin\tX\n")
    run_cli(*command)
    bmmm.load(tmp_path / "out.bmmm").teach({"in": "ADP"}).save(tmp_path / "out.bmmm")
    write_file("list.tsv", "the\tDET\nin\tX\n")
    run_cli(*command)
    assert bmmm.load(tmp_path / "out.bmmm").answers == {"the": "DET", "in": "ADP"}


def test_answer_that_a_rerun_replaces_is_named_and_stays_in_the_log(
    toy_universal_model, model_path
):
    toy_universal_model.teach({"the": "X"}).save(model_path)
    with pytest.warns(bmmm.Notice, match=r"only in its log: the \(X\)"):
        toy_universal_model.teach({"the": "DET"}).save(model_path)
    model = bmmm.load(model_path)
    assert model.answers == {"the": "DET"}
    assert ("X",) in [entry.tags for entry in model.log.get_history("the")]


def test_rerun_can_return_to_the_answer_of_an_earlier_run(toy_universal_model, model_path):
    toy_universal_model.teach({"the": "X"}).save(model_path)
    for tag in ("DET", "X", "DET", "X"):
        with pytest.warns(bmmm.Notice, match="only in its log"):
            toy_universal_model.teach({"the": tag}).save(model_path)
        assert bmmm.load(model_path).answers == {"the": tag}
    bmmm.load(model_path).teach({"the": "PRON"}).save(model_path)
    with pytest.warns(bmmm.Notice, match="the saved model keeps them"):
        toy_universal_model.teach({"the": "DET"}).save(model_path)
    assert bmmm.load(model_path).answers == {"the": "PRON"}


def test_renaming_between_saves_leaves_only_the_last_name(model_path):
    model = bmmm.load(model_path).teach({"balkon": "NOUN"})
    for old_name, name in (("NOUN", "n"), ("n", "common noun")):
        model.names = {old_name: name}
        model.save(model_path)
    loaded = bmmm.load(model_path)
    assert loaded.names == model.names
    assert loaded.answers == {"balkon": "common noun"}


def test_fit_from_an_old_model_keeps_the_later_tags_in_its_output(
    toy_universal_model, toy_directory, run_cli, tmp_path
):
    old = toy_universal_model.teach({"the": "X"})
    old.save(tmp_path / "old.bmmm")
    old.teach({"the": "DET"}).save(tmp_path / "new.bmmm")
    run_cli("fit", toy_directory / "toy.txt", "--init", "old.bmmm", "-o", "new.bmmm")
    assert bmmm.load(tmp_path / "new.bmmm").answers == {"the": "DET"}


def test_withdrawal_of_an_unsaved_answer_outlasts_the_workbench(model_path, run_cli):
    workbench_model = bmmm.load(model_path)
    log = append_to_journal(model_path, workbench_model.log, {"the": "X", "a": "X"})
    run_cli("teach", "m.bmmm", "--withdraw", "the", "-o", "m.bmmm")
    workbench_model.apply_log(log).save(model_path)
    assert bmmm.load(model_path).answers == {"a": "X"}


def test_load_skips_a_truncated_record_and_saves_the_others(model_path):
    journal = Journal(model_path)
    log = append_to_journal(model_path, bmmm.load(model_path).log, {"the": "X"})
    with open(journal.path, "ab") as file:
        file.write(b'\n{"entries": [["0')
    append_to_journal(model_path, log, {"a": "X"})
    assert bmmm.load(model_path).answers.keys() == {"the", "a"}
    assert list_names(model_path.parent) == ["m.bmmm"]
    assert bmmm.load(model_path).answers.keys() == {"the", "a"}


def test_version_2_journal_is_recovered_without_the_web_package(tmp_path):
    path = shutil.copy(RELEASED_DIRECTORY / "2-universal-own-tags.zip", tmp_path / "m.bmmm")
    actions = [
        [[["tag", "ideo"], None, "an ideophone"]],
        [[["word", "bai"], None, ["ideo"]], [["word", "ta"], ["det"], None]],
        [[["token", ["Yu", "riman"], 1], None, ["n"]]],
        [[["word", "long"], None, ["v"]]],  # The model has a later answer.
    ]
    Journal(path).path.write_text("".join(f"\n{json.dumps(action)}" for action in actions))
    script = "import bmmm, sys; bmmm.load(sys.argv[1]); assert 'bmmm.web' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert list_names(tmp_path) == ["m.bmmm"]
    model = bmmm.load(path)
    assert model.answers == {"bai": "ideo", "long": ["conn", "prep"]}
    assert model.answers.sentences["Yu", "riman"] == ((), ("n",))
    assert model.tag_set.descriptions == {"conn": "joins clauses", "ideo": "an ideophone"}


@pytest.mark.parametrize("name", ["", "-own-tags", "-sentences", "-untaught"])
def test_copies_of_a_version_2_model_can_be_taught_and_merged(name, tmp_path):
    path = RELEASED_DIRECTORY / f"2-universal{name}.zip"
    first = bmmm.load(path)
    second = bmmm.load(path)
    changes = {**dict.fromkeys(first.answers, first.names[0]), "new": first.names[1]}
    first.teach(changes).save(tmp_path / "first.bmmm")
    merged = second.teach(tmp_path / "first.bmmm")
    assert merged.answers == changes
    assert merged.answers.sentences == second.answers.sentences


@pytest.mark.parametrize("error_type", [TypeError, AttributeError])
def test_bug_in_the_loader_is_not_reported_as_corruption(model_path, monkeypatch, error_type):
    def raise_error(*_):
        raise error_type("a bug")

    monkeypatch.setattr("bmmm.models.spec.Spec.from_state", raise_error)
    for path in (model_path, RELEASED_DIRECTORY / "2-universal.zip"):
        with pytest.raises(error_type, match="a bug"):
            bmmm.load(path)
