"""Format detection in directories and real texts, and the summary that reports it."""

import logging

import pytest
from format_samples import VERSE_TOKENS, VERSES, render_elan, render_usfm

from bmmm import Notice, count_corpus, read_classes, read_corpus

SUMMARY = "read {} as usfm: 3 sentences, 20 tokens, 19 types: In the beginning , it was . “"
# The directory also has lexicons and tables in formats that are not supported.
REAL_TEXT_PATTERNS = [
    "*-nt.xml.gz",
    "english-nt.tsv.gz",
    "*.usfm*",
    "*.flextext*",
    "*.eaf.gz",
    "ahiska-toolbox.txt.gz",
    "rotokas*",
]


@pytest.fixture
def project_directory(write_file, tmp_path):
    (tmp_path / "texts/more").mkdir(parents=True)
    write_file("texts/41MRK.SFM", render_usfm(VERSES))
    write_file("texts/more/story.eaf", render_elan(VERSES[:1]))
    for name in ("Settings.xml", "README.txt", ".hidden", "more/story.wav"):
        write_file(f"texts/{name}", "<Settings>not a text</Settings>")
    return tmp_path / "texts"


@pytest.fixture
def usfm_path(write_file):
    return write_file("a.usfm", render_usfm(VERSES))


@pytest.fixture
def texts_directory(corpora_directory):
    directory = corpora_directory.parent / "texts"
    if not directory.is_dir():
        pytest.skip(f"{directory} does not exist")
    return directory


def test_directory_yields_only_its_texts(project_directory):
    corpus = read_corpus(project_directory)
    assert list(corpus) == VERSE_TOKENS + VERSE_TOKENS[:1]
    assert corpus.sentence_ids[2:] == ["MRK 1:3", "story-a1"]


def test_output_cannot_replace_file_in_input_directory(project_directory, run_cli, toy_directory):
    output = project_directory / "41MRK.SFM"
    model_path = toy_directory / "toy.bmmm"
    run_cli("tag", model_path, project_directory, "-o", output, expected_error="also an input")


@pytest.mark.parametrize("read_text", [read_corpus, count_corpus])
def test_reader_logs_summary(usfm_path, caplog, read_text):
    with caplog.at_level(logging.INFO):
        read_text(usfm_path)
    assert caplog.messages == [SUMMARY.format(usfm_path)]


@pytest.mark.parametrize("command", ["fit", "tag", "suggest"])
def test_command_prints_summary_once(usfm_path, toy_directory, run_cli, command):
    arguments = {"fit": ["-o", "m"], "tag": [toy_directory / "toy.bmmm"], "suggest": []}
    run_cli(command, *arguments[command], usfm_path)
    assert run_cli.stderr.splitlines().count(SUMMARY.format(usfm_path)) == 1


def test_apostrophe_is_detected_as_letter_in_uma(texts_directory):
    with pytest.warns(Notice, match="uses '"):
        corpus = read_corpus(texts_directory / "uma-nt.xml.gz")
    assert {"apa'", "Alata'ala"} <= set(corpus.words)
    # A few remain as tokens, because the apostrophe also closes quotations.
    assert corpus.frequencies[corpus.word_ids["'"]] < 0.002 * corpus.n_tokens


@pytest.mark.filterwarnings("ignore::bmmm.Notice")
@pytest.mark.parametrize("pattern", REAL_TEXT_PATTERNS)
def test_real_texts_yield_no_markup(texts_directory, pattern):
    paths = sorted(texts_directory.glob(pattern))
    assert paths
    for path in paths:
        assert [word for word in read_corpus(path).words if "\\" in word or "<" in word] == []


@pytest.mark.filterwarnings("ignore::bmmm.Notice")
def test_real_toolbox_dictionary_yields_classes(texts_directory):
    assert read_classes(texts_directory / "rotokas.dic.gz")["kaakaaro"] == "N"
