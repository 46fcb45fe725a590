"""The commands that read a model: name, tag, export, show, cut and evaluate."""

import json

import pytest

import bmmm


@pytest.fixture
def named_model_path(run_cli, toy_model, tmp_path):
    """Return a copy of the toy model whose determiners were named by number, then renamed."""
    path = tmp_path / "model"
    toy_model.save(path)
    run_cli("name", path, f"{toy_model.classes['the']}=ARTICLE")
    run_cli("name", path, "ARTICLE=DET")
    return path


def test_tag_writes_names_and_classifies_oov_words(run_cli, named_model_path, toy_model):
    output = run_cli("tag", named_model_path, "-", stdin=b"the zorpon")
    assert output == f"the\tDET\nzorpon\t{toy_model.classes['balkon']}\n\n"


def test_export_writes_class_names(run_cli, named_model_path):
    assert "the\tDET\n" in run_cli("export", named_model_path)


def test_show_lists_class_name_and_words(run_cli, named_model_path, toy_model):
    lines = run_cli("show", named_model_path).splitlines()
    (cells,) = [line.split() for line in lines if "DET" in line]
    assert cells[:2] == [str(toy_model.classes["the"]), "DET"]
    assert set(cells[4:]) == {"the", "a", "this"}


def test_show_word_lists_similar_words(run_cli, toy_directory):
    output = run_cli("show", toy_directory / "toy.bmmm", "balked")
    similar_words = output.partition("most like it")[2].split()
    assert len(similar_words) == 10
    assert all(word.endswith("ed") for word in similar_words)


def test_cut_saves_model_with_fewer_classes(run_cli, named_model_path, tmp_path):
    run_cli("cut", named_model_path, "-k", 3, "-o", "three")
    assert bmmm.load(tmp_path / "three").n_classes == 3


@pytest.mark.parametrize("table_format", [None, "tsv", "paths"])
def test_evaluate_matches_api_for_model_and_class_tables(
    run_cli, toy_corpus, toy_model, toy_directory, table_format
):
    source_path = toy_directory / "toy.bmmm"
    if table_format:
        run_cli("export", source_path, "--format", table_format, "-o", "table")
        source_path = "table"
    scores = json.loads(run_cli("evaluate", source_path, toy_directory / "toy.tsv", "--json"))
    expected = bmmm.evaluate(toy_model.tag(toy_corpus), toy_corpus.tags, words=toy_corpus)
    assert scores == pytest.approx(vars(expected))


def test_evaluate_maps_tags_and_excludes_punctuation(
    run_cli, toy_corpus, toy_directory, write_file
):
    write_file("mapping", "".join(f"{tag}\t{tag[0]}\n" for tag in toy_corpus.tags.words))
    options = ["--json", "--mapping", "mapping", "--no-punctuation"]
    output = run_cli("evaluate", toy_directory / "toy.bmmm", toy_directory / "toy.tsv", *options)
    scores = json.loads(output)
    assert scores["n_tags"] == 4
    assert scores["n_tokens"] == toy_corpus.n_tokens - len(toy_corpus)


def test_evaluate_omits_accuracy_for_unnamed_classes(run_cli, toy_directory):
    output = run_cli("evaluate", toy_directory / "toy.bmmm", toy_directory / "toy.tsv")
    assert output.startswith("many_to_one")
    assert "accuracy" not in output


def test_evaluate_prints_accuracy_first_and_scores_by_tag(run_cli, named_model_path, toy_directory):
    output = run_cli("evaluate", named_model_path, toy_directory / "toy.tsv")
    assert output.startswith("accuracy")
    (cells,) = [line.split() for line in output.splitlines() if "DET" in line]
    assert cells[:4] == ["DET", "100.0%", "100.0%", "100.0%"]
