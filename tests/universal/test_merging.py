"""Merging models, and the answers that `init`, `pinned` and `spec` give to a fit."""

import csv

import pytest

import bmmm
from bmmm.io.spreadsheets import read_table
from bmmm.io.tag_status import TOKEN_LABEL
from bmmm.text.upos import UPOS
from bmmm.universal.annotation.answers import TokenTarget


@pytest.fixture(scope="module")
def colleagues(toy_universal_model, toy_corpus):
    """Return two copies of a model that were taught separately."""
    base = toy_universal_model.teach({"the": "DET"})
    first = base.teach({"near": "ADP", "boom": "IDEO"}, toy_corpus[:2], tags=[*UPOS, "IDEO"])
    second = base.teach({"near": "ADV", "the": "CLF"}, toy_corpus[2:5], tags=[*UPOS, "CLF"])
    return first, second


def test_teach_command_merges_models_in_either_order(colleagues, toy_corpus, run_cli, tmp_path):
    for model, name in zip(colleagues, ("a.bmmm", "b.bmmm"), strict=True):
        model.save(tmp_path / name)
    run_cli("teach", "a.bmmm", "b.bmmm", "-o", "ab.bmmm")
    assert "near: ADP (Python) or ADV (Python)" in run_cli.stderr
    run_cli("teach", "b.bmmm", "a.bmmm", "a.bmmm", "b.bmmm", "-o", "ba.bmmm")
    merged, reversed_merged = (bmmm.load(tmp_path / name) for name in ("ab.bmmm", "ba.bmmm"))
    assert merged.answers == {"boom": "IDEO", "near": ["ADP", "ADV"], "the": "CLF"}
    assert merged.answers.n_tokens == toy_corpus[:5].n_tokens
    assert merged.log.to_state() == reversed_merged.log.to_state()
    assert merged.tag(toy_corpus, names=True) == reversed_merged.tag(toy_corpus, names=True)


def test_conflict_is_asked_first_until_it_is_answered(colleagues):
    merged = colleagues[0].teach(colleagues[1])
    first_question, second_question = merged.questions(2)
    assert first_question.word == "near"
    assert first_question.alternatives == (("ADP",), ("ADV",))
    assert second_question.alternatives == ()
    assert merged.questions(1, skip=["near"])[0].word == second_question.word
    assert merged.teach({"near": "ADV"}, *colleagues).answers["near"] == "ADV"


def edit_tags(path, tags_by_word):
    with open(path, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        row[header.index("tag")] = tags_by_word.get(row[0], row[header.index("tag")])
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def test_conflict_outside_the_training_text_is_asked_and_resolved(toy_universal_model, tmp_path):
    first = toy_universal_model.teach({"zuzu": "NOUN", "near": "ADP"})
    merged = first.teach(toy_universal_model.teach({"zuzu": "VERB", "near": "ADV"}))
    questions = merged.questions(3, [["the", "zuzu", "."]])
    assert [question.word for question in questions[:2]] == ["near", "zuzu"]
    assert questions[1].alternatives == (("NOUN",), ("VERB",))
    assert list(map(str, questions[1].examples)) == ["the [zuzu] ."]
    assert merged.questions(2, skip=["zuzu"])[1].word == questions[2].word
    merged.ask(tmp_path / "questions.csv", 3)
    edit_tags(tmp_path / "questions.csv", {"zuzu": "NOUN"})
    resolved = merged.teach(tmp_path / "questions.csv")
    assert resolved.answers["zuzu"] == "NOUN"
    assert [conflict.word for conflict in resolved.conflicts] == ["near"]


@pytest.mark.parametrize("answer", ["ADV", "ADP, ADV"])
@pytest.mark.parametrize("has_id", [True, False])
def test_token_conflict_is_asked_first_and_resolved(
    toy_universal_model, toy_corpus, tmp_path, has_id, answer
):
    token = TokenTarget.from_corpus(toy_corpus, 50)
    other_token = token if has_id else token._replace(sentence_id="")
    first = toy_universal_model.teach({token: "ADP", "near": "ADP"})
    merged = first.teach(toy_universal_model.teach({other_token: "ADV", "near": "ADV"}))
    questions = merged.questions(3, toy_corpus)
    assert [question.target for question in questions[:2]] == ["near", token]
    assert questions[1].alternatives == (("ADP",), ("ADV",))
    (example,) = questions[1].examples
    assert toy_corpus.offsets[example.sentence] + example.position == 50
    assert str(merged.questions(2)[1].examples[0]) == str(example)
    assert merged.questions(2, skip=[token.word])[1].token is None

    path = tmp_path / "questions.csv"
    merged.ask(path, 3)
    (cell,) = (row.cells[0] for row in read_table(path) if "only here" in row.cells[0])
    edit_tags(path, {cell: answer, "near": answer})
    for resolved in (merged.teach(path), merged.teach({token: answer.split(", "), "near": "ADV"})):
        assert resolved.conflicts == []
        assert resolved.answers.tokens == {token: tuple(answer.split(", "))}
        assert list(resolved.answers) == ["near"]
    with pytest.raises(bmmm.InputError, match="row 3: the model has no label for the token"):
        toy_universal_model.teach(path)


@pytest.mark.parametrize("new_name", ["words.csv", "renamed.csv"])
@pytest.mark.parametrize("is_redundant", [False, True])
@pytest.mark.parametrize("exported_tag", ["DET", None])
def test_stale_sheet_does_not_reapply_a_reverted_edit(
    toy_universal_model, tmp_path, exported_tag, is_redundant, new_name
):
    path = tmp_path / "words.csv"
    model = toy_universal_model.teach({"the": exported_tag})
    model.export(path)
    edit_tags(path, {"the": "SYM"})
    model = model.teach({"the": "SYM"} if is_redundant else {}, path).teach({"the": exported_tag})
    path = path.rename(tmp_path / new_name)
    edit_tags(path, {"near": "SYM"})
    with pytest.warns(bmmm.Notice, match="learnt and then reverted.*: the$"):
        model = model.teach(path)
    assert model.answers.get("the") == exported_tag
    assert model.answers["near"] == "SYM"

    path.unlink()
    model.export(path)
    edit_tags(path, {"the": "SYM"})
    assert model.teach(path).answers["the"] == "SYM"


def test_edit_replaces_its_exported_tag_after_a_rename(toy_universal_model, tmp_path):
    path = tmp_path / "words.csv"
    model = toy_universal_model.teach({"the": "X"})
    model.export(path)
    model.names = {"X": "other"}
    model = model.teach({"the": "NUM"}).teach({"the": "other"})
    edit_tags(path, {"the": "AUX"})
    assert model.teach(path).answers["the"] == "AUX"


def test_cell_that_is_changed_back_is_learnt(toy_universal_model, tmp_path):
    path = tmp_path / "words.csv"
    model = toy_universal_model
    model.export(path)
    for tag in ("SYM", "X", "SYM"):
        edit_tags(path, {"the": tag})
        model = model.teach(path)
        assert model.answers == {"the": tag}


def test_two_copies_of_a_sheet_conflict(toy_universal_model, tmp_path):
    paths = [tmp_path / "ann.csv", tmp_path / "bob.csv"]
    for path, tag in zip(paths, ("SYM", "X"), strict=True):
        toy_universal_model.export(path)
        edit_tags(path, {"the": tag})
    assert [conflict.word for conflict in toy_universal_model.teach(*paths).conflicts] == ["the"]


@pytest.mark.parametrize("cell", ["SYM", ""])
def test_edit_of_a_row_reaches_the_answer_of_its_other_form(toy_corpus, tmp_path, cell):
    corpus = bmmm.Corpus([*toy_corpus[:40], ["The", "balkon", "balked", "."]])
    model = bmmm.fit(corpus, method="universal").teach({"The": "X"})
    model.export(tmp_path / "words.csv")
    edit_tags(tmp_path / "words.csv", {"the": cell})
    assert model.teach(tmp_path / "words.csv").answers.tags == {cell} - {""}
    assert model.teach({"the": None}).answers == {}


def test_model_of_another_method_cannot_be_merged(toy_universal_model, toy_directory):
    with pytest.raises(bmmm.InputError, match="is a bootstrap model, which has no answers"):
        toy_universal_model.teach(toy_directory / "toy.bmmm")


def test_inactive_answers_travel_and_can_be_withdrawn(colleagues, toy_universal_model):
    model = toy_universal_model.teach(colleagues[0].teach(tags=UPOS).answers)
    assert model.answers.aside == {"boom": "IDEO"}
    assert model.teach(tags=[*UPOS, "IDEO"]).answers["boom"] == "IDEO"
    assert "boom" not in model.teach({"boom": None}).teach(tags=[*UPOS, "IDEO"]).answers


def test_answer_that_is_withdrawn_with_its_tag_is_not_set_aside(colleagues):
    assert colleagues[0].teach({"boom": None}, tags=UPOS).answers.aside is None


def test_spec_supplies_pins_answers_and_own_tags(toy_corpus, tmp_path):
    model = bmmm.fit(toy_corpus, method="universal", pinned={"the": "X"})
    model = model.teach({"in": "prep"}, tags=["X", "prep", "n"])
    model.names = {"X": "other"}
    model.save(tmp_path / "m.bmmm")
    for spec in (model.spec, bmmm.load(tmp_path / "m.bmmm").spec):
        refitted = bmmm.fit(toy_corpus[:200], spec=spec)
        assert refitted.names == ["other", "prep", "n"]
        assert refitted.answers == {"the": "other", "in": "prep"}


def test_init_keeps_glosses_and_explanations(toy_universal_model, toy_corpus):
    model = toy_universal_model.apply_log(toy_universal_model.log.add_tag("IDEO", "an ideophone"))
    model.glosses = {"balkon": ["dog"]}
    refitted = bmmm.fit(toy_corpus[:200], init=model)
    assert refitted.glosses == {"balkon": ["dog"]}
    assert refitted.settings["explanations"] == {"IDEO": "an ideophone"}


@pytest.mark.parametrize("option", ["--init", "--pin"])
def test_fit_reads_a_list_as_teach_does(
    toy_universal_model, toy_directory, write_file, run_cli, tmp_path, option
):
    toy_universal_model.teach({"the": "X"}).export(tmp_path / "untouched.csv")
    write_file("several.tsv", "near\tADP, PART\n")
    for name, expected in (
        ("untouched.csv", {"the": "X"}),
        ("several.tsv", {"near": ["ADP", "PART"]}),
    ):
        model_path = tmp_path / f"{name}.bmmm"
        text_path = toy_directory / "toy.txt"
        run_cli("fit", text_path, "--method", "universal", option, name, "-o", model_path)
        assert bmmm.load(model_path).answers == expected


def test_label_survives_a_typo_fix_elsewhere_in_its_sentence(toy_universal_model):
    corpus = bmmm.Corpus([["the", "balkon", "balked", "near", "a", "bnadon", "."]])
    corpus.tags = bmmm.Corpus([["PRON", *["_"] * 6]])
    model = toy_universal_model.teach({"the": "DET"}, corpus)
    corrected = [["the", "balkon", "balked", "near", "a", "bandon", "."]]
    assert model.tag(corrected, names=True)[0][0] == "PRON"


def test_files_keep_working_after_their_tags_are_renamed(toy_corpus, toy_directory, tmp_path):
    text = bmmm.read_corpus(toy_directory / "toy.tsv")
    token = TokenTarget.from_corpus(text, 1)
    model = bmmm.fit(text[:200], method="universal", use_tags=True).teach({token: "X"})
    model.export(tmp_path / "words.csv")
    edit_tags(tmp_path / "words.csv", {"near": "noun"})
    model.names = {"NOUN": "n"}
    refitted = bmmm.fit(text, init=model, use_tags=True).teach(tmp_path / "words.csv")
    assert refitted.names == model.names
    assert refitted.answers.tokens[token] == ("X",)
    assert refitted.answers == {"near": "n"}
    assert set(refitted.find_answered_tokens(text)) == {TOKEN_LABEL}


@pytest.mark.parametrize("is_sheet", [True, False])
def test_copy_that_another_model_learnt_does_not_undo_a_withdrawal(
    toy_universal_model, write_file, tmp_path, is_sheet
):
    path = write_file("text.tsv", "the\tSYM\nbalkon\t_\n")
    if is_sheet:
        path = tmp_path / "words.csv"
        toy_universal_model.export(path)
        edit_tags(path, {"the": "SYM"})
    mine = toy_universal_model.teach(path)
    mine = mine.teach(dict.fromkeys(mine.answers.to_target_dict()))
    colleague = toy_universal_model.teach({"near": "ADV"}, path.rename(path.with_stem("copy")))
    assert mine.teach(colleague).answers.to_target_dict() == {"near": ("ADV",)}
