"""The vocabulary of a training corpus, which converts any corpus to network inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from torch import Tensor

from bmmm._util.arrays import Array
from bmmm._util.sparse import Sparse
from bmmm.features import Extractor, FeatureKind, FeatureTable, extract
from bmmm.neural.batches import NetworkInput
from bmmm.neural.config import Config
from bmmm.neural.spelling import encode_spellings
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.normalization import Normalizer, normalize_corpus


def apply_hellinger_transform(table: FeatureTable) -> Sparse:
    """Return the square roots of the relative frequencies within each span of `table`.

    Each span of a row then has an L2 norm of 1, unless its counts sum to less than 1.
    """
    blocks = []
    for span in table.spans.values():
        counts = table.matrix[:, span].astype(np.float32)
        row_totals = np.maximum(counts.sum(1), 1)
        counts.data /= np.repeat(row_totals, np.diff(counts.indptr))
        blocks.append(counts.sqrt())
    return sparse.hstack(blocks, format="csr")


def create_identity_normalizer(counts: Counts) -> Normalizer:
    """Return a normalizer that leaves words unchanged, for the vocabulary of `counts`."""
    return Normalizer(counts, counts.words, np.arange(len(counts.words)), rules_version=0)


@dataclass
class NetworkVocabulary:
    """The normalized training words, with their embedding indices, features and characters.

    Attributes:
        normalizer: Maps words to the normalized vocabulary, which is sorted by frequency.
        n_embedded_words: The number of leading normalized words that have embeddings.
        extractor: Computes the features of out-of-vocabulary words.
        features: The feature vector of each normalized word.
    """

    normalizer: Normalizer
    n_embedded_words: int
    extractor: Extractor | None = None
    features: Sparse | None = None

    @classmethod
    def from_corpus(
        cls,
        corpus: Corpus,
        features: Sequence[FeatureKind] = (),
        min_count: int = 1,
        normalize: bool = False,
    ) -> Self:
        """Build the vocabulary of a training corpus.

        Args:
            corpus: The training corpus.
            features: The features to extract for each word.
            min_count: The minimum frequency of a normalized word that has its own embedding.
            normalize: Whether to normalize case and digits.
        """
        if normalize:
            text, normalized_ids = normalize_corpus(corpus)
            normalizer = Normalizer(corpus, text.words, normalized_ids)
        else:
            text = corpus
            normalizer = create_identity_normalizer(corpus)
        n_embedded_words = int((text.frequencies >= min_count).sum())
        if not features:
            return cls(normalizer, n_embedded_words)
        table = extract(text, features)
        return cls(normalizer, n_embedded_words, table.extractor, apply_hellinger_transform(table))

    @cached_property
    def alphabet(self) -> str:
        """The distinct characters of the normalized words, in sorted order."""
        return "".join(sorted(set("".join(self.normalizer.words))))

    def encode_corpus(
        self, corpus: Corpus, config: Config, token_vectors: Tensor | None = None
    ) -> NetworkInput:
        """Convert a corpus to network inputs.

        Args:
            corpus: The training corpus, or any other.
            config: The network's settings.
            token_vectors: A pretrained encoder's vector for each token of `corpus`.
        """
        forms, merged_text, merged_ids, normalized_ids = self.normalizer.normalize_text(corpus)
        # An out-of-vocabulary word has the id -1, so it gets row 0, as a rare word does.
        embedding_indices = np.where(normalized_ids < self.n_embedded_words, normalized_ids + 1, 0)
        features = self._gather_features(merged_text, merged_ids, normalized_ids)
        spellings = encode_spellings(forms, self.alphabet) if config.char_dim else []
        return NetworkInput(
            corpus, config, embedding_indices[merged_ids], spellings, features, token_vectors
        )

    def _gather_features(
        self, merged_text: Counts, merged_ids: Array, normalized_ids: Array
    ) -> Sparse | None:
        """Return a feature vector for each original word, from the fields of a `NormalizedText`.

        A training word keeps its stored vector, since a short text's counts would be noisier.
        """
        if self.extractor is None or self.features is None:
            return None
        features = self.features
        row_indices = normalized_ids.copy()
        oov_ids = np.flatnonzero(normalized_ids < 0)
        if len(oov_ids):
            blocks = self.extractor.transform(merged_text, oov_ids)
            oov_table = FeatureTable.from_blocks(merged_text, blocks, self.extractor)
            row_indices[oov_ids] = features.shape[0] + np.arange(len(oov_ids))
            features = sparse.vstack([features, apply_hellinger_transform(oov_table)], format="csr")
        return features[row_indices[merged_ids]]
