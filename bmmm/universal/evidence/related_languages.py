"""Tag evidence from the words that a text shares with the training languages.

A shared form is either a cognate, with the prior probability λ, or an accidental homograph. With q
the encoder's probabilities, P the word's tag distribution in the training language and π the mean
distribution, the posterior odds of a cognate are

    λ / (1 - λ) · Σ_t q(t) P(t) / π(t).

EM estimates λ for each language. It is near 0 for an unrelated one, which then gets no weight.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.sparse import count_pairs
from bmmm.text.char_array import find_keys
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation.hashed_features import hash_vocabulary
from bmmm.universal.adaptation.regression import mix_hashes

type Treebank = Sequence[Sequence[tuple[str, str]]]  # Sentences of (word, UPOS tag) pairs.

MAX_WORDS_PER_LANGUAGE = 1_200
# Tag fractions and surprisals are multiplied by these, and stored as uint8.
TAG_FRACTION_SCALE = 32
SURPRISAL_SCALE = 4

HOMOGRAPH_PRIOR_COUNT = 50
INITIAL_COGNATE_RATE = 0.3
N_EM_ITERATIONS = 10
LOG_FREQUENCY_VARIANCE = 4  # Of the difference between two cognates' log frequencies.
NULL_EVIDENCE_WEIGHT = 0.01  # The weight of a likelihood ratio of 1, in the mean over languages.
EVIDENCE_WEIGHT = 1.5
# The mean range of a token's evidence, in nats, that a new text in a training language reaches.
FULL_FAMILIARITY_STRENGTH = 1.3


def _hash_words(words: list[str]) -> Array:
    return mix_hashes(hash_vocabulary(words)[:-1], 0).astype(np.uint32)


def _quantize_to_bytes(values: Array) -> Array:
    return np.rint(values).astype(np.uint8)


def _estimate_cognate_rate(likelihood_ratios: Array) -> float:
    """Estimate λ by EM, from the cognate-to-homograph likelihood ratio of each shared form."""
    rate = INITIAL_COGNATE_RATE
    for _ in range(N_EM_ITERATIONS):
        posteriors = rate * likelihood_ratios / (rate * likelihood_ratios + 1 - rate)
        rate = posteriors.sum() / (len(posteriors) + HOMOGRAPH_PRIOR_COUNT)
    return rate


def compute_familiarity(shared_evidence: Array, counts: Array) -> float:
    """Return 1 for a text in a training language, and about 0 for one in an unrelated language.

    `shared_evidence` is the result of `TreebankLexicons.compute_evidence` for words with `counts`.
    """
    strength = np.average(np.ptp(shared_evidence, axis=1), weights=counts)
    return float(min(strength / FULL_FAMILIARITY_STRENGTH, 1))


class TreebankLexicons(NamedTuple):
    """An entry for each frequent word of each training language.

    Attributes:
        word_hashes: A 32-bit hash of the lowercased word.
        language_ids: The index of its language.
        tag_fractions: Its quantized tag distribution, with shape (n_entries, n_upos).
        surprisals: The quantized negative log of its relative frequency.
    """

    word_hashes: Array
    language_ids: Array
    tag_fractions: Array
    surprisals: Array

    @classmethod
    def from_treebanks(cls, treebanks: Sequence[Treebank]) -> Self:
        """Collect the most frequent alphabetic words of `treebanks`, one for each language."""
        lexicons = []
        for language_id, sentences in enumerate(treebanks):
            corpus = Corpus([word.lower() for word, _ in sentence] for sentence in sentences)
            tag_names, tag_ids = factorize(tag for sentence in sentences for _, tag in sentence)
            upos_ids = np.array(list(map(UPOS.index, tag_names)))[tag_ids]
            tag_counts = count_pairs(corpus.ids, upos_ids, (len(corpus.words), len(UPOS))).toarray()
            is_alphabetic = [word[0].isalpha() for word in corpus.words]
            word_ids = np.flatnonzero(is_alphabetic & (corpus.frequencies > 1))
            word_ids = word_ids[:MAX_WORDS_PER_LANGUAGE]
            counts = corpus.frequencies[word_ids]
            tag_fractions = TAG_FRACTION_SCALE * tag_counts[word_ids] / (counts[:, None] + 0.5)
            lexicon = cls(
                word_hashes=_hash_words(corpus.words)[word_ids],
                language_ids=np.full(len(word_ids), language_id, np.uint8),
                tag_fractions=_quantize_to_bytes(tag_fractions),
                surprisals=_quantize_to_bytes(-SURPRISAL_SCALE * np.log(counts / corpus.n_tokens)),
            )
            lexicons.append(lexicon)
        return cls(*map(np.concatenate, zip(*lexicons, strict=True)))

    def compute_evidence(self, words: list[str], counts: Array, probabilities: Array) -> Array:
        """Return log likelihood ratios, which are 0 for a word that no training language has.

        Args:
            words: The text's normalized words.
            counts: Their token counts.
            probabilities: The encoder's predictions, of shape (n_words, n_upos) like the result.
        """
        word_ids = find_keys(_hash_words(words), self.word_hashes)
        entries = np.flatnonzero(word_ids >= 0)
        word_ids = word_ids[entries]
        language_ids = self.language_ids[entries]
        prior = np.average(probabilities, 0, np.sqrt(counts))
        distributions = self.tag_fractions[entries] / TAG_FRACTION_SCALE
        missing_mass = 1 - distributions.sum(axis=1, keepdims=True)
        distributions += missing_mass.clip(0.5 / TAG_FRACTION_SCALE) * prior
        log_frequencies = np.log(counts[word_ids] / counts.sum())
        log_frequency_gaps = log_frequencies + self.surprisals[entries] / SURPRISAL_SCALE

        weighted_ratios = np.full(probabilities.shape, NULL_EVIDENCE_WEIGHT)
        total_weights = np.full(len(words), NULL_EVIDENCE_WEIGHT)
        for language_id in np.unique(language_ids):
            is_in_language = language_ids == language_id
            shared_ids = word_ids[is_in_language]
            predicted = probabilities[shared_ids]
            attested = distributions[is_in_language]
            ratios = 2 * attested / (attested.mean(axis=0) + predicted.mean(axis=0))
            rate = _estimate_cognate_rate((predicted * ratios).sum(axis=1))
            gaps = log_frequency_gaps[is_in_language]
            weights = rate**3 * np.exp(-(gaps**2) / (2 * LOG_FREQUENCY_VARIANCE))
            weighted_ratios[shared_ids] += weights[:, None] * (rate * ratios + 1 - rate)
            total_weights[shared_ids] += weights
        return EVIDENCE_WEIGHT * np.log(weighted_ratios / total_weights[:, None])
