"""Evidence from a synthetic training language that shares its word forms with the text."""

import numpy as np
import pytest

from bmmm.text.upos import UPOS
from bmmm.universal.evidence.related_languages import TreebankLexicons

N_WORDS = 400
N_TAGS = 5
WORDS = [f"w{chr(97 + index // 20)}{chr(97 + index % 20)}" for index in range(N_WORDS)]


def compute_evidence(is_related):
    """Return the evidence for `WORDS` and one unshared word, given weakly correct predictions."""
    rng = np.random.default_rng(0)
    tag_ids = rng.integers(N_TAGS, size=N_WORDS)
    is_used_tag = np.arange(len(UPOS)) < N_TAGS
    probabilities = 0.3 * np.eye(len(UPOS))[tag_ids] + 0.14 * is_used_tag + 1e-4
    probabilities = np.vstack([probabilities, probabilities[:1]]).astype(np.float32)
    treebank_tag_ids = tag_ids if is_related else rng.permutation(tag_ids)
    sentence = [(word, UPOS[tag_id]) for word, tag_id in zip(WORDS, treebank_tag_ids, strict=True)]
    lexicons = TreebankLexicons.from_treebanks([[sentence] * 3])
    return lexicons.compute_evidence([*WORDS, "other"], np.full(N_WORDS + 1, 3), probabilities)


def test_related_language_gives_strong_evidence():
    assert np.ptp(compute_evidence(is_related=True), axis=1).mean() > 2


def test_unrelated_language_gives_weak_evidence():
    assert np.ptp(compute_evidence(is_related=False), axis=1).mean() < 0.2


@pytest.mark.parametrize("is_related", [True, False])
def test_unshared_word_gets_no_evidence(is_related):
    assert not compute_evidence(is_related)[-1].any()
