"""FLEx interlinear texts."""

import pytest
from format_samples import render_flextext, render_items
from interlinear_samples import (
    TEXT,
    UTTERANCES,
    render_flex_document,
    render_item,
    render_morphemes,
    render_phrase,
    render_word,
)

from bmmm import InputError, Notice, read_corpus


@pytest.fixture
def segmented_path(write_file):
    morphemes = '<morphemes><morph><item type="txt">-x</item></morph></morphemes>'
    template = f'<word><item type="txt">{{text}}</item>{morphemes}</word>'
    words = render_items(template, ["apa'", "New York"])
    phrase = f'<words>{words}<word><item type="punct">?”</item></word></words>'
    return write_file("a", render_flextext(["x"]).replace('<item type="txt">x</item>', phrase))


def test_word_segmentation_is_preserved(segmented_path):
    corpus = read_corpus(segmented_path)
    assert list(corpus) == [["apa'", "New York", "?", "”"]]
    assert corpus.text(0) == "apa' New York?”"


def test_tier_selects_free_translation(segmented_path):
    assert list(read_corpus(segmented_path, tier="gls")) == [["a", "gloss"]]


@pytest.fixture
def read_phrases(write_file):
    def read_document(*phrases, version=' version="2"', **options):
        text = render_flex_document(*phrases, version=version)
        return read_corpus(write_file("a.flextext", text), **options)

    return read_document


def test_word_layers_are_read(read_phrases):
    words = [
        render_word("mi", render_item("gls", "my"), render_item("pos", "poss cl"), guid="g1"),
        render_word("toka", render_item("gls", "***"), render_item("pos", "***")),
        render_word("", render_item("punct", ".")),
    ]
    corpus = read_phrases(render_phrase(words, render_item("gls", "My eye.")), render_phrase(["a"]))
    assert list(corpus.tags) == [["poss cl", "_", "_"], ["_"]]
    assert corpus.glosses == [["my", "", ""], [""]]
    assert corpus.token_references == [["g1", "", ""], [""]]
    assert list(corpus.translations["en"]) == [["My", "eye", "."], []]


@pytest.mark.parametrize(
    ("morphs", "expected"),
    [
        ([("prefix", "mi-", "1SG", "v:Any"), ("stem", "toka", "see", "v")], "mitoka v 1SG-see"),
        ([("root", "toka", "see", "v"), ("suffix", "-n", "NMLZ", "v>n")], "tokan n see-NMLZ"),
        ([("root", "toka", "see", "v"), ("root", "nalu", "sea", "n")], "tokanalu _ see-sea"),
        ([("stem", "nalu", "sea", "n"), ("suffix", "-Ø", "SG", "n:Any")], "nalu n sea-SG"),
        ([("stem", "nalu", "sea", "<Not Sure>")], "nalu _ sea"),
        ([("enclitic", "=ne", "FOC", "prt")], "ne prt FOC"),
    ],
)
def test_word_with_only_morphemes_is_derived_from_them(read_phrases, morphs, expected):
    tagged_word = render_word("mi", render_item("pos", "pro"))
    corpus = read_phrases(render_phrase([render_word("", render_morphemes(*morphs)), tagged_word]))
    assert [corpus[0][0], corpus.tags[0][0], corpus.glosses[0][0]] == expected.split()


def test_guesses_of_flex_are_not_confirmed(read_phrases):
    guessed_morphemes = render_morphemes(("stem", "toka", "see", "v"), status="guess")
    words = [
        render_word("mi", render_item("pos", "pro", status="guessByHumanApproved")),
        render_word("toka", guessed_morphemes, render_item("pos", "v")),
        render_word("nalu", render_item("pos", "n", status="humanApproved")),
    ]
    corpus = read_phrases(render_phrase(words))
    assert list(corpus.tags) == [["pro", "v", "n"]]
    assert list(corpus.confirmed_tags) == [["_", "_", "n"]]


@pytest.mark.parametrize(
    ("language", "expected"), [(None, ["", "see", "sea"]), ("fr", ["je", "", ""])]
)
def test_glosses_are_in_one_language(read_phrases, language, expected):
    items = [render_item("gls", "je", "fr"), render_item("gls", "see"), render_item("gls", "sea")]
    phrase = render_phrase(list(map(render_word, TEXT[0], items, strict=True)))
    assert read_phrases(phrase, gloss_tier=language).glosses == [expected]


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("gls", [["I", "see"]]),
        ("gls:fr", [["je", "vois"], ["il"]]),
        ("fr", [["je", "vois"], ["il"]]),
    ],
)
def test_translation_is_in_one_language(read_phrases, tier, expected):
    phrases = [
        render_phrase(TEXT[0], render_item("gls", "I see"), render_item("gls", "je vois", "fr")),
        render_phrase(TEXT[1], render_item("gls", "il", "fr")),
    ]
    assert list(read_phrases(*phrases, tier=tier)) == expected


def test_unknown_tier_is_rejected_with_choices(read_phrases):
    with pytest.raises(InputError, match="no tier 'abc': choose from xyz, gls:en"):
        read_phrases(render_phrase(TEXT[0], render_item("gls", "I see")), tier="abc")


def test_missing_writing_system_is_reported(read_phrases):
    phrase = render_phrase([render_word("mi", render_item("txt", "mɪ", "xyz-fonipa")), "toka"])
    with pytest.warns(
        Notice, match="line 2: 'toka' has no form in the writing system 'xyz-fonipa'"
    ):
        assert list(read_phrases(phrase, tier="xyz-fonipa")) == [["mɪ", "toka"]]


def test_unparsed_phrases_keep_detected_letters(read_phrases):
    stems = [
        first + second
        for first in ("ma", "apa", "loke")
        for second in ("ti", "no", "ku", "we", "ra")
    ]
    texts = [f"{stem}' toka {stem[::-1]}' nalu" for stem in stems * 2]
    phrases = [render_phrase([], render_item("txt", text, "xyz")) for text in texts]
    with pytest.warns(Notice, match="uses ' as letters"):
        corpus = read_phrases(render_phrase(TEXT[0]), *phrases)
    assert list(corpus) == [TEXT[0], *map(str.split, texts)]


def test_lone_word_is_split_only_without_version(read_phrases):
    phrases = [render_phrase([text]) for text in UTTERANCES]
    assert list(read_phrases(*phrases * 4, version="")) == TEXT * 4
    assert list(read_phrases(*phrases)) == [[text] for text in UTTERANCES]


@pytest.mark.parametrize("marker", ["\\v 1", "\\c 2 \\p \\v 12-13", "\\q1"])
def test_scripture_markers_are_not_tokens(read_phrases, marker):
    phrase = render_phrase([render_word("", render_item("punct", f"{marker} “")), *TEXT[0]])
    assert list(read_phrases(phrase)) == [["“", *TEXT[0]]]


def test_category_with_no_name_in_the_main_language_is_kept(read_phrases):
    categories = [("pro", "fr"), ("verbe", "fr"), ("n", "en")]
    words = [render_word("mi", render_item("pos", *category)) for category in categories]
    assert list(read_phrases(render_phrase(words)).tags) == [["pro", "verbe", "n"]]
