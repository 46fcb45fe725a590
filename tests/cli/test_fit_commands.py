"""The commands demo, fit, features and suggest."""

import gzip

import pytest
from scipy import sparse

import bmmm
from bmmm.features import Context, Word


def test_demo_groups_articles_in_one_class(run_cli):
    class_rows = [line for line in run_cli("demo", "-k", 16).splitlines() if "%" in line[:14]]
    assert len(class_rows) == 16
    assert any({"the", "a"} <= set(row.split()[3:]) for row in class_rows)


def test_fit_from_compressed_stdin_matches_api(run_cli_process, toy_model, toy_directory, tmp_path):
    compressed_text = gzip.compress((toy_directory / "toy.txt").read_bytes())
    run_cli_process("fit", "-", "-k", 6, "-o", "model", stdin=compressed_text)
    assert bmmm.load(tmp_path / "model").classes == toy_model.classes


def test_fit_forwards_every_option(run_cli, toy_corpus, toy_directory, write_file, tmp_path):
    sentence_blocks = ["".join(f"X\t{word}\n" for word in sentence) for sentence in toy_corpus]
    write_file("rows", "\n".join(sentence_blocks))
    write_file("pins", "the\tDÉT\n".encode("latin-1"))
    write_file("segments", "1 balk/STM + on/SUF\n")
    write_file("links", "0-0\n" * len(toy_corpus))
    write_file("translation", (toy_directory / "toy.txt").read_text().upper())
    options = """-k 7 --method paper --features context,word --window 2 --context-words 5
        --segmentation segments --translation translation --links links --seed 4 --sweeps 3
        --chains 2 --min-count 2 --init frequent --pin pins --checkpoint checkpoint --jobs 1
        --format columns --encoding latin-1 --word-column 2 --tag-column 1 -o model"""
    run_cli("fit", "rows", *options.split())

    model = bmmm.load(tmp_path / "model")
    spec = model.spec
    assert (spec.n_classes, spec.method, spec.seed, spec.init) == (7, "paper", 4, "frequent")
    assert spec.options == {"sweeps": 3, "chains": 2, "min_count": 2}
    assert spec.features[:2] == (Context(window=2, n_words=5), Word())
    assert spec.features[2].labelled == {"balkon": "on"}
    assert (spec.reading.format, spec.reading.encoding) == ("columns", "latin-1")
    assert (spec.reading.word_column, spec.reading.tag_column) == (2, 1)
    assert model.words == toy_corpus.words
    assert model.settings["linked"] == [len(toy_corpus) / toy_corpus.n_tokens]
    assert model.tag([["the", "new"]], names=True)[0][0] == "DÉT"
    assert len(model.trace["log_joint"]) == 3
    assert model.to_state()["parameters"]["is_fixed"].sum() == 1
    assert (tmp_path / "checkpoint").exists()
    assert (tmp_path / "checkpoint.1").exists()


@pytest.fixture
def latin1_path(write_file):
    return write_file("a.txt", "Un café, deux cafés.\n".encode("latin-1"))


def test_fit_reports_line_of_decoding_error(run_cli, latin1_path):
    run_cli("fit", latin1_path, "-o", "model", expected_error="a.txt, line 1")


def test_fit_suggests_tokenize_for_raw_text(run_cli, latin1_path):
    run_cli("fit", latin1_path, "-o", "model", "--encoding", "latin-1", expected_error="--tokenize")


def test_fit_and_tag_decode_and_tokenize(run_cli, latin1_path):
    options = ["--encoding", "latin-1", "--tokenize"]
    run_cli("fit", latin1_path, "-o", "model", *options)
    output = run_cli("tag", "model", latin1_path, *options)
    assert output.split()[::2] == ["Un", "café", ",", "deux", "cafés", "."]


def test_features_like_uses_reference_columns(
    run_cli, toy_corpus, toy_directory, write_file, tmp_path
):
    write_file("new.txt", "the zorpon\n")
    run_cli("features", "new.txt", "--like", toy_directory / "toy.txt", "-o", "features.npz")
    expected = bmmm.features.extract(toy_corpus).transform([["the", "zorpon"]]).matrix
    assert (sparse.load_npz(tmp_path / "features.npz") != expected).nnz == 0


def test_suggest_prints_curve(run_cli, toy_corpus, toy_directory):
    output = run_cli("suggest", toy_directory / "toy.txt")
    assert output.startswith("Suggested")
    assert output == f"{bmmm.suggest_classes(toy_corpus)}\n"
