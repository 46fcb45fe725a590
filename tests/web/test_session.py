"""The workbench's actions and state, without HTTP."""

import csv
import io
import os
from itertools import chain

import pytest

import bmmm
from bmmm.web import project, view


def test_read_only_directory_rejects_answers(start_workbench, model_path, text_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != model_path.parent)
    with pytest.warns(UserWarning, match="copy it to a writable directory"):
        workbench = start_workbench()
    with pytest.raises(bmmm.InputError, match="read-only"):
        workbench.answer_word("", 0, ["X"])
    assert set(model_path.parent.iterdir()) == {model_path, text_path}


def test_corpus_over_token_limit_is_rejected(start_workbench, monkeypatch):
    monkeypatch.setattr(project, "MAX_CORPUS_TOKENS", 100)
    with pytest.raises(bmmm.InputError, match="serve a subset"):
        start_workbench()


def test_word_answer_applies_to_every_form_and_undo_restores_previous_answers(
    start_workbench, model_path, universal_model, write_file, monkeypatch
):
    text = [["The", "balkon", "balked", "."], ["the", "bampon", "balked", "the", "balkon", "."]]
    previous_model = universal_model.teach({"The": "X"}, [(text[1], ["SYM", *"_____"])])
    previous_model.save(model_path)
    monkeypatch.setattr(view, "MAX_QUESTION_PROBABILITY", 1)
    workbench = start_workbench(write_file("two.txt", "\n".join(map(" ".join, text))))
    corpus = workbench.corpus
    workbench.answer_word("tab1", corpus.word_ids["The"], ["NUM"])
    workbench.skip_word("tab2", corpus.word_ids["."])

    tags = workbench.wait_for_model().tag(text, names=True)
    assert [tags[0][0], tags[1][0], tags[1][3]] == ["NUM", "SYM", "NUM"]
    questions = workbench.get_state()["questions"]
    question_words = {corpus.words[question["wordId"]] for question in questions}
    assert question_words == {"balkon", "balked", "bampon"}

    workbench.undo_action("tab1")
    assert (
        workbench.wait_for_model().answers.to_target_dict()
        == previous_model.answers.to_target_dict()
    )


def test_undo_keeps_later_answer(workbench):
    workbench.answer_word("tab1", 0, ["X"])
    workbench.answer_word("tab2", 0, ["SYM"])
    with pytest.raises(bmmm.InputError, match="changed since"):
        workbench.undo_action("tab1")
    assert workbench.wait_for_model().answers == {workbench.corpus.words[0]: "SYM"}


def test_undo_removes_tag_only_when_unused(workbench):
    workbench.add_tag("tab1", "IDEO", "")
    workbench.answer_word("tab2", 0, ["IDEO"])
    with pytest.raises(bmmm.InputError, match="in use"):
        workbench.undo_action("tab1")
    workbench.undo_action("tab2")
    workbench.undo_action("tab1")
    assert "IDEO" not in workbench.wait_for_model().names


def test_restore_skipped_questions_returns_them_to_questions(workbench):
    word_id = workbench.get_state()["questions"][0]["wordId"]
    workbench.skip_word("", word_id)
    workbench.wait_for_model()
    assert workbench.get_state()["questions"][0]["wordId"] != word_id
    workbench.restore_skipped_questions("")
    workbench.wait_for_model()
    assert workbench.get_state()["questions"][0]["wordId"] == word_id


def test_tag_changes_match_difference_between_models(workbench, universal_model, edge_case_corpus):
    workbench.answer_word("", workbench.corpus.word_ids["balkon"], ["INTJ"])
    old_tags = chain(*universal_model.tag(edge_case_corpus, names=True))
    new_tags = chain(*workbench.wait_for_model().tag(edge_case_corpus, names=True))
    tokens = zip(chain(*edge_case_corpus), old_tags, new_tags, strict=True)
    expected = [(word, old_tag, new_tag) for word, old_tag, new_tag in tokens if old_tag != new_tag]
    assert expected

    tag_changes = workbench.get_state()["tagChanges"]
    assert tag_changes["nTokens"] == len(expected)
    assert tag_changes["nWords"] == len({word for word, _, _ in expected}) - 1
    for word_id, old_tag, new_tag in tag_changes["topWords"]:
        assert (edge_case_corpus.words[word_id], old_tag, new_tag) in expected


def find_tokens(corpus, word):
    return (corpus.ids == corpus.word_ids[word]).nonzero()[0].tolist()


def test_token_labels_stay_when_word_is_answered(workbench):
    corpus = workbench.corpus
    first, second, third, *_ = find_tokens(corpus, "near")
    workbench.label_tokens("", [first], ["ADV"])
    workbench.label_tokens("", [second], ["ADJ"])
    workbench.answer_word("", corpus.word_ids["near"], ["SCONJ"])
    tags = list(chain(*workbench.wait_for_model().tag(corpus, names=True)))
    assert [tags[first], tags[second], tags[third]] == ["ADV", "ADJ", "SCONJ"]


def test_different_answers_from_two_tabs_conflict_and_are_asked_first(workbench):
    word_id = workbench.corpus.word_ids["near"]
    assert not workbench.answer_word("tab1", word_id, ["ADV"], seen_tags=[])["isConflict"]
    assert not workbench.answer_word("tab2", word_id, ["ADV"], seen_tags=[])["isConflict"]
    assert workbench.answer_word("tab3", word_id, ["ADP"], seen_tags=[])["isConflict"]
    (conflict,) = workbench.wait_for_model().conflicts
    assert conflict.alternatives == (("ADP",), ("ADV",))
    question = workbench.get_state()["questions"][0]
    assert question["wordId"] == word_id
    assert workbench.list_answers()[0]["alternatives"] == conflict.alternatives

    workbench.answer_word("tab1", word_id, ["ADV"], seen_tags=question["answerTags"])
    model = workbench.wait_for_model()
    assert not model.conflicts
    assert model.answers == {"near": "ADV"}


@pytest.mark.filterwarnings("ignore:conflicting answers")
def test_conflict_outside_the_training_text_is_asked_if_the_served_text_has_its_word(
    start_workbench, model_path, universal_model, write_file
):
    first, second = (universal_model.teach({"zuzu": tag, "qoqo": tag}) for tag in ("ADJ", "ADV"))
    first.teach(second).save(model_path)
    workbench = start_workbench(write_file("new.txt", "the zuzu balked .\nthe balkon balked .\n"))
    questions = workbench.get_state()["questions"]
    conflict_ids = [question["wordId"] for question in questions if question["alternatives"]]
    assert conflict_ids == [workbench.corpus.word_ids["zuzu"]]


def test_withdrawal_does_not_remove_unseen_answer(workbench):
    workbench.answer_word("tab1", 0, ["X"])
    workbench.answer_word("tab2", 0, ["SYM"])
    with pytest.raises(bmmm.InputError, match="changed since"):
        workbench.answer_word("tab1", 0, [], seen_tags=["X"])


def test_nearly_certain_words_are_not_asked(workbench, universal_model, monkeypatch):
    first, *_ = universal_model.questions(1)
    monkeypatch.setattr(view, "MAX_QUESTION_PROBABILITY", max(first.tags.values()) - 1e-4)
    workbench.view.update_questions(view.SkippedTargets())
    words = [workbench.corpus.words[item["wordId"]] for item in workbench.get_state()["questions"]]
    assert words
    assert first.word not in words


def test_fully_tagged_text_has_questions_until_its_tags_are_taught(start_workbench, toy_directory):
    workbench = start_workbench(toy_directory / "toy.tsv")
    assert workbench.get_state()["questions"]
    workbench.label_tokens("", range(workbench.corpus.n_tokens), ["X"])
    workbench.wait_for_model()
    assert not workbench.get_state()["questions"]


def test_answers_can_be_undone_after_restart(start_workbench):
    workbench = start_workbench()
    word_id = workbench.corpus.word_ids["near"]
    workbench.answer_word("", word_id, ["ADV"])
    workbench.answer_word("", word_id, ["ADP"])
    workbench.label_tokens("", [1, 2], ["X"])

    workbench = start_workbench()
    token_action, word_action = workbench.get_state()["recentActions"]
    assert token_action["nTokens"] == 2
    workbench.undo_action("", token_action["id"])
    assert workbench.undo_action("", word_action["id"])["question"]["answerTags"] == ("ADV",)
    assert workbench.wait_for_model().answers.to_target_dict() == {"near": ("ADV",)}


def test_review_lists_history_and_contradicted_labels(workbench):
    first, *others = find_tokens(workbench.corpus, "near")[:7]
    workbench.label_tokens("", others, ["ADP"])
    workbench.label_tokens("", [first], ["ADV"])
    workbench.label_tokens("", [first], ["VERB"])
    row, *other_rows = workbench.list_answers()
    assert row["tokenIndex"] == first
    assert [entry["tags"] for entry in row["history"]] == [("ADV",), ("VERB",)]
    assert row["contradiction"] == {"tag": "ADP", "count": 6}
    assert sorted(other["tokenIndex"] for other in other_rows) == others
    assert not any("contradiction" in other for other in other_rows)


def test_own_tags_are_renamed_merged_and_removed_after_restart(start_workbench):
    workbench = start_workbench()
    for name, word in [("IDEOO", "near"), ("sound word", "with"), ("LINK", "in")]:
        workbench.add_tag("", name, "")
        workbench.answer_word("", workbench.corpus.word_ids[word], [name])

    workbench = start_workbench()
    workbench.rename_tag("", "IDEOO", "IDEO", "an ideophone")
    workbench.rename_tag("", "sound word", "IDEO", "")
    workbench.remove_tag("", "LINK")
    assert workbench.wait_for_model().answers == {"near": "IDEO", "with": "IDEO"}
    assert workbench.get_state()["tagDescriptions"][17:] == [("IDEO", "an ideophone")]
    workbench.add_tag("", "LINK", "")
    assert workbench.wait_for_model().answers["in"] == "LINK"


def test_download_keeps_tags_of_file_unless_corrected(start_workbench, write_file):
    rows = [("the", "NUM"), ("balkon", "INTJ"), ("balked", "SYM"), (".", "_")]
    lines = [f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 for n, (word, tag) in enumerate(rows, 1)]
    workbench = start_workbench(write_file("gold.conllu", "\n".join(lines) + "\n\n"))
    workbench.answer_word("", workbench.corpus.word_ids["the"], ["DET"])
    workbench.label_tokens("", [1], ["NOUN"])
    path = write_file("download.conllu", workbench.export_file("gold-tagged.conllu"))
    expected = ["NUM", "NOUN", "SYM", "PUNCT"]
    assert bmmm.read_corpus(path).tags[0] == expected
    assert [workbench.view.tag_names[label] for label in workbench.view.labels] == expected


def test_word_list_has_words_of_served_text(start_workbench, write_file):
    workbench = start_workbench(write_file("other.txt", "the newon balked the balkon\n"))
    rows = csv.DictReader(io.StringIO(workbench.export_file("other-words.csv").decode("utf-8-sig")))
    counts = {row["word"]: int(row["count"]) for row in rows}
    assert counts == {"the": 2, "newon": 1, "balked": 1, "balkon": 1}


def test_raw_translation_is_tokenized_as_in_fit(start_workbench, model_path, write_file):
    text = write_file("raw.txt", "Ana, kula!\nJuma (ana) lala.\n" * 30)
    translation = write_file("raw-en.txt", "Ana, eat!\nJuma (he) sleeps.\n" * 30)
    with pytest.warns(UserWarning, match="too few"):
        bmmm.fit(text, method="universal", tokenize=True, translation=translation).save(model_path)
    workbench = start_workbench(text, translation)
    assert workbench.corpus[0] == ["Ana", ",", "kula", "!"]
    assert workbench.text_payload["translations"][:2] == ["Ana, eat!", "Juma (he) sleeps."]
