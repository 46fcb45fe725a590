"""The Masked Part-of-Speech Model (Zhou, Zhang and Bansal, NAACL 2022).

A local tagger gives P(z|x) for each word x. Tags are sampled from it, some are masked, and a
context encoder predicts each masked tag from the rest, C. The loss is on the word:

    -log P(x|C) = -log sum_z P(z|C) P(x|z)

    P(x|z) = P(x) exp s(x, z) / Z(z),    Z(z) = sum_x' P(x') exp s(x', z)

P(x) is the word's relative frequency. When P(x|z) is tied to the tagger, the emission score is
s = log P(z|x), so that Z(z) = P(z) and this is Bayes' rule. Otherwise s is the dot product of word
and tag vectors. Pretrained word vectors add that product to the tied s. Z is a mean over tokens,
which a training step estimates by the mean over its batch. The training losses omit the constant
-log P(x).

With `feature_loss`, a tag must also reconstruct its word's features f, through a P(f|z) that is
derived from the tagger by Bayes' rule in the same way.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from bmmm.neural.batches import TokenBatch, WordBatch
from bmmm.neural.config import Config
from bmmm.neural.context import create_context_encoder
from bmmm.neural.layers import (
    FeedForward,
    HiddenLayer,
    LinearLayer,
    apply_dropout,
    create_embedding_table,
    create_normal_parameter,
    sample_gumbel_softmax,
)
from bmmm.neural.spelling import CharacterLSTM

# With torch's default scale, P(z|x) is nearly uniform for dozens of epochs, so samples are noise.
TAGGER_INIT_GAIN = 6
# Small, so that a rare word's class depends on its spelling and not on its initial embedding.
WORD_EMBEDDING_STD = 0.01
FEATURE_EMBEDDING_STD = 0.1


class NetworkSizes(NamedTuple):
    """The dimensions that depend on the data.

    Attributes:
        n_classes: The number of tags.
        n_words: The number of word embeddings, excluding the unknown word's.
        n_characters: The number of character embeddings, excluding the unknown character's.
        n_features: The number of sparse features.
        vector_dim: The size of a pretrained word vector, or 0.
        encoder_dim: The size of a pretrained encoder's vector, or 0.
    """

    n_classes: int
    n_words: int
    n_characters: int
    n_features: int = 0
    vector_dim: int = 0
    encoder_dim: int = 0

    def to_state(self) -> dict[str, int]:
        """Return the sizes under the model file's keys."""
        return self._asdict()

    @classmethod
    def from_state(cls, state: Mapping[str, int]) -> Self:
        """Invert `to_state`."""
        return cls(*(state[key] for key in cls._fields))


class TaggerOutput(NamedTuple):
    """The local tagger's output for a batch of tokens.

    Attributes:
        logits: Shape (n_tokens, n_classes).
        log_probabilities: log P(z|x), of shape (n_tokens, n_classes).
        codes: The context encoder's input, of shape (n_tokens, code_dim).
    """

    logits: Tensor
    log_probabilities: Tensor
    codes: Tensor


class MaskedPosNetwork(nn.Module):
    """MPoSM's layers. The names of its submodules, parameters and buffers are saved in model files.

    The methods share these arguments:

    - `word_embeddings` is the result of `embed_words`.
    - `token_vectors` has a pretrained encoder's vector for each token, or is None.
    - `mean_vectors` has the mean of those vectors over the corpus for each word, or is None.
    - `generator` drives dropout and sampling. None selects evaluation mode.

    Attributes:
        embeddings: The word embeddings, or the frozen pretrained word vectors.
        adapter: A hidden layer over pretrained word vectors or encoder vectors.
        spelling: The character Bi-LSTM.
        features: The embeddings of the sparse features.
        tagger: The local tagger's output layer, which gives P(z|x).
        word_code: The hidden layer that replaces the tag as the code in MPoSM-Word.
        context: The context encoder.
        predictor: The layers that map an encoded context to P(z|C).
        tag_vectors: The tag embeddings of the untied part of s(x, z).
        emitter: The layers that map `tag_vectors` to the space of the word embeddings.
        log_normalisers: log Z(z) over the training corpus.
    """

    log_normalisers: Tensor

    def __init__(self, config: Config, sizes: NetworkSizes, generator: Generator) -> None:
        super().__init__()
        self.config = config
        self.sizes = sizes
        self.has_emitter = not config.tie or sizes.vector_dim > 0
        self.reconstructs_features = config.feature_loss > 0 and sizes.n_features > 0
        hidden_dim = config.hidden_dim
        word_dim = sizes.vector_dim or config.word_dim
        pretrained_dim = sizes.encoder_dim or sizes.vector_dim

        self.embeddings = create_embedding_table(
            sizes.n_words, word_dim, WORD_EMBEDDING_STD, generator
        )
        self.embeddings.requires_grad_(not sizes.vector_dim)
        input_dim = word_dim
        self.adapter = None
        if pretrained_dim:
            self.adapter = HiddenLayer(pretrained_dim, hidden_dim, config.dropout, generator)
            input_dim = hidden_dim
        self.spelling = None
        if config.char_dim:
            self.spelling = CharacterLSTM(sizes.n_characters, config.char_dim, generator)
            input_dim += 2 * config.char_dim
        self.features = None
        if sizes.n_features:
            self.features = create_normal_parameter(
                (sizes.n_features, config.feature_dim), FEATURE_EMBEDDING_STD, generator
            )
            input_dim += config.feature_dim
        self.tagger = LinearLayer(input_dim, sizes.n_classes, generator)
        self.tagger.weight.data *= TAGGER_INIT_GAIN

        code_dim = sizes.n_classes
        self.word_code = None
        if config.word_inputs:
            self.word_code = HiddenLayer(input_dim, hidden_dim, config.dropout, generator)
            code_dim = hidden_dim
        self.context = create_context_encoder(code_dim, config, generator)
        self.predictor = FeedForward(
            self.context.output_dim, hidden_dim, sizes.n_classes, config.dropout, generator
        )

        if self.has_emitter:
            shape = (sizes.n_classes, config.tag_dim)
            self.tag_vectors = create_normal_parameter(shape, 1.0, generator)
            self.emitter = FeedForward(
                config.tag_dim, hidden_dim, word_dim, config.dropout, generator
            )
        self.register_buffer("log_normalisers", torch.zeros(sizes.n_classes))

    def embed_words(self, words: WordBatch, generator: Generator | None) -> Tensor:
        """Concatenate each word's embedding, character encoding and summed feature embeddings.

        The result has a row for each of `words`. It omits the vectors of a pretrained encoder.
        """
        parts = [self.embeddings.new_zeros(len(words.embedding_indices), 0)]
        if not self.sizes.encoder_dim:
            vectors = self._get_word_vectors(words)
            parts.append(vectors if self.adapter is None else self.adapter(vectors, generator))
        if self.spelling is not None:
            parts.append(self.spelling(words.subtries))
        if self.features is not None and words.features is not None:
            column_indices, row_offsets, values = words.features
            values = apply_dropout(values, self.config.feature_dropout, generator)
            feature_sums = functional.embedding_bag(
                column_indices, self.features, row_offsets, mode="sum", per_sample_weights=values
            )
            parts.append(feature_sums)
        return torch.cat(parts, 1)

    def _get_word_vectors(self, words: WordBatch) -> Tensor:
        return functional.embedding(words.embedding_indices, self.embeddings, padding_idx=0)

    def compute_tagger_inputs(
        self, embeddings: Tensor, encoder_vectors: Tensor | None, generator: Generator | None
    ) -> Tensor:
        """Prefix the `embeddings` of some words or tokens with their adapted `encoder_vectors`."""
        if encoder_vectors is None or self.adapter is None:
            return embeddings
        adapted_vectors = self.adapter(encoder_vectors.to(embeddings.dtype), generator)
        return torch.cat([adapted_vectors, embeddings], 1)

    def tag_tokens(
        self,
        tokens: TokenBatch,
        word_embeddings: Tensor,
        token_vectors: Tensor | None,
        generator: Generator | None,
    ) -> TaggerOutput:
        """Run the local tagger on `tokens`, and compute their codes for the context encoder."""
        token_embeddings = word_embeddings.index_select(0, tokens.word_indices)
        tagger_inputs = self.compute_tagger_inputs(token_embeddings, token_vectors, generator)
        logits = self.tagger(tagger_inputs)
        log_probabilities = logits.log_softmax(1)
        temperature = self.config.gumbel_temperature
        if self.word_code is not None:
            codes = self.word_code(tagger_inputs, generator)
        elif temperature is None:
            codes = log_probabilities.exp()
        else:
            codes = sample_gumbel_softmax(log_probabilities, temperature, generator)
        return TaggerOutput(logits, log_probabilities, codes)

    def predict_from_context(
        self, codes: Tensor, tokens: TokenBatch, generator: Generator | None
    ) -> Tensor:
        """Return log P(z|C), of shape (n_targets, n_classes), from the `codes` of `tokens`."""
        contexts = self.context(codes, tokens.grid, tokens.masked_indices)
        return self.predictor.forward(contexts, generator).log_softmax(1)

    def score_emissions(
        self,
        words: WordBatch,
        word_embeddings: Tensor,
        mean_vectors: Tensor | None,
        generator: Generator | None,
    ) -> Tensor:
        """Return s(x, z) for `words`, of shape (n_words, n_classes)."""
        scores = word_embeddings.new_zeros(len(word_embeddings), self.sizes.n_classes)
        if self.config.tie:
            # This uses each word's mean vector. With a token's contextual vector, neighbouring
            # tokens could minimize the loss by agreeing on an arbitrary label.
            inputs = self.compute_tagger_inputs(word_embeddings, mean_vectors, generator)
            scores = self.tagger(inputs).log_softmax(1)
        if self.has_emitter:
            word_vectors = self._get_word_vectors(words)
            scores = scores + word_vectors @ self.emitter(self.tag_vectors, generator).T
        return scores


def compute_log_normalizers(emission_scores: Tensor, log_weights: Tensor) -> Tensor:
    """Return log Z(z), from s(x, z) of shape (n_words, n_classes) and each word's log P(x)."""
    return (emission_scores + log_weights[:, None]).logsumexp(0)
