"""The vectorized location of a document's words, and the streaming of FLEx phrases."""

import random

import pytest

import bmmm
from bmmm.io.formats.documents import DocumentSentence, SentenceChunk, _locate_words


@pytest.mark.parametrize("separators", [("", " ", " \t"), (" ", "\xa0", "-")])
def test_spans_match_generated_offsets(separators):
    rng = random.Random(0)
    data = b""
    sentences = []
    expected_spans = []
    expected_breaks = []
    for _ in range(200):
        start = len(data)
        words = rng.choices(["a", "aa", "é", "a b", "ŋa", ",", " ", ""], k=rng.randrange(6))
        for word in words:
            data += rng.choice(separators).encode()
            if word.strip():
                expected_spans.append((len(data), len(data) + len(word.encode())))
            data += word.encode()
        sentences.append(DocumentSentence("", data[start:].decode(), words))
        expected_breaks.append(len(expected_spans))
        data += b"\n"
    tokens = _locate_words(SentenceChunk(data, "a", 1, True, sentences), "")
    assert list(zip(tokens.words.starts, tokens.words.ends, strict=True)) == expected_spans
    assert tokens.breaks.tolist() == expected_breaks


@pytest.mark.parametrize("namespace", ["", ' xmlns="urn:flex"'])
def test_phrase_and_word_elements_keep_their_order(tmp_path, namespace):
    rng = random.Random(0)
    expected = [["su", f"koro{index}", "pe"] for index in range(300)]
    body = ""
    for index, words in enumerate(expected):
        tag = rng.choice(["phrase", "word"])
        elements = "".join(f'<word><item type="txt">{word}</item></word>' for word in words)
        body += f"<{tag}><words>{elements}</words></{tag}>"
        body += "</phrases><phrases>" if index % 7 == 0 else ""
    path = tmp_path / "a.flextext"
    path.write_text(
        f"<document{namespace}><interlinear-text><phrases>{body}</phrases>"
        "</interlinear-text></document>"
    )
    assert list(bmmm.read_corpus(path)) == expected
