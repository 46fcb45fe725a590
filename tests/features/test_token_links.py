import numpy as np
import pytest

import bmmm
from bmmm import Corpus, InputError, Notice
from bmmm.features.token_links import link_tokens


def translate_sentences(sentences):
    return [[word[::-1] for word in sentence if word != "the"] for sentence in sentences]


def format_verses(sentences):
    return "".join(
        f"MAT {index // 50 + 1}:{index % 50 + 1}\t{' '.join(sentence)}\n"
        for index, sentence in enumerate(sentences)
    )


def test_matching_translation_is_linked(generate_toy_text):
    source, _ = generate_toy_text(600)
    assert link_tokens(Corpus(source), Corpus(translate_sentences(source))).linked_fraction > 0.8


@pytest.mark.parametrize(
    ("misalign", "line_pattern"),
    [
        (lambda target, unrelated: [*target[1:], ["x"]], r"\d"),
        (lambda target, unrelated: unrelated, r"\d"),
        (
            lambda target, unrelated: [*target[:300], *target[301:380], ["x"], *target[380:]],
            r"(29|30)\d",
        ),
    ],
    ids=["shifted", "unrelated", "partly shifted"],
)
def test_misaligned_translation_is_rejected(generate_toy_text, misalign, line_pattern):
    source, _ = generate_toy_text(600)
    unrelated, _ = generate_toy_text(600, seed=1)
    translation = misalign(translate_sentences(source), translate_sentences(unrelated))
    with pytest.raises(InputError, match=f"from about line {line_pattern}: it is misaligned"):
        bmmm.fit(source, translation=translation)


def test_renumbered_chapter_gets_no_links(generate_toy_text, write_file):
    sentences, _ = generate_toy_text(900)
    translations = translate_sentences([*sentences[:100], *sentences[101:161], *sentences[160:]])
    source = bmmm.read_corpus(write_file("source", format_verses(sentences)))
    target = bmmm.read_corpus(write_file("target", format_verses(translations)))
    with pytest.warns(Notice, match="no links"):
        links = link_tokens(source, target)
    linked_sentences = set(np.searchsorted(source.offsets, links.source_tokens, "right") - 1)
    assert linked_sentences.isdisjoint(range(105, 155))
    assert linked_sentences.issuperset(range(170, 900))
