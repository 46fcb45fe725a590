"""Conversion of a corpus to batches of index tensors.

Everything whose size depends on the data (distinct words, trie nodes, masked positions) is computed
here, on the host, so that a training step never synchronizes with a GPU.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bmmm._util.arrays import Array, compute_offsets, concatenate_ranges
from bmmm._util.sparse import Sparse
from bmmm.neural.config import Config
from bmmm.neural.context import PackedGrid, pack_sequences
from bmmm.neural.spelling import PrefixTrie, Subtrie
from bmmm.text.corpus import Corpus

MAX_SEQUENCE_LENGTH = 128  # A longer sentence is split into several sequences.
INFERENCE_BATCH_SIZE = 256  # In sequences.
WORDS_PER_CHUNK = 8192
TOKENS_PER_CHUNK = 8192


class FeatureBags(NamedTuple):
    """Sparse feature rows in the format of `torch.nn.functional.embedding_bag`."""

    column_indices: Tensor
    row_offsets: Tensor
    values: Tensor


class WordBatch(NamedTuple):
    """The local tagger's inputs for a set of word types.

    Attributes:
        embedding_indices: Each word's row in the embedding table. Row 0 is the unknown word.
        mean_vector_indices: The row of each word's mean vector in `NetworkInput.encoder_vectors`.
        subtries: The words' forward and backward character tries, if there is a character LSTM.
        features: The words' sparse features, if there are any.
    """

    embedding_indices: Tensor
    mean_vector_indices: Tensor
    subtries: list[Subtrie]
    features: FeatureBags | None


class TokenBatch(NamedTuple):
    """The concatenated tokens of several sequences.

    Attributes:
        token_indices: Each token's index in the corpus.
        word_indices: Each token's index in the accompanying `WordBatch`, or in the vocabulary.
        grid: The packed layout of the sequences.
        masked_indices: The tokens to predict. None predicts each token from all the others.
        token_weights: Each token's weight in a mean, if the batch has padding tokens.
        target_weights: The same for each token to predict.
    """

    token_indices: Tensor
    word_indices: Tensor
    grid: PackedGrid
    masked_indices: Tensor | None
    token_weights: Tensor | None = None
    target_weights: Tensor | None = None

    def average_tokens(self, values: Tensor) -> Tensor:
        """Return the mean of `values`, of shape (n_tokens, ...), without the padding."""
        return values.mean(0) if self.token_weights is None else self.token_weights @ values

    def average_targets(self, values: Tensor) -> Tensor:
        """Return the mean of `values`, of shape (n_targets, ...), without the padding."""
        return values.mean(0) if self.target_weights is None else self.target_weights @ values

    def select_targets(self, values: Tensor) -> Tensor:
        """Return the rows of `values`, of shape (n_tokens, ...), for the tokens to predict."""
        if self.masked_indices is None:
            return values
        return values.index_select(0, self.masked_indices)


class TrainingBatch(NamedTuple):
    """The inputs of one training step.

    Attributes:
        words: The word types that the sums over the vocabulary range over.
        log_weights: Each word's log P(x) in those sums.
        tokens: The tokens, whose `word_indices` refer to `words`.
    """

    words: WordBatch
    log_weights: Tensor
    tokens: TokenBatch


def append_word_means(token_vectors: Tensor, corpus: Corpus) -> Tensor:
    """Return `token_vectors`, followed by the mean vector of each word type."""
    device = token_vectors.device
    totals = torch.zeros(len(corpus.words), token_vectors.shape[1], device=device)
    id_chunks = torch.from_numpy(corpus.ids).to(device).split(TOKENS_PER_CHUNK)
    # The sum needs float32, and a float32 copy of all the vectors might not fit in memory.
    for word_ids, vectors in zip(id_chunks, token_vectors.split(TOKENS_PER_CHUNK), strict=True):
        totals.index_add_(0, word_ids, vectors.float())
    means = totals / torch.from_numpy(corpus.frequencies).to(device)[:, None]
    return torch.cat([token_vectors, means.to(token_vectors.dtype)])


def _split_sentences(sentence_offsets: Array) -> Array:
    """Return the start of each non-empty sequence of at most `MAX_SEQUENCE_LENGTH` tokens."""
    sequence_counts = -(-np.diff(sentence_offsets) // MAX_SEQUENCE_LENGTH)
    indices_in_sentence = concatenate_ranges(np.zeros_like(sequence_counts), sequence_counts)
    sentence_starts = np.repeat(sentence_offsets[:-1], sequence_counts)
    return sentence_starts + MAX_SEQUENCE_LENGTH * indices_in_sentence


def select_vectors(encoder_vectors: Tensor | None, indices: Tensor) -> Tensor | None:
    """Return the rows `indices` of `NetworkInput.encoder_vectors`, if there is an encoder."""
    return None if encoder_vectors is None else encoder_vectors.index_select(0, indices)


class NetworkInput:
    """A corpus encoded for the network, and the source of its batches.

    Args:
        corpus: The tokens.
        config: The network's settings.
        embedding_indices: Each word's row in the embedding table.
        spellings: Each word's character ids. It is unused if `config.char_dim` is 0.
        features: The sparse features, of shape (n_words, n_features).
        token_vectors: A pretrained encoder's output, of shape (n_tokens, encoder_dim).

    Attributes:
        word_ids: Each token's word id.
        encoder_vectors: `token_vectors`, followed by the mean vector of each word.
        log_unigram_probabilities: Each word's log P(x).
        sequence_starts: The index of each sequence's first token.
        sequence_lengths: The number of tokens in each sequence.
    """

    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        embedding_indices: Array,
        spellings: list[list[int]],
        features: Sparse | None = None,
        token_vectors: Tensor | None = None,
    ) -> None:
        self.word_ids = corpus.ids
        self.n_tokens = len(corpus.ids)
        self.n_words = len(embedding_indices)
        self.config = config
        self.embedding_indices = embedding_indices
        self.features = features
        self.encoder_vectors = None
        if token_vectors is not None:
            self.encoder_vectors = append_word_means(token_vectors, corpus)
        unigram_probabilities = corpus.frequencies / self.n_tokens
        self.log_unigram_probabilities = np.log(unigram_probabilities).astype(np.float32)
        self.tries = []
        if config.char_dim:
            reversed_spellings = [spelling[::-1] for spelling in spellings]
            self.tries = [PrefixTrie(spellings), PrefixTrie(reversed_spellings)]
        self.sequence_starts = _split_sentences(corpus.offsets)
        self.sequence_lengths = np.diff(self.sequence_starts, append=self.n_tokens)

    def build_word_batch(self, word_ids: Array) -> WordBatch:
        """Gather the local tagger's inputs for `word_ids`."""
        feature_bags = None
        if self.features is not None:
            feature_rows = self.features[word_ids]
            feature_bags = FeatureBags(
                column_indices=torch.from_numpy(feature_rows.indices).long(),
                row_offsets=torch.from_numpy(feature_rows.indptr[:-1]).long(),
                values=torch.from_numpy(feature_rows.data),
            )
        return WordBatch(
            embedding_indices=torch.from_numpy(self.embedding_indices[word_ids]),
            mean_vector_indices=torch.from_numpy(word_ids + self.n_tokens),
            subtries=[trie.extract_subtrie(word_ids) for trie in self.tries],
            features=feature_bags,
        )

    @cached_property
    def all_words(self) -> WordBatch:
        """The local tagger's inputs for the whole vocabulary."""
        return self.build_word_batch(np.arange(self.n_words))

    def iter_word_batches(self) -> Iterator[WordBatch]:
        """Yield the whole vocabulary in order, `WORDS_PER_CHUNK` words at a time."""
        for start in range(0, self.n_words, WORDS_PER_CHUNK):
            stop = min(start + WORDS_PER_CHUNK, self.n_words)
            yield self.build_word_batch(np.arange(start, stop))

    def build_token_batch(self, starts: Array, lengths: Array) -> TokenBatch:
        """Pack the sequences with these `starts` and `lengths`, without masking.

        The result's `word_indices` refer to the whole vocabulary.
        """
        token_indices = concatenate_ranges(starts, lengths)
        return TokenBatch(
            token_indices=torch.from_numpy(token_indices),
            word_indices=torch.from_numpy(self.word_ids[token_indices]).long(),
            grid=pack_sequences(lengths, gap=self.config.width or 1),
            masked_indices=None,
        )

    def iter_token_batches(self) -> Iterator[TokenBatch]:
        """Yield the whole corpus in order, without masking."""
        for start in range(0, len(self.sequence_starts), INFERENCE_BATCH_SIZE):
            span = slice(start, start + INFERENCE_BATCH_SIZE)
            yield self.build_token_batch(self.sequence_starts[span], self.sequence_lengths[span])

    def build_training_batch(
        self, starts: Array, lengths: Array, rng: np.random.Generator
    ) -> TrainingBatch:
        """Pack the sequences with these `starts` and `lengths`, and sample a mask from `rng`."""
        tokens = self.build_token_batch(starts, lengths)
        n_tokens = len(tokens.token_indices)
        if self.config.mask_rate is not None:
            n_masked = max(1, round(self.config.mask_rate * n_tokens))
            masked_indices = rng.choice(n_tokens, n_masked, replace=False)
            tokens = tokens._replace(masked_indices=torch.from_numpy(masked_indices))
        if self.config.exact:
            log_weights = torch.from_numpy(self.log_unigram_probabilities)
            return TrainingBatch(self.all_words, log_weights, tokens)
        word_ids, word_indices, word_counts = np.unique(
            tokens.word_indices.numpy(), return_inverse=True, return_counts=True
        )
        return TrainingBatch(
            words=self.build_word_batch(word_ids),
            log_weights=torch.from_numpy(np.log(word_counts / n_tokens)).float(),
            tokens=tokens._replace(word_indices=torch.from_numpy(word_indices)),
        )

    def iter_shuffled_spans(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        """Yield the sequence starts and lengths of each batch in one shuffled pass."""
        starts = self.sequence_starts
        lengths = self.sequence_lengths
        if self.config.rechunk:
            permuted_lengths = rng.permutation(lengths)
            starts = np.append(starts, compute_offsets(permuted_lengths)[:-1])
            lengths = np.append(lengths, permuted_lengths)
        n_batches = -(-len(starts) // self.config.batch_size)
        for sequence_indices in np.array_split(rng.permutation(len(starts)), n_batches):
            yield starts[sequence_indices], lengths[sequence_indices]

    def iter_epoch_batches(
        self, seed: Sequence[int], rank: int = 0, world_size: int = 1
    ) -> Iterator[TrainingBatch]:
        """Yield one process's shard of an epoch. Every process gets the same number of batches.

        Args:
            seed: The seed of the epoch, which is the same in every process.
            rank: The index of this process.
            world_size: The number of processes.
        """
        shuffle_rng = np.random.default_rng(seed)
        mask_rng = np.random.default_rng([*seed, rank + 1])
        spans = list(self.iter_shuffled_spans(shuffle_rng))
        n_steps = max(-(-len(spans) // world_size), self.config.min_steps)
        while len(spans) < n_steps * world_size:
            spans.extend(self.iter_shuffled_spans(shuffle_rng))
        for starts, lengths in spans[rank::world_size][:n_steps]:
            yield self.build_training_batch(starts, lengths, mask_rng)
