"""Column files, CoNLL-X and CoNLL-U."""

import pytest
from format_samples import TAGGED_ROWS

from bmmm import read_corpus

SENTENCES = [["The", "cat", "sat"], ["The", "dog"]]
TAGS = [["DET", "NOUN", "VERB"], ["DET", "NOUN"]]


def render_rows(template, prefix="", suffix="\n"):
    """Render the tagged sentences. In a template, `s` numbers the sentence and `n` the token."""
    text = ""
    for sentence_number, (words, tags) in enumerate(zip(SENTENCES, TAGS, strict=True), 1):
        text += prefix.format(s=sentence_number)
        for position, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            row = template.format(
                s=sentence_number, n=position, word=word, lemma=word.lower(), tag=tag
            )
            text += f"{row}\n"
        text += suffix
    return text


LAYOUTS = {
    "word and tag": TAGGED_ROWS,
    "CoNLL-X": render_rows("{n}\t{word}\t_\t{tag}\t_\t_\t0\t_\t_\t_"),
    "positions": render_rows("{n}\t{word}\t{tag}"),
    "sentence numbers": render_rows("{s}\t{n}\t{word}\t{tag}"),
    "sentence numbers without blank lines": render_rows("{s}\t{n}\t{word}\t{tag}", suffix=""),
    "sentence ids without blank lines": render_rows("s{s}\t{n}\t{word}\t{tag}", suffix=""),
    "glosses": render_rows("{word}\tgloss{s}{n}\t{tag}"),
    "lemmas": render_rows("{word}\t{lemma}\t{tag}"),
    "comments": render_rows("{word}\t{tag}", prefix="# sent_id = {s}\n# text = a\tb\n"),
    "XML tags": render_rows("{word}\t{tag}\t{lemma}", prefix='<s id="{s}">\n', suffix="</s>\n"),
    "unclosed XML tags": "<doc>\n" + render_rows("{word}\t{tag}", prefix="<s>\n", suffix=""),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("tokenize", [False, True])
def test_word_and_tag_columns_are_detected(write_file, layout, tokenize):
    corpus = read_corpus(write_file("a.txt", LAYOUTS[layout]), tokenize=tokenize)
    assert list(corpus) == SENTENCES
    assert list(corpus.tags) == TAGS


def test_conllu_yields_ids_spacing_and_partial_tags(write_file):
    row = "{}\t{}\t_\t{}\t_\t_\t_\t_\t_\t{}\n"
    rows = row.format(1, "Go", "VERB", "SpaceAfter=No") + row.format(2, "!", "_", "_")
    corpus = read_corpus(write_file("a.conllu", f"# sent_id = s7\n{rows}"))
    assert corpus.sentence_ids == ["s7"]
    assert corpus.text(0) == "Go!"
    assert list(corpus.tags) == [["VERB", "_"]]


@pytest.mark.parametrize(
    ("file_name", "text", "expected"),
    [
        ("a.tsv", "w1\tA\t3\nw2\tB\t4\n\n", [["w1", "w2"]]),
        ("a.txt", "I\nsaw\nNew York\n\nYou\nleft\n", [["I", "saw", "New York"], ["You", "left"]]),
    ],
)
def test_words_may_contain_digits_and_spaces(write_file, file_name, text, expected):
    assert list(read_corpus(write_file(file_name, text))) == expected
