"""Selecting and reading a translation: from the text's own file, with placeholders, or a copy."""

import random

import pytest

import bmmm
from bmmm.features import Alignment


@pytest.fixture(scope="module")
def lines(toy_corpus):
    return [" ".join(sentence) for sentence in toy_corpus]


@pytest.fixture(scope="module")
def translated_lines(lines):
    return [" ".join(word[::-1] + "o" for word in line.split()) for line in lines]


def render_cldf(lines, translated_lines):
    rows = (f"{text},{other},eng\n" for text, other in zip(lines, translated_lines, strict=True))
    return "Primary_Text,Translated_Text,Meta_Language_ID\n" + "".join(rows)


@pytest.mark.parametrize(
    "selection", [{"translation_tier": "eng"}, {"translation_column": "Translated_Text"}]
)
def test_selection_without_a_translation_uses_the_own_file(
    write_file, lines, translated_lines, selection
):
    path = write_file("a.csv", render_cldf(lines, translated_lines))
    [linked_fraction] = bmmm.fit(path, 6, **selection).settings["linked"]
    assert linked_fraction > 0.8


def test_unknown_translation_tier_lists_the_languages(write_file, lines, translated_lines):
    path = write_file("a.csv", render_cldf(lines, translated_lines))
    with pytest.raises(bmmm.InputError, match="translations in eng"):
        bmmm.fit(path, 6, translation_tier="fra")


def test_only_a_separate_file_can_be_out_of_step(write_file, lines, translated_lines):
    shuffled_lines = random.Random(0).sample(translated_lines, len(lines))
    path = write_file("a.csv", render_cldf(lines, shuffled_lines))
    corpus = bmmm.read_corpus(path)
    assert len(Alignment(corpus[5:].translations["eng"]).link_tokens(corpus[5:]).bitext) == 395
    assert len(Alignment(path, text_column=2).link_tokens(corpus).bitext) == 400
    with pytest.raises(bmmm.InputError, match="does not match the text"):
        Alignment(write_file("b.txt", "\n".join(shuffled_lines))).link_tokens(corpus)


def test_text_is_rejected_as_its_own_translation(write_file, lines, toy_corpus):
    edited_copy = write_file("a.txt", "\n".join(["another first line", *lines[1:]]))
    for translation in (toy_corpus, edited_copy):
        with pytest.raises(bmmm.InputError, match="same words as the text"):
            bmmm.fit(toy_corpus, 6, translation=translation)


def test_inline_copy_of_the_text_is_not_a_translation(write_file, lines):
    assert bmmm.read_corpus(write_file("a.csv", render_cldf(lines, lines))).translations == {}


@pytest.mark.parametrize("placeholder", ["TODO", "not done", "?"])
@pytest.mark.parametrize(("start", "stop"), [(0, 300), (100, 160), (150, 400)])
def test_placeholder_lines_are_no_translation(
    write_file, toy_corpus, translated_lines, placeholder, start, stop
):
    other_lines = list(translated_lines)
    other_lines[start:stop] = [placeholder] * (stop - start)
    other_lines[120] = ""
    links = Alignment(write_file("a.txt", "\n".join(other_lines) + "\n")).link_tokens(toy_corpus)
    linked_sentences = set(toy_corpus.offsets.searchsorted(links.source_tokens, "right") - 1)
    assert linked_sentences == set(range(400)) - {120, *range(start, stop)}


def test_translation_with_references_last_pairs_by_verse(write_file, lines, translated_lines):
    verses = range(1, 41)
    corpus = bmmm.read_corpus(
        write_file("a.tsv", "".join(f"MRK 1:{n}\t{lines[n]}\n" for n in verses))
    )
    rows = (f"{translated_lines[n]}\tMRK 1:{n}\n" for n in reversed(verses))
    bitext = Alignment(write_file("b.tsv", "".join(rows))).link_tokens(corpus).bitext
    assert bitext.get_token_indices(0)[1][-1] == bitext.target.n_tokens - 1
