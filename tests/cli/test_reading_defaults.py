"""Every command reads a corpus as `fit` does, by default from the fitted tier or column."""

import json
import shutil

import pytest

import bmmm

COMMANDS = [("tag", "a.tsv"), ("export", "a.csv"), ("ask", "a.csv"), ("report", "a.html")]


def render_table(sentences):
    rows = [f"{' '.join(words).upper()}\t{' '.join(words)}\n" for words in sentences]
    return "text\tmanx\n" + "".join(rows)


def render_toolbox(sentences):
    return "".join(
        f"\\ref {number}\n\\tx {' '.join(words).upper()}\n\\ltr {' '.join(words)}\n\n"
        for number, words in enumerate(sentences, 1)
    )


@pytest.fixture(
    scope="module",
    params=[(render_table, "text_column", "manx"), (render_toolbox, "tier", "ltr")],
    ids=["column", "tier"],
)
def fitted_directory(request, toy_corpus, tmp_path_factory):
    """Return a directory with a text whose default part is upper case, and a model of another."""
    render_text, option, value = request.param
    directory = tmp_path_factory.mktemp("fitted")
    (directory / "text.txt").write_text(render_text(toy_corpus[:200]))
    bmmm.fit(directory / "text.txt", method="universal", **{option: value}).save(directory / "m")
    return directory


@pytest.mark.parametrize(("command", "name"), COMMANDS)
def test_command_reads_the_fitted_part(run_cli, fitted_directory, toy_corpus, command, name):
    run_cli(command, fitted_directory / "m", fitted_directory / "text.txt", "-o", name)
    assert " ".join(toy_corpus[0][:3]) in run_cli.stderr


@pytest.mark.parametrize(("command", "name"), COMMANDS)
def test_option_overrides_the_fitted_part(run_cli, fitted_directory, toy_corpus, command, name):
    has_tier = bmmm.load(fitted_directory / "m").reading.tier
    options = ("--tier", "tx") if has_tier else ("--text-column", "text")
    run_cli(command, fitted_directory / "m", fitted_directory / "text.txt", "-o", name, *options)
    assert " ".join(toy_corpus[0][:3]).upper() in run_cli.stderr


@pytest.mark.parametrize(
    "content",
    ["a b c\n", "id\ttext\n1\ta b c\n2\tc b a\n", "\\ref 1\n\\tx a b c\n", "a\tX\nb\tX\nc\tY\n\n"],
)
def test_file_without_the_fitted_part_is_read_as_usual(fitted_directory, write_file, content):
    model = bmmm.load(fitted_directory / "m")
    assert model.read(write_file("other.txt", content))[0] == ["a", "b", "c"]


def test_refit_keeps_the_fitted_part(fitted_directory):
    model = bmmm.load(fitted_directory / "m")
    assert (
        bmmm.fit(fitted_directory / "text.txt", method="universal", init=model).reading
        == model.reading
    )


def test_pipe_is_read_from_the_fitted_part(run_cli_process, fitted_directory, tmp_path):
    shutil.copy(fitted_directory / "m", tmp_path)
    content = (fitted_directory / "text.txt").read_bytes()
    assert "the" in run_cli_process("export", "m", "-", stdin=content).split()


def test_evaluate_reads_the_fitted_columns_only_where_they_fit(
    run_cli, toy_corpus, toy_directory, write_file
):
    sentences = [
        "".join(f"{word.upper()}\t{word}\tX\t{tag}\n" for word, tag in zip(*pair, strict=True))
        for pair in zip(toy_corpus, toy_corpus.tags, strict=True)
    ]
    write_file("wide.tsv", "\n".join(sentences))
    run_cli("fit", "wide.tsv", "-k", 6, "--word-column", 2, "--tag-column", 4, "-o", "m")
    wide_scores = json.loads(run_cli("evaluate", "m", "wide.tsv", "--json"))
    assert wide_scores["n_tags"] == 6
    assert json.loads(run_cli("evaluate", "m", toy_directory / "toy.tsv", "--json")) == wide_scores


def test_export_format_option_names_the_input_or_the_output(run_cli, toy_directory):
    inputs = (toy_directory / "toy.bmmm", toy_directory / "toy.txt")
    expected = run_cli("export", *inputs, "--format", "mkcls")
    assert run_cli("export", *inputs, "--format", "text", "--output-format", "mkcls") == expected
