"""The fitted token-level mixture model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from bmmm._util.arrays import Array, normalize_rows, softmax
from bmmm._util.sparse import Sparse, count_pairs
from bmmm.features.extractor import Extractor
from bmmm.io.corpus_reader import require_corpus
from bmmm.models.base import Model, Tagger
from bmmm.models.mixture_scorer import MixtureScorer
from bmmm.models.spec import Spec
from bmmm.models.word_classes import WordClasses
from bmmm.sampler.count_table import CountTable
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
lazy from bmmm.sampler.chain import Chain


@dataclass(frozen=True)
class MixtureTagger(Tagger):
    """A tagger that scores each token's own features against the fitted counts."""

    scorer: MixtureScorer

    def predict_probabilities(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        """Return a new array of shape (n_tokens, n_classes) for `corpus`."""
        _, scores = self.scorer.score_tokens(corpus, keep_scores=True)
        return softmax(scores)

    def predict_labels(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        """Return the most probable class of each token of `corpus`."""
        labels, _ = self.scorer.score_tokens(corpus)
        return labels


class TokenModel(Model):
    """The model of the method "tokens". `classes` has the most frequent class of each word.

    Args:
        text: The training text.
        extractor: The fitted features.
        table: The class-by-feature counts.
        token_counts: Each word's token count in each class, of shape (n_words, n_classes).
        spec: The completed specification.
        trace: The training history.
    """

    extractor: Extractor
    tagger: MixtureTagger

    def __init__(
        self,
        text: Counts,
        extractor: Extractor,
        table: CountTable,
        token_counts: Sparse,
        spec: Spec,
        trace: Mapping[str, Array],
    ) -> None:
        self.extractor = extractor
        self.tagger = MixtureTagger(MixtureScorer(extractor, table))
        self._token_counts = token_counts
        super().__init__(text, token_counts.argmax(axis=1), spec, trace)

    @classmethod
    def from_chain(
        cls,
        corpus: Corpus,
        extractor: Extractor,
        chain: Chain,
        spec: Spec,
        trace: Mapping[str, Array],
    ) -> Self:
        """Build the model from a `chain` that has a label for each token of `corpus`."""
        shape = (len(corpus.words), chain.table.n_classes)
        token_counts = count_pairs(corpus.ids, chain.labels, shape)
        return cls(corpus, extractor, chain.table, token_counts, spec, trace)

    def count_class_tokens(self) -> Sparse:
        """Return each training word's token count in each class, of shape (n_words, n_classes)."""
        return self._token_counts

    def _compute_distributions(self, word_ids: Array) -> Array:
        return normalize_rows(self._token_counts[word_ids].toarray())

    def _compute_oov_distributions(self, text: Counts, word_ids: Array) -> Array:
        corpus = require_corpus(text)
        shape = (len(corpus.words), self.n_classes)
        token_counts = count_pairs(corpus.ids, self.label_tokens(corpus), shape)
        return normalize_rows(token_counts[word_ids].toarray())

    def _export_parameters(self) -> dict[str, Any]:
        return {
            "count_table": self.tagger.scorer.table.to_state(),
            "token_counts": self._token_counts,
        }

    def _load_parameters(self, parameters: dict[str, Any]) -> None:
        table = CountTable.from_state(
            self.extractor.layout, self.n_classes, parameters["count_table"]
        )
        self.tagger = MixtureTagger(MixtureScorer(self.extractor, table))
        self._token_counts = parameters["token_counts"]
        if self._token_counts.shape != (len(self.words), self.n_classes):
            raise ValueError(f"by_word has the wrong shape {self._token_counts.shape}")
