"""Fine-tuning of a pretrained encoder, together with the network.

The losses need each word's mean vector over the whole corpus, but a step encodes only its batch. So
the vectors of the corpus are stored after each epoch, and a step estimates a word's current mean as

    stored mean + mean over its tokens in the batch of (current vector - stored vector).

Without this control variate, the batch's mean would be a single contextual vector for most words.
"""

import numpy as np
import torch
from torch import Tensor, nn

from bmmm.neural.batches import NetworkInput, TrainingBatch, append_word_means
from bmmm.neural.encoder import PretrainedEncoder
from bmmm.text.corpus import Corpus


class EncoderTuner(nn.Module):
    """Computes differentiable encoder vectors for the batches of a training corpus.

    Args:
        encoder: The encoder, whose weights are updated in place.
        corpus: The training corpus.
        inputs: That corpus as network inputs, whose `encoder_vectors` are updated in place.

    Attributes:
        weights: The encoder's tunable parameters, which checkpoints store.
    """

    def __init__(self, encoder: PretrainedEncoder, corpus: Corpus, inputs: NetworkInput) -> None:
        super().__init__()
        assert inputs.encoder_vectors is not None
        self.encoder = encoder
        self.corpus = corpus
        self.normalize = inputs.config.scale_encoder
        self.stored_vectors = inputs.encoder_vectors
        self.subwords = encoder.tokenize_words(corpus.words)
        self.weights = nn.ParameterList(encoder.get_tunable_parameters().values())

    def store_vectors(self) -> None:
        """Encode the corpus with the current weights, and overwrite the stored vectors."""
        token_vectors = self.encoder.encode_corpus(self.corpus, normalize=self.normalize)
        self.stored_vectors.copy_(append_word_means(token_vectors, self.corpus))

    def forward(self, batch: TrainingBatch) -> tuple[Tensor, Tensor]:
        """Return the vectors of the tokens of `batch`, and the mean vectors of its words.

        Each sequence of the batch is encoded as a sentence.
        """
        words, _, tokens = batch
        word_ids = self.corpus.ids[tokens.token_indices.cpu().numpy()]
        # The cells of one sequence are consecutive in a column, and those of two never are.
        is_start = np.diff(tokens.grid.cell_indices.cpu().numpy()) != tokens.grid.n_columns
        offsets = np.flatnonzero(np.concatenate([[True], is_start, [True]]))
        token_vectors = self.encoder.encode_tokens(
            self.subwords, word_ids, offsets, self.normalize, torch.float32
        )
        changes = token_vectors - self.stored_vectors[tokens.token_indices]
        token_counts = tokens.word_indices.bincount()[tokens.word_indices, None]
        stored_means = self.stored_vectors[words.mean_vector_indices].float()
        return token_vectors, stored_means.index_add(0, tokens.word_indices, changes / token_counts)
