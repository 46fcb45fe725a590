"""Deterministic inference over a whole corpus, with exact sums over the vocabulary."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bmmm._util.arrays import Array, normalize_rows
from bmmm.neural.batches import WORDS_PER_CHUNK, NetworkInput, TokenBatch, WordBatch, select_vectors
from bmmm.neural.devices import upload_batches
from bmmm.neural.network import MaskedPosNetwork, TaggerOutput, compute_log_normalizers
from bmmm.neural.objectives import (
    compute_feature_information,
    compute_teacher_loss,
    count_expected_features,
)


class TagPosteriors(NamedTuple):
    """Three log distributions over the tags of a batch, each of shape (n_tokens, n_classes).

    Attributes:
        tokens: The batch.
        log_local: log P(z|x).
        log_context: log P(z|C).
        log_joint: log(P(z|C) P(x|z) / P(x)), which is not normalized.
    """

    tokens: TokenBatch
    log_local: Tensor
    log_context: Tensor
    log_joint: Tensor


class CorpusPredictor:
    """Runs `network` over `inputs`, with the context-free values of each word computed once.

    Attributes:
        word_embeddings: The result of `embed_words` for the whole vocabulary.
        emission_scores: s(x, z), of shape (n_words, n_classes).
    """

    @torch.no_grad()
    def __init__(self, network: MaskedPosNetwork, inputs: NetworkInput) -> None:
        self.network = network
        self.inputs = inputs
        self.device = network.embeddings.device
        embedding_chunks = []
        score_chunks = []
        for words in upload_batches(inputs.iter_word_batches(), self.device):
            embeddings = network.embed_words(words, None)
            embedding_chunks.append(embeddings)
            mean_vectors = select_vectors(inputs.encoder_vectors, words.mean_vector_indices)
            score_chunks.append(network.score_emissions(words, embeddings, mean_vectors, None))
        self.word_embeddings = torch.cat(embedding_chunks)
        self.emission_scores = torch.cat(score_chunks)

    def store_log_normalizers(self) -> None:
        """Store this corpus's exact log Z(z) in the network, which needs it to tag other texts."""
        log_weights = torch.from_numpy(self.inputs.log_unigram_probabilities).to(self.device)
        log_normalizers = compute_log_normalizers(self.emission_scores, log_weights)
        self.network.log_normalisers.copy_(log_normalizers)

    def iter_word_inputs(self) -> Iterator[tuple[WordBatch, Tensor]]:
        """Yield each chunk of the vocabulary, with the local tagger's input for its words."""
        encoder_vectors = self.inputs.encoder_vectors
        word_batches = upload_batches(self.inputs.iter_word_batches(), self.device)
        embedding_chunks = self.word_embeddings.split(WORDS_PER_CHUNK)
        for words, embeddings in zip(word_batches, embedding_chunks, strict=True):
            mean_vectors = select_vectors(encoder_vectors, words.mean_vector_indices)
            yield words, self.network.compute_tagger_inputs(embeddings, mean_vectors, None)

    @torch.no_grad()
    def iter_tagger_outputs(self) -> Iterator[tuple[TokenBatch, TaggerOutput]]:
        """Yield each batch of the corpus, in order, with the local tagger's output."""
        encoder_vectors = self.inputs.encoder_vectors
        for tokens in upload_batches(self.inputs.iter_token_batches(), self.device):
            token_vectors = select_vectors(encoder_vectors, tokens.token_indices)
            yield tokens, self.network.tag_tokens(tokens, self.word_embeddings, token_vectors, None)

    @torch.no_grad()
    def iter_posteriors(self) -> Iterator[TagPosteriors]:
        """Yield the tag distributions of each batch of the corpus, in order."""
        for tokens, output in self.iter_tagger_outputs():
            log_context = self._predict_all_from_context(output.codes, tokens)
            scores = self.emission_scores[tokens.word_indices]
            log_joint = log_context + scores - self.network.log_normalisers
            yield TagPosteriors(tokens, output.log_probabilities, log_context, log_joint)

    def _predict_all_from_context(self, codes: Tensor, tokens: TokenBatch) -> Tensor:
        """Return log P(z|C) for every token, of shape (n_tokens, n_classes)."""
        mask_rate = self.network.config.mask_rate
        if mask_rate is None:
            return self.network.predict_from_context(codes, tokens, None)
        # Each pass masks every `stride`th tag, which is about the mask rate of training.
        stride = max(2, round(1 / mask_rate))
        n_tokens = len(codes)
        log_context = codes.new_empty(n_tokens, self.network.sizes.n_classes)
        for offset in range(min(stride, n_tokens)):
            masked_indices = torch.arange(offset, n_tokens, stride, device=self.device)
            masked = tokens._replace(masked_indices=masked_indices)
            log_context[masked_indices] = self.network.predict_from_context(codes, masked, None)
        return log_context

    @torch.no_grad()
    def iter_probabilities(self) -> Iterator[Array]:
        """Yield shape (n_tokens, n_classes) for each batch, as `config.tagging` selects."""
        tagging = self.network.config.tagging
        if tagging == "local":
            for _, output in self.iter_tagger_outputs():
                yield output.log_probabilities.exp().cpu().numpy()
        else:
            for posteriors in self.iter_posteriors():
                logits = posteriors.log_context if tagging == "context" else posteriors.log_joint
                yield logits.softmax(1).cpu().numpy()

    def classify_tokens(self) -> tuple[Array, Array]:
        """Return each token's class, and for each word the mean distribution of its tokens.

        The shapes are (n_tokens,) and (n_words, n_classes).
        """
        labels = np.empty(self.inputs.n_tokens, np.int32)
        word_totals = np.zeros((self.inputs.n_words, self.network.sizes.n_classes))
        start = 0
        for probabilities in self.iter_probabilities():
            stop = start + len(probabilities)
            labels[start:stop] = probabilities.argmax(1)
            np.add.at(word_totals, self.inputs.word_ids[start:stop], probabilities)
            start = stop
        return labels, normalize_rows(word_totals).astype(np.float32)

    @torch.no_grad()
    def compute_loss(self, teacher_tags: Tensor | None = None) -> float:
        """Return -log P(x|C) in nats per token, plus the feature and teacher terms.

        Args:
            teacher_tags: The teacher's tag for each token of the corpus, if there is a teacher.
        """
        config = self.network.config
        n_tokens = self.inputs.n_tokens
        total = torch.zeros((), device=self.device)
        if self.network.reconstructs_features:
            total -= config.feature_loss * n_tokens * self._compute_feature_information()
        for tokens, log_local, log_context, log_joint in self.iter_posteriors():
            total -= log_joint.logsumexp(1).sum()
            if teacher_tags is not None:
                teacher_loss = compute_teacher_loss(log_local, log_context, teacher_tags, tokens)
                total += config.anchor * len(log_local) * teacher_loss
        log_unigrams = self.inputs.log_unigram_probabilities[self.inputs.word_ids]
        unigram_entropy = -log_unigrams.mean(dtype=float)
        return float(total.item() / n_tokens + unigram_entropy)

    def _compute_feature_information(self) -> Tensor:
        log_weights = torch.from_numpy(self.inputs.log_unigram_probabilities).to(self.device)
        chunks = zip(self.iter_word_inputs(), log_weights.split(WORDS_PER_CHUNK), strict=True)
        chunk_counts = (
            count_expected_features(self.network, words, word_inputs, chunk_log_weights)
            for (words, word_inputs), chunk_log_weights in chunks
        )
        return compute_feature_information(reduce(torch.add, chunk_counts))
