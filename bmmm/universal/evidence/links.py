"""Evidence from a translation: the tags of the words that each word is aligned with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.sparse import Sparse, count_pairs, encode_one_hot, get_row_indices
from bmmm.features.token_links import TokenLinks
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize
from bmmm.text.shapes import is_punctuation
from bmmm.universal.evidence.head import Evidence, compute_agreement, compute_confidence
from bmmm.universal.evidence.translation_tags import count_linked_tags

MAX_GLOSSES = 3
MIN_GLOSS_FRACTION = 0.1
# The head was trained on short texts, in which few words are more frequent than this.
MAX_TRAINED_COUNT = 200
POSTERIOR_SCALE = 100  # Link posteriors are summed as integer percentages.


@dataclass(frozen=True)
class WordLinks:
    """The links between the normalized words of a text and the words of one translation.

    Attributes:
        target: The translation.
        tag_counts: The expected number of links to each UPOS tag, of shape (n_words, n_upos).
        link_counts: The expected number of links, of shape (n_words, len(target.words)).
        paired_counts: Each word's token count in the sentences that have a translation.
    """

    target: Corpus
    tag_counts: Array
    link_counts: Sparse
    paired_counts: Array

    @classmethod
    def from_token_links(
        cls, links: TokenLinks, normalized_ids: Array, target_distributions: Array
    ) -> Self:
        """Sum `links` by word.

        Args:
            links: The alignment.
            normalized_ids: The id of each word of its source.
            target_distributions: The UPOS probabilities of each word of its target.
        """
        bitext = links.bitext
        source_ids = normalized_ids[bitext.source.ids]
        n_words = int(normalized_ids.max()) + 1
        link_counts = count_pairs(
            source_ids[links.source_tokens],
            bitext.target.ids[links.target_tokens],
            (n_words, len(bitext.target.words)),
            counts=np.rint(POSTERIOR_SCALE * links.posteriors).astype(np.int64),
        )
        is_translated = (np.diff(bitext.target_offsets) > 0).repeat(np.diff(bitext.source_offsets))
        paired_ids = source_ids[bitext.source_tokens[: len(is_translated)][is_translated]]
        paired_counts = np.bincount(paired_ids, minlength=n_words)
        tag_counts = count_linked_tags(
            bitext.target,
            target_distributions,
            links.target_tokens,
            source_ids[links.source_tokens],
            links.posteriors,
            n_words,
        )
        return cls(bitext.target, tag_counts, link_counts / POSTERIOR_SCALE, paired_counts)

    @property
    def word_ids(self) -> Array:
        """The words that occur in a translated sentence. The lack of a link is evidence too."""
        return np.flatnonzero(self.paired_counts)

    @property
    def linked_fraction(self) -> float:
        """The expected fraction of the translated tokens that have a link."""
        return float(self.link_counts.sum() / max(self.paired_counts.sum(), 1))

    def compute_evidence(self, log_probabilities: Array) -> Evidence:
        """Return a row for each of `word_ids`, whose prior is `log_probabilities`."""
        link_counts = self.link_counts[self.word_ids]
        paired_counts = self.paired_counts[self.word_ids]
        totals = link_counts.sum(axis=1)
        fractions = link_counts.multiply(1 / totals.clip(1e-3)[:, None]).tocsr()
        distributions = normalize_rows(self.tag_counts[self.word_ids])
        linked_fractions = (totals / paired_counts).clip(max=1)
        agreement = compute_agreement(log_probabilities, distributions, totals)
        is_capitalized = np.array([word[0].isupper() for word in self.target.words], float)
        columns = [
            totals > 0,
            linked_fractions,
            np.log1p(totals.clip(max=MAX_TRAINED_COUNT)) / 2,
            np.log(paired_counts.clip(max=MAX_TRAINED_COUNT)) / 2,
            paired_counts == 1,
            fractions.power(2).sum(axis=1),
            fractions @ is_capitalized,
            fractions @ np.log(self.target.frequencies / self.target.n_tokens) / 4,
            5 * np.clip(agreement, 0, 0.3),
            compute_confidence(log_probabilities, paired_counts),
            np.log(np.clip(paired_counts.sum(), 1_000, 30_000) / 10_000),
        ]
        features = np.column_stack(np.broadcast_arrays(*columns))
        discounted = distributions * (totals / (1 + paired_counts))[:, None].clip(max=1)
        return Evidence(np.stack([distributions, discounted], axis=1), features)

    def select_glosses(self, words: list[str]) -> dict[str, list[str]]:
        """Return the target words that each of the text's `words` is most often linked to.

        Case variants are pooled, and written in their most frequent form. Punctuation is no gloss
        for a word.
        """
        target_words = self.target.words
        lowercased, lowercased_ids = factorize(map(str.lower, target_words))
        _, representative_ids = np.unique(lowercased_ids, return_index=True)
        pooled_counts = self.link_counts @ encode_one_hot(lowercased_ids, len(lowercased))
        rows = get_row_indices(pooled_counts)
        row_totals = pooled_counts.sum(axis=1)
        entries = np.flatnonzero(pooled_counts.data >= MIN_GLOSS_FRACTION * row_totals[rows])
        entries = entries[np.lexsort((-pooled_counts.data[entries], rows[entries]))]
        target_ids = representative_ids[pooled_counts.indices[entries]]
        glosses: dict[str, list[str]] = {}
        for row, target_id in zip(rows[entries].tolist(), target_ids.tolist(), strict=True):
            gloss = target_words[target_id]
            if gloss.isalnum() or not is_punctuation(gloss) or is_punctuation(words[row]):
                glosses.setdefault(words[row], []).append(gloss)
        return {word: linked_words[:MAX_GLOSSES] for word, linked_words in glosses.items()}
