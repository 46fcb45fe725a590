"""Detection of punctuation that an orthography uses as letters."""

import random

import pytest

from bmmm import Notice, read_corpus

ORTHOGRAPHIES = [
    ("'", "apa' pai' to hi tauna na'uli' ria"),
    ("'", "'ochkin 'an in ka' xi tu wa'ix"),
    ("‘", "‘ōlelo ‘āina ka he Hawai‘i ma"),
    ("’", "k’an tz’i’ ri che wa’ in"),
    (":", "ma:kai ko: a:ni hu da: we"),
    ("˜", "˜ba ka˜ mi de lo"),
]
AMBIGUOUS_TEXT = "!Xóõ apa' ma:, ne.\n" * 9


def sample_sentences(vocabulary, n_sentences=60):
    rng = random.Random(0)
    words = vocabulary.split()
    return [[*rng.choices(words, k=rng.randint(4, 9)), "."] for _ in range(n_sentences)]


def render_raw_text(sentences):
    return "".join(" ".join(sentence[:-1]) + ".\n" for sentence in sentences)


@pytest.mark.parametrize(("letter", "vocabulary"), ORTHOGRAPHIES)
def test_letters_are_detected_with_a_notice(write_file, letter, vocabulary):
    sentences = sample_sentences(vocabulary)
    path = write_file("a.txt", render_raw_text(sentences))
    with pytest.warns(Notice, match=f"uses {letter} as letters.*--letters"):
        corpus = read_corpus(path, tokenize=True)
    assert list(corpus) == sentences
    assert corpus.read_options.letters == letter


@pytest.mark.parametrize("vocabulary", [vocabulary for _, vocabulary in ORTHOGRAPHIES])
def test_model_applies_its_letters_to_text_too_short_for_detection(write_file, run_cli, vocabulary):
    write_file("a.txt", render_raw_text(sample_sentences(vocabulary)))
    run_cli("fit", "a.txt", "--tokenize", "-k", 3, "-o", "model")
    output = run_cli("tag", "model", write_file("b.txt", f"{vocabulary}!"))
    assert output.split()[::2] == [*vocabulary.split(), "!"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("opening", "closing"), ["''", "‘’", "`'"])
def test_english_quotation_marks_are_not_letters(write_file, opening, closing):
    lines = ["He said: <hello there> and left.", "<Go home,> she said.", "<I don't know.>"]
    text = "\n".join(lines * 30).replace("<", opening).replace(">", closing)
    corpus = read_corpus(write_file("a.txt", text), tokenize=True)
    assert corpus[0] == ["He", "said", ":", opening, "hello", "there", closing, "and", "left", "."]


def test_letters_option_overrides_detection(write_file):
    corpus = read_corpus(write_file("a.txt", AMBIGUOUS_TEXT), tokenize=True, letters="!:")
    assert corpus[0] == ["!Xóõ", "apa", "'", "ma:", ",", "ne", "."]


def test_empty_letters_option_disables_detection(write_file, run_cli, toy_directory):
    path = write_file("a.txt", AMBIGUOUS_TEXT)
    output = run_cli("tag", toy_directory / "toy.bmmm", path, "--tokenize", "--letters", "")
    assert output.split()[:10:2] == ["!", "Xóõ", "apa", "'", "ma"]
