"""Durability of answers, and merges with other commands that write the model file."""

import threading

import pytest
from web_browser import wait_until

import bmmm
from bmmm.universal.annotation.journal import Journal
from bmmm.web.learner import Learner


@pytest.fixture
def resume_learning(monkeypatch):
    """Block the learner until the returned function is called."""
    event = threading.Event()
    update_model = Learner._update_model

    def update_after_event(learner):
        if event.wait(60):
            update_model(learner)

    monkeypatch.setattr(Learner, "_update_model", update_after_event)
    yield event.set
    event.set()


def answer_word(workbench, word, *tags):
    workbench.answer_word("", workbench.corpus.word_ids[word], tags)


def test_answers_are_on_disk_before_retraining(
    start_workbench, model_path, resume_learning, edge_case_corpus
):
    workbench = start_workbench()
    workbench.add_tag("", "IDEO", "a sound")
    answer_word(workbench, "the", "IDEO")
    workbench.label_tokens("", [1], ["X"])
    answer_word(workbench, "in", "X")
    workbench.undo_action("")
    with open(Journal(model_path).path, "ab") as file:
        file.write(b'\n{"entries": [["truncated')
    answer_word(workbench, "a", "DET", "NUM")

    recovered_model = bmmm.load(model_path)
    assert recovered_model.answers == {"the": "IDEO", "a": ["DET", "NUM"]}
    assert recovered_model.tag(edge_case_corpus, names=True)[0][1] == "X"

    resume_learning()
    workbench.close()
    assert bmmm.load(model_path).answers == recovered_model.answers
    assert ("IDEO", "a sound") in start_workbench().get_state()["tagDescriptions"]


def test_answers_survive_slow_teach_that_ends_after_workbench(workbench, model_path):
    taught_model = bmmm.load(model_path).teach({"a": "NUM"})
    answer_word(workbench, "the", "DET")
    workbench.close()
    with pytest.warns(UserWarning, match="had answers"):
        taught_model.save(model_path)
    assert bmmm.load(model_path).answers == {"the": "DET", "a": "NUM"}


def test_older_save_is_merged_into_running_workbench(workbench, model_path, universal_model):
    answer_word(workbench, "the", "DET")
    workbench.wait_for_model()
    with pytest.warns(UserWarning, match="had answers"):
        universal_model.teach({"a": "NUM"}).save(model_path)
    wait_until(lambda: workbench.get_state()["nAnsweredWords"] == 2)
    answer_word(workbench, "near", "ADV")
    workbench.close()
    assert bmmm.load(model_path).answers == {"the": "DET", "a": "NUM", "near": "ADV"}


def test_withdrawal_of_unsaved_answer_holds(start_workbench, model_path, resume_learning, run_cli):
    workbench = start_workbench()
    answer_word(workbench, "the", "DET")
    answer_word(workbench, "in", "X")
    run_cli("teach", model_path, "--withdraw", "in", "-o", model_path)
    resume_learning()
    assert workbench.wait_for_model().answers == {"the": "DET"}
    workbench.close()
    assert bmmm.load(model_path).answers == {"the": "DET"}
    assert not Journal(model_path).path.exists()


def test_newer_fit_is_not_replaced(workbench, model_path, edge_case_corpus):
    sentences = [*edge_case_corpus, ["the", "newon", "balked", "."]]
    bmmm.fit(sentences, method="universal").save(model_path)
    answer_word(workbench, "the", "DET")
    workbench.close()
    model = bmmm.load(model_path)
    assert "newon" in model.words
    assert model.answers == {"the": "DET"}


@pytest.mark.filterwarnings("ignore:m.bmmm could not be updated")
def test_journal_is_kept_when_model_cannot_be_saved(start_workbench, model_path, monkeypatch):
    def raise_disk_full(*_, **__):
        raise OSError("No space left on device")

    workbench = start_workbench()
    monkeypatch.setattr("bmmm.web.learner.save_model", raise_disk_full)
    answer_word(workbench, "the", "DET")
    assert workbench.wait_for_model().answers == {"the": "DET"}
    message = workbench.get_state()["errorMessage"]
    assert "No space left" in message
    assert "m.bmmm.answers" in message
    assert start_workbench().wait_for_model().answers == {"the": "DET"}
