"""Scores the words or tokens of a new text against a fitted count table."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bmmm._util.arrays import Array
from bmmm.features.extractor import Extractor
from bmmm.features.short_text import Token, can_list_columns, list_columns
from bmmm.sampler.count_table import CountTable
from bmmm.sampler.numpy_scorer import NumpyScorer
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.normalization import merge_forms
lazy from bmmm.sampler.scoring import score_words

MAX_SHORT_TEXT_TOKENS = 300


class MixtureScorer:
    """Scores new text, with sparse matrices and the compiled kernel unless the text is short.

    Each method returns the most probable class of each row, and unnormalized log probabilities of
    shape (n_rows, n_classes). Those may be empty unless `keep_scores` is true.

    Attributes:
        extractor: The fitted features.
        table: The class-by-feature counts.
    """

    def __init__(self, extractor: Extractor, table: CountTable) -> None:
        self.extractor = extractor
        self.table = table

    def score_forms(
        self, text: Counts, forms: list[str], word_ids: Array, keep_scores: bool = False
    ) -> tuple[Array, Array]:
        """Score word types by their normalized forms.

        Args:
            text: The new text.
            forms: The form of each of `text.words`. Words with equal forms pool their contexts.
            word_ids: The words to score.
            keep_scores: Whether the log probabilities are needed.
        """
        if isinstance(text, Corpus) and self._is_short(text):
            words = [forms[word_id] for word_id in word_ids.tolist()]
            tokens_by_word: dict[str, list[Token]] = {word: [] for word in words}
            for sentence, position in _list_tokens(text, forms):
                if sentence[position] in tokens_by_word:
                    tokens_by_word[sentence[position]].append((sentence, position))
            return self._score_short_text(words, [tokens_by_word[word] for word in words])
        merged_text, merged_ids = merge_forms(text, forms)
        blocks = self.extractor.transform(merged_text, merged_ids[word_ids])
        return score_words(self.table, blocks, keep_scores=keep_scores)

    def score_tokens(self, corpus: Corpus, keep_scores: bool = False) -> tuple[Array, Array]:
        """Score each token of `corpus` by its own features."""
        if self._is_short(corpus):
            tokens = _list_tokens(corpus, corpus.words)
            words = [sentence[position] for sentence, position in tokens]
            return self._score_short_text(words, [[token] for token in tokens])
        blocks = self.extractor.transform(corpus, per_token=True)
        return score_words(self.table, blocks, keep_scores=keep_scores)

    @cached_property
    def _numpy_scorer(self) -> NumpyScorer | None:
        if not can_list_columns(self.extractor):
            return None
        return NumpyScorer(self.table, self.extractor.layout)

    def _is_short(self, corpus: Corpus) -> bool:
        return len(corpus.ids) <= MAX_SHORT_TEXT_TOKENS and self._numpy_scorer is not None

    def _score_short_text(
        self, words: list[str], tokens_by_row: Sequence[Sequence[Token]]
    ) -> tuple[Array, Array]:
        assert self._numpy_scorer is not None
        scores = self._numpy_scorer.score_columns(
            list_columns(self.extractor, words, tokens_by_row)
        )
        return scores.argmax(axis=1).astype(np.int32), scores

    def __getstate__(self) -> dict[str, Any]:
        return {"extractor": self.extractor, "table": self.table}


def _list_tokens(corpus: Corpus, forms: list[str]) -> list[Token]:
    """Return the tokens of `corpus`, with word i replaced by `forms[i]`."""
    token_forms = [forms[word_id] for word_id in corpus.ids.tolist()]
    sentences = [token_forms[start:stop] for start, stop in pairwise(corpus.offsets.tolist())]
    return [(sentence, position) for sentence in sentences for position in range(len(sentence))]
