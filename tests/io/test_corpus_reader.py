"""Reading plain text, columns and CoNLL into a corpus."""

import bz2
import gzip
import lzma
import re
import unicodedata

import pytest
from sample_files import SENTENCES, SUFFIXES, TAGS, assert_same_counts, render_text

import bmmm
from bmmm import InputError, count_corpus, read_corpus

# Tokens that other readers treat as comments, missing values, quotes or whitespace.
SPECIAL_TOKENS = [
    *("#", "_", "$", "NULL", "<s>", "<unk>", "NaN", '"'),
    *("a\u00a0b", "a\u2028b", "a\x85b", "\u00a0"),
]
SERIALIZERS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "trailing tabs": lambda text: text.replace("\n", "\t\n").encode(),
    "blank lines": lambda text: ("\n" + re.sub(r"\n\n|(?<=\.)\n", "\n\n\n\n", text)).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("variant", SERIALIZERS)
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("naming", ["matching", "generic", "uppercase"])
def test_result_is_independent_of_file_name_and_serialization(write_file, suffix, variant, naming):
    names = {
        "matching": f"a.{suffix}",
        "generic": "a.txt",
        "uppercase": f"A.{suffix.upper()}" + (".GZ" if variant == "gzip" else ""),
    }
    path = write_file(names[naming], SERIALIZERS[variant](render_text(suffix)))
    corpus = read_corpus(path)
    assert list(corpus) == SENTENCES
    if suffix == "txt":
        assert corpus.tags is None
    else:
        assert list(corpus.tags) == TAGS
    assert_same_counts(count_corpus(path), corpus)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_special_tokens_are_read_literally(write_file, suffix):
    sentences = [[word, "x", *SPECIAL_TOKENS[:index]] for index, word in enumerate(SPECIAL_TOKENS)]
    tags = [["X"] * len(sentence) for sentence in sentences]
    path = write_file(f"a.{suffix}", render_text(suffix, sentences, tags))
    assert list(read_corpus(path)) == sentences


def test_canonically_equivalent_forms_are_one_type_and_keep_their_spelling(write_file):
    sentences = [["café", "cafe\u0301", "x"], [unicodedata.normalize("NFD", "한글"), "한글"]]
    path = write_file("a.txt", render_text("txt", sentences))
    for corpus in (read_corpus(path), bmmm.Corpus(sentences)):
        assert corpus.words == ["café", "한글", "x"]
        assert list(corpus) == sentences
        assert_same_counts(count_corpus(path), corpus)


def test_conllu_words_match_the_conllu_package(write_file):
    conllu = pytest.importorskip("conllu")
    row_starts = ["1\t#", "2-3\tdel", "2\tde", "3\tel", "4\t26 000", "4.1\tgone", "5\t_"]
    rows = "".join(f"{start}\t_\tX\tY\t_\t_\t_\t_\t_\n" for start in row_starts)
    text = f"# newdoc\n# text = a\tb\n{rows}\n"
    expected = [token["form"] for token in conllu.parse(text)[0] if isinstance(token["id"], int)]
    assert len(expected) == 5
    path = write_file("a.conllu", text * 2)
    assert list(read_corpus(path)) == [expected, expected]
    assert read_corpus(path, tag_column=5).tags.words == ["Y"]


def test_blank_tag_column_gives_no_gold_tags(write_file):
    blank_tags = [["_"] * len(sentence) for sentence in SENTENCES]
    corpus = read_corpus(write_file("a.conllu", render_text("conllu", tags=blank_tags)))
    with pytest.raises(InputError, match="no gold tags"):
        bmmm.evaluate(bmmm.fit(corpus).tag(corpus), corpus.tags)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a\tb c\td\ne\tf g h\ti\tj\nk l\n", {}, [list("abcd"), list("efghij"), list("kl")]),
        ("a\nb\n\nc\n", {}, [["a", "b"], ["c"]]),
        ("X\ta\nY\tb\n", {"word_column": 2, "tag_column": 1}, [["a", "b"]]),
        ("a X\nb Y\n", {"format": "columns"}, [["a", "b"]]),
        ("a\tX\nb\tY\n", {"format": "text"}, [["a", "X"], ["b", "Y"]]),
        ("New York\tX\nb\tY\n", {}, [["New York", "b"]]),
        ("oui\xa0! 26\xa0000", {"tokenize": True}, [["oui", "!", "26\xa0000"]]),
        ("a b\n\ufeffc d\n", {}, [["a", "b"], ["c", "d"]]),
        (
            "«Don't» pay 3.50, e.g. well-known... नमस्ते। مرحبا، 👩‍💻!",
            {"tokenize": True},
            ["« Don't » pay 3.50 , e.g . well-known ... नमस्ते । مرحبا ، 👩‍💻 !".split(" ")],  # noqa: SIM905
        ),
    ],
)
def test_layout_and_options_determine_sentences(write_file, text, options, expected):
    assert list(read_corpus(write_file("a.txt", text), **options)) == expected


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-be"])
def test_explicit_encoding_is_used(write_file, encoding):
    path = write_file("a.tsv", render_text("tsv").encode(encoding))
    assert list(read_corpus(path, encoding=encoding)) == SENTENCES


def test_end_of_file_ends_the_sentence(write_file):
    contents = {"a.tsv": "a\tX\nb\tY", "empty.txt": "", "b.txt": "c d"}
    paths = [write_file(name, content) for name, content in contents.items()]
    corpus = read_corpus(paths)
    assert list(corpus) == [["a", "b"], ["c", "d"]]
    assert list(corpus.tags) == [["X", "Y"], ["_", "_"]]
    assert_same_counts(count_corpus(paths), corpus)
