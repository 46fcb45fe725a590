"""Tagged output files."""

import gzip
import os
import re
import signal
import subprocess
import sys
import time
import unicodedata

import pytest
from format_samples import SPECIAL_TOKENS
from hypothesis import given
from hypothesis import strategies as st

import bmmm
from bmmm.io import input_files
from bmmm.io.corpus_writer import write_conllu
from bmmm.io.spreadsheets import read_table

EMPTY_FIELDS = "\t_" * 7  # The fields of CoNLL-U between FORM and MISC.
CONLL_ROW = "1\tthe\t_\tDET\tDT\t_\t0\troot\t_\t_"
TOKENS = st.sampled_from(["the", "balkon", "new", "e\u0301", *SPECIAL_TOKENS])


def tag_to_string(model, path, **options):
    output = path.with_name("tagged")
    bmmm.tag_files(model, path, output, **options)
    return output.read_bytes().decode()


def assert_valid_conllu(path):
    pytest.importorskip("udtools")
    command = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "1", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "PASSED" in result.stderr


@pytest.fixture
def named_model(toy_directory):
    model = bmmm.load(toy_directory / "toy.bmmm")
    model.names = {model.classes["the"]: "DET", model.classes["in"]: "prep"}
    return model


@pytest.fixture
def run_tag(named_model, tmp_path, run_cli):
    """Return a function that runs `bmmm tag` with `named_model`."""
    named_model.save(tmp_path / "m")
    return lambda *arguments, **options: run_cli("tag", "m", *arguments, **options)


def test_conllu_annotation_preserves_other_bytes(toy_model, write_file):
    text = (
        f"\ufeff# newdoc\r\n1\tthe{EMPTY_FIELDS}\t_\r\n2-3\tdel{EMPTY_FIELDS}\t_\r\n"
        f"2\tcafe\u0301{EMPTY_FIELDS}\tSpaceAfter=No \r\n"
        f"3\t26 000{EMPTY_FIELDS}\tClass=9|A=b\r\n"
        f"3.1\tgone{EMPTY_FIELDS}\t_\r\n\r\n\r\n1\t#{EMPTY_FIELDS}\t_"
    )
    first, second = toy_model.tag([["the", "café", "26 000"], ["#"]])
    assert tag_to_string(toy_model, write_file("a.conllu", text)) == (
        f"\ufeff# newdoc\r\n1\tthe{EMPTY_FIELDS}\tBmmm=Guess|Class={first[0]}\r\n"
        f"2-3\tdel{EMPTY_FIELDS}\t_\r\n"
        f"2\tcafe\u0301{EMPTY_FIELDS}\tSpaceAfter=No|Bmmm=Guess|Class={first[1]} \r\n"
        f"3\t26 000{EMPTY_FIELDS}\tClass=9|A=b|Bmmm=Guess|BmmmClass={first[2]}\r\n"
        f"3.1\tgone{EMPTY_FIELDS}\t_\r\n\r\n\r\n1\t#{EMPTY_FIELDS}\tBmmm=Guess|Class={second[0]}"
    )


def test_blank_line_separates_input_files(toy_model, write_file, tmp_path):
    paths = [write_file("a.tsv", "the\tDET\nin\tADP"), write_file("b.txt", "a\n")]
    bmmm.tag_files(toy_model, paths, tmp_path / "out.gz")
    expected = "the\tDET\t{the}\nin\tADP\t{in}\n\na\t{a}\n\n".format_map(toy_model.classes)
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == expected


@given(
    sentences=st.lists(st.lists(TOKENS, min_size=1, max_size=20), min_size=1, max_size=5),
    output_format=st.sampled_from(["columns", "conllu"]),
    chunk_bytes=st.integers(4, 60),
    file_ending=st.sampled_from(["", "\n", " \n\n"]),
)
def test_streamed_tags_match_in_memory_tags(
    toy_model, write_file, sentences, output_format, chunk_bytes, file_ending
):
    path = write_file("a.txt", "\n".join(map(" ".join, sentences)) + file_ending)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(input_files, "CHUNK_BYTES", chunk_bytes)
        output = tag_to_string(toy_model, path, format="text", output_format=output_format)
    row_template = "{word}\t{label}\n"
    if output_format == "conllu":
        row_template = "{position}\t{word}" + EMPTY_FIELDS + "\tBmmm=Guess|Class={label}\n"
        sentences = [[unicodedata.normalize("NFC", word) for word in words] for words in sentences]
    expected = ""
    for words, labels in zip(sentences, toy_model.tag(sentences), strict=True):
        for position, (word, label) in enumerate(zip(words, labels, strict=True), 1):
            expected += row_template.format(position=position, word=word, label=label)
        expected += "\n"
    assert re.sub(r"(?m)^# (sent_id|text) = .*\n", "", output) == expected


def test_token_level_model_tags_files(toy_corpus, toy_directory, write_file):
    model = bmmm.fit(toy_corpus, 6, method="tokens", sweeps=10)
    output = tag_to_string(model, write_file("a.txt", (toy_directory / "toy.txt").read_text()))
    labels = [int(label) for label in re.findall(r"\t(\d)", output)]
    assert labels == model.label_tokens(toy_corpus).tolist()


def test_line_longer_than_chunk_stays_one_sentence(toy_corpus, write_file):
    n_copies = 600
    sentences = [" ".join(sentence) for sentence in toy_corpus] * n_copies
    path = write_file("a.txt", " ".join([*sentences, "x" * 100_000]))
    assert path.stat().st_size > input_files.CHUNK_BYTES
    output = tag_to_string(bmmm.fit(path, 6), path)
    assert output.count("\t") == n_copies * toy_corpus.n_tokens + 1
    assert output.count("\n\n") == 1


@pytest.fixture
def verses_path(write_file):
    return write_file("a.tsv", "MAT 1:1\t“the  cafe\u0301 in.”\nMAT 1:1\tthe in\n")


@pytest.fixture
def conllu_path(named_model, verses_path, tmp_path):
    bmmm.tag_files(named_model, verses_path, tmp_path / "x.conllu")
    return tmp_path / "x.conllu"


def test_text_is_converted_to_valid_conllu(conllu_path):
    first, second, _ = (block.split("\n") for block in conllu_path.read_text().split("\n\n"))
    assert first[:2] == ["# sent_id = MAT_1:1", "# text = “the café in.”"]
    assert first[3] == "2\tthe\t_\tDET\t_\t_\t_\t_\t_\tBmmm=Guess|Class=DET"
    assert first[5] == "4\tin\t_\t_\tprep\t_\t_\t_\t_\tSpaceAfter=No|Bmmm=Guess|Class=prep"
    assert second[0] == "# sent_id = MAT_1:1-2"
    assert_valid_conllu(conllu_path)


def test_write_conllu_matches_tag_files(named_model, verses_path, conllu_path, tmp_path):
    corpus = bmmm.read_corpus(verses_path)
    write_conllu(tmp_path / "y.conllu", corpus, named_model)
    assert (tmp_path / "y.conllu").read_bytes() == conllu_path.read_bytes()


def test_tagging_conllu_is_idempotent(named_model, conllu_path):
    assert tag_to_string(named_model, conllu_path) == conllu_path.read_text()


def test_line_number_is_sentence_id(named_model, write_file, tmp_path):
    path = write_file("a.txt", f"\nthe in\n\n{' '.join(SPECIAL_TOKENS)} 26 000 \xa0\n")
    output = tmp_path / "x.conllu"
    bmmm.tag_files(named_model, path, output)
    assert bmmm.read_corpus(output).sentence_ids == ["2", "4"]
    assert_valid_conllu(output)


@pytest.mark.parametrize(
    ("file_name", "template"), [("a.conllu", "{}\t{}\t_\t{}" + "\t_" * 6), ("a.tsv", "{1}\t{2}")]
)
@pytest.mark.parametrize(
    ("overwrite", "expected"), [(False, ["PRON", "DET"]), (True, ["DET", "DET"])]
)
def test_only_overwrite_replaces_input_tags(
    named_model, write_file, file_name, template, overwrite, expected
):
    text = f"{template.format(1, 'the', 'PRON')}\n{template.format(2, 'a', '_')}\n\n"
    path = write_file(file_name, text)
    output = tag_to_string(named_model, path, output_format="conllu", overwrite=overwrite)
    assert re.findall(r"(?m)^\d\t\w+\t_\t(\w+)", output) == expected


@pytest.fixture
def formula_path(write_file):
    return write_file("a.txt", "the =SUM(A1)\n")


@pytest.mark.parametrize("file_name", ["x.csv", "x.xlsx"])
def test_suffix_selects_spreadsheet(run_tag, formula_path, tmp_path, file_name):
    run_tag(formula_path, "-o", file_name)
    assert read_table(tmp_path / file_name)[1].cells == ["1", "the", "DET"]


def test_csv_output_escapes_formulas(run_tag, formula_path, tmp_path):
    run_tag(formula_path, "-o", "x.csv")
    assert "\n1,'=SUM(A1)," in (tmp_path / "x.csv").read_text()


@pytest.mark.parametrize(
    ("file_name", "signature", "expected_format"),
    [("x.zst", b"\x28\xb5\x2f\xfd", "columns"), ("x.conllu.gz", b"\x1f\x8b", "conllu")],
)
def test_suffix_selects_compression_and_format(
    run_tag, formula_path, tmp_path, file_name, signature, expected_format
):
    run_tag(formula_path, "-o", file_name)
    assert (tmp_path / file_name).read_bytes().startswith(signature)
    corpus = bmmm.read_corpus(tmp_path / file_name)
    assert corpus.read_options.format == expected_format
    assert corpus.tags[0][0] == "DET"


def test_output_format_needs_a_compatible_suffix(run_tag, formula_path, tmp_path):
    options = ("--output-format", "columns")
    run_tag(formula_path, "-o", "x.conllu", *options, expected_error="not a .conllu file")
    run_tag(formula_path, "-o", "x.txt", *options)
    assert (tmp_path / "x.txt").read_text().startswith("the\tDET\n")


def test_short_rows_are_padded_before_class_column(named_model, write_file):
    output = tag_to_string(named_model, write_file("a.tsv", "the\tX\tnote\nin\tY\t\na\tX\n"))
    assert output == "the\tX\tnote\tDET\nin\tY\t\tprep\na\tX\t\tDET\n"


def test_conll_gets_eleventh_column(named_model, write_file, run_tag):
    text = f"{CONLL_ROW}\n\n"
    expected = f"{CONLL_ROW}\tDET\n\n"
    assert tag_to_string(named_model, write_file("a.conll", text)) == expected
    assert run_tag("-", stdin=text.encode()) == expected


def test_tagging_conll_is_idempotent(run_tag):
    text = f"{CONLL_ROW}\tDET\n\n"
    assert run_tag("-", stdin=text.encode()) == text


def test_mixed_inputs_are_written_as_conllu(named_model, write_file, tmp_path):
    paths = [
        write_file("a.conllu", f"# sent_id = x\n1\tin{EMPTY_FIELDS}\t_"),
        write_file("b.txt", "the in\n"),
    ]
    output = tmp_path / "out"
    bmmm.tag_files(named_model, paths, output)
    assert bmmm.read_corpus(output).sentence_ids == ["x", "b-1"]
    assert_valid_conllu(output)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("is_writing", [False, True])
def test_signal_removes_temporary_files(toy_directory, tmp_path, signal_number, is_writing):
    # The process blocks on standard input while that is open, and then in `fsync`.
    code = "import os, time; os.fsync = lambda _: time.sleep(60); from bmmm.cli import main; main()"
    arguments = ["tag", toy_directory / "toy.bmmm", "-", "-o", tmp_path / "out"]
    temporary_pattern = "*.partial" if is_writing else "input"
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"the cat\n")
        process.stdin.flush()
        if is_writing:
            process.stdin.close()
        while process.poll() is None and not any(tmp_path.rglob(temporary_pattern)):
            time.sleep(0.02)
        process.send_signal(signal_number)
        assert process.wait(timeout=30) == 128 + signal_number
    assert list(tmp_path.iterdir()) == []
