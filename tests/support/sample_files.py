"""A tiny tagged text in the basic file formats, for tests of the readers."""

from hypothesis import strategies as st
from numpy.testing import assert_equal

SENTENCES = [["The", "cat", "sat", "."], ["A", "café", "opened"], ["Yes"]]
TAGS = [["DET", "NOUN", "VERB", "PUNCT"], ["DET", "NOUN", "VERB"], ["INTJ"]]
CONLL_ROW = "{number}\t{word}\t_\t{tag}\t_\t_\t0\t_\t_\t_\n"
ROW_TEMPLATES = {"tsv": "{word}\t{tag}\n", "conll": CONLL_ROW, "conllu": CONLL_ROW}
SUFFIXES = ["txt", *ROW_TEMPLATES]

# Arbitrary bytes that are rich in separators and byte order marks.
FUZZED_BYTES = st.lists(
    st.sampled_from([b" ", b"\t", b"\n", b"\r", b"\x0b", b"\xef\xbb\xbf", b"a", b"abcdefgh"])
    | st.binary(max_size=3)
).map(b"".join)


def render_text(suffix, sentences=SENTENCES, tags=TAGS):
    """Return `sentences` and `tags` as the content of a file with this `suffix`."""
    if suffix == "txt":
        return "".join(" ".join(sentence) + "\n" for sentence in sentences)
    lines = []
    for words, sentence_tags in zip(sentences, tags, strict=True):
        for number, (word, tag) in enumerate(zip(words, sentence_tags, strict=True), 1):
            lines.append(ROW_TEMPLATES[suffix].format(number=number, word=word, tag=tag))
        lines.append("\n")
    return "".join(lines)


def assert_same_counts(actual, expected):
    """Assert that two `Counts` have the same words, spellings, frequencies and bigrams."""
    assert_equal(actual.words, expected.words)
    assert_equal(actual.spellings, expected.spellings)
    assert_equal(actual.frequencies.tolist(), expected.frequencies.tolist())
    assert_equal((actual.bigrams != expected.bigrams).nnz, 0)
