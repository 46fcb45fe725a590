"""The annotation log, without a model."""

import json
import pickle

import pytest

from bmmm import InputError, Notice
from bmmm.text.upos import UPOS
from bmmm.universal.annotation.answers import AnswerRecord, TokenTarget
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.annotation.sentence_matching import align_revision
from bmmm.universal.annotation.update_rules import merge_rerun

SENTENCE = ("mtu", "na", "mbwa", "walikuja", "jana", ".")
EDITED_SENTENCE = ("mtu", "na", "mbwa", "walikuja", "leo", ".")
TOKEN = TokenTarget("7", SENTENCE, 1)


def apply_answers(log, origin="Python", exported=None, is_file=False, **tags_by_word):
    records = [
        AnswerRecord(
            TOKEN if word == "token" else word,
            tags.split(),
            exported_tags=exported,
            is_unedited=tags.split() == exported,
        )
        for word, tags in tags_by_word.items()
    ]
    return log.record_answers(records, origin, is_file=is_file or exported is not None)


@pytest.fixture
def base():
    return apply_answers(AnnotationLog(), na="CCONJ", ya="ADP")


def test_history_has_every_answer_and_withdrawal_with_its_origin(base):
    log = apply_answers(apply_answers(base, "list.tsv", na="ADP"), "workbench", na="")
    history = [(entry.tags, entry.origin) for entry in log.get_history("na")]
    assert history == [(("CCONJ",), "Python"), (("ADP",), "list.tsv"), ((), "workbench")]
    assert log.answers == {"ya": "ADP"}


def test_repeated_answer_adds_no_entry(base):
    assert apply_answers(base, "other", na="cconj", unknown="") is base


def test_copies_are_equal_and_keep_entries_oldest_first(base):
    log = apply_answers(apply_answers(base, token="ADP").add_tag("IDEO", "ideophone"), na="IDEO")
    restored = AnnotationLog.from_state(json.loads(json.dumps(log.to_state())))
    for copy in (restored, pickle.loads(pickle.dumps(log))):
        assert copy == log
        assert copy.tag_set == log.tag_set
        assert [entry.target for entry in copy.entries.values()][2:] == [TOKEN, "na"]


def test_independent_answers_conflict_until_the_word_is_answered_again(base):
    merged = apply_answers(base, "ann", na="ADP").merge(apply_answers(base, "bob", na="PART"))
    assert list(map(str, merged.conflicts)) == ["na: ADP (ann) or PART (bob)"]
    assert merged.answers["na"] == ["ADP", "PART"]
    resolved = apply_answers(merged, na="PART").merge(merged)
    assert resolved.conflicts == []
    assert resolved.answers["na"] == "PART"


def test_withdrawal_removes_only_what_its_author_saw(base):
    merged = apply_answers(base, "ann", na="", ya="").merge(apply_answers(base, "bob", na="PART"))
    assert merged.answers == {"na": "PART"}


def test_rename_applies_to_a_colleagues_later_answers(base):
    renamed = base.add_tag("ADP", "a preposition").rename_tags({"ADP": "prep"})
    merged = renamed.merge(apply_answers(base.add_tag("IDEO"), kwa="ADP"))
    assert merged.answers == {"kwa": "prep", "na": "CCONJ", "ya": "prep"}
    assert set(merged.tag_set.names) == {*UPOS, "prep", "IDEO"} - {"ADP"}
    assert merged.tag_set.descriptions == {"prep": "a preposition"}


def test_rename_to_an_existing_tag_merges_both(base):
    log = base.rename_tags({"CCONJ": "ADP"})
    assert log.answers == {"na": "ADP", "ya": "ADP"}
    assert len(log.tag_set.names) == len(UPOS) - 1


def test_removed_tag_returns_if_a_colleague_used_it(base):
    removed = base.remove_tag("ADP")
    assert removed.merge(base).answers.aside == {"ya": "ADP"}
    assert removed.merge(apply_answers(base, kwa="ADP")).answers.keys() == {"na", "ya", "kwa"}


def test_unknown_tag_cannot_be_renamed_or_removed(base):
    with pytest.raises(InputError, match="there is no tag 'n'"):
        base.rename_tags({"n": "noun"})
    with pytest.raises(InputError, match="there is no tag 'n'"):
        base.remove_tag("n")


def test_unedited_export_restores_neither_a_changed_nor_a_withdrawn_answer(base):
    log = apply_answers(base, na="ADP", ya="").rename_tags({"CCONJ": "conn"})
    assert apply_answers(log, "sheet", ["CCONJ"], na="CCONJ") is log
    assert apply_answers(log, "sheet", ["ADP"], ya="ADP") is log


def test_unedited_export_of_another_model_is_learnt_or_conflicts(base):
    log = apply_answers(base, "sheet", ["PART"], na="PART", si="PART")
    assert log.answers["si"] == "PART"
    assert [conflict.word for conflict in log.conflicts] == ["na"]


def test_edit_replaces_what_was_exported_and_conflicts_with_a_later_answer(base):
    assert apply_answers(base, "sheet", ["CCONJ"], na="PART").answers["na"] == "PART"
    later = apply_answers(base, na="ADP")
    assert apply_answers(later, "sheet", ["CCONJ"], na="PART").answers["na"] == ["ADP", "PART"]


def test_sheet_that_is_taught_again_changes_only_its_new_edits(base):
    taught = apply_answers(base, "sheet", ["CCONJ"], na="PART")
    assert apply_answers(taught, "sheet", ["CCONJ"], na="X").answers["na"] == "X"
    corrected = apply_answers(taught, na="ADP")
    with pytest.warns(Notice, match="learnt and then reverted"):
        assert apply_answers(corrected, "sheet", ["CCONJ"], na="PART") is corrected


@pytest.mark.parametrize("sentence_id", ["7", "8"], ids=["same id", "moved"])
def test_later_export_of_a_text_does_not_undo_a_correction(sentence_id):
    log = apply_answers(AnnotationLog(), "may.flextext", is_file=True, token="CCONJ")
    log = apply_answers(log, "workbench", token="ADP")
    token = TOKEN._replace(sentence_id=sentence_id)
    for tag, expected in (("CCONJ", "ADP"), ("PART", "PART")):
        records = [AnswerRecord(token, [tag])]
        retaught = log.record_answers(records, "june.flextext", is_file=True)
        assert retaught.get_tags(token) == (expected,)


def test_earlier_version_of_a_text_is_recognized_under_another_name():
    log = apply_answers(AnnotationLog(), "may.flextext", is_file=True, token="CCONJ")
    log = apply_answers(log, "june.flextext", is_file=True, token="ADP")
    with pytest.warns(Notice, match="learnt and then reverted"):
        assert apply_answers(log, "old.flextext", is_file=True, token="CCONJ") is log
    assert apply_answers(log, "june.flextext", is_file=True, token="CCONJ").answers.tags == {
        "CCONJ"
    }


def test_label_is_found_and_withdrawn_after_an_edit_of_its_sentence():
    log = apply_answers(AnnotationLog(), token="ADP")
    edited = TokenTarget("7", EDITED_SENTENCE, 1)
    assert log.get_tags(edited) == ("ADP",)
    assert log.get_tags(edited._replace(sentence_id="8")) == ()
    assert not log.record_answers([AnswerRecord(edited, [])], "Python").answers


def test_copies_of_a_sentence_keep_their_own_labels():
    copy = TOKEN._replace(sentence_id="90")
    log = apply_answers(AnnotationLog(), token="ADP")
    assert log.get_tags(copy) == ("ADP",)
    log = log.record_answers([AnswerRecord(copy, ["CCONJ"])], "Python")
    assert [log.get_tags(TOKEN), log.get_tags(copy)] == [("ADP",), ("CCONJ",)]


@pytest.mark.parametrize(
    ("new_text", "expected_position"),
    [
        ("mtu na mbwa walikuja leo .", 1),
        ("basi mtu na mbwa walikuja jana .", 2),
        ("mtu na mbwaa walikuja jana .", 1),
        ("mtu na paka walikuja jana .", None),
        ("mtu na mbwa ni rafiki wa kweli siku zote", None),
    ],
)
def test_token_is_aligned_only_between_its_neighbours(new_text, expected_position):
    assert align_revision(SENTENCE, tuple(new_text.split())).get(1) == expected_position


def test_new_fit_of_a_later_export_does_not_conflict_with_a_saved_correction():
    saved = apply_answers(AnnotationLog(), "may.flextext", is_file=True, token="CCONJ")
    saved = apply_answers(saved, "workbench", token="ADP")
    refitted = apply_answers(AnnotationLog(), "june.flextext", is_file=True, token="CCONJ")
    assert merge_rerun(refitted, saved, AnnotationLog()).get_tags(TOKEN) == ("ADP",)
