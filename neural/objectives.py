"""The loss of each training stage, as a module that DistributedDataParallel can wrap."""

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from bmmm.neural.batches import TokenBatch, TrainingBatch, WordBatch, select_vectors
from bmmm.neural.context import create_context_encoder
from bmmm.neural.fine_tuning import EncoderTuner
from bmmm.neural.layers import HiddenLayer, LinearLayer, create_normal_parameter
from bmmm.neural.network import MaskedPosNetwork, compute_log_normalizers

OUTPUT_EMBEDDING_STD = 0.05

# A frozen encoder's `NetworkInput.encoder_vectors`, a fine-tuned encoder, or no encoder.
type VectorSource = Tensor | EncoderTuner | None


def compute_teacher_loss(
    log_local: Tensor, log_context: Tensor, teacher_tags: Tensor, tokens: TokenBatch
) -> Tensor:
    """Return the sum of the cross-entropies of P(z|x) and P(z|C) against the teacher's tags.

    Args:
        log_local: log P(z|x), of shape (n_tokens, n_classes).
        log_context: log P(z|C), of shape (n_targets, n_classes).
        teacher_tags: The teacher's tag for each token of the corpus.
        tokens: The batch.
    """
    tags = teacher_tags[tokens.token_indices]
    local_losses = functional.nll_loss(log_local, tags, reduction="none")
    context_losses = functional.nll_loss(log_context, tokens.select_targets(tags), reduction="none")
    return tokens.average_tokens(local_losses) + tokens.average_targets(context_losses)


def count_expected_features(
    network: MaskedPosNetwork, words: WordBatch, word_inputs: Tensor, log_weights: Tensor
) -> Tensor:
    """Return n(f, z) = sum_x P(x) P(z|x) v(x, f), where v(x, f) is the value of feature f.

    Args:
        network: The network whose local tagger gives P(z|x).
        words: The words x, which must have features.
        word_inputs: The local tagger's input for each word.
        log_weights: Each word's log P(x).

    Returns:
        Shape (n_features, n_classes).
    """
    assert words.features is not None
    column_indices, row_offsets, values = words.features
    entry_indices = torch.arange(len(column_indices), device=row_offsets.device)
    word_indices = torch.searchsorted(row_offsets, entry_indices, right=True) - 1
    joint = (network.tagger(word_inputs).log_softmax(1) + log_weights[:, None]).exp()
    entry_counts = values[:, None] * joint.index_select(0, word_indices)
    counts = joint.new_zeros(network.sizes.n_features, network.sizes.n_classes)
    return counts.index_add(0, column_indices, entry_counts)


def compute_feature_information(counts: Tensor) -> Tensor:
    """Return sum n(f, z) log(P(f|z) / P(f)), for `counts` of shape (n_features, n_classes).

    This is the mutual information of features and tags, times the total count.
    """
    return (
        _sum_n_log_n(counts)
        - _sum_n_log_n(counts.sum(0))
        - _sum_n_log_n(counts.sum(1))
        + _sum_n_log_n(counts.sum())
    )


def _sum_n_log_n(counts: Tensor) -> Tensor:
    return (counts * (counts + 1e-12).log()).sum()


def _compute_word_loss(contexts: Tensor, output_embeddings: Tensor, batch: TrainingBatch) -> Tensor:
    """Return the mean of -log(P(x|C) / P(x)), where P(x|C) is proportional to P(x) exp(u . v).

    Args:
        contexts: v(C) for each target token.
        output_embeddings: u(x) for each of the batch's words, over which P(x|C) is normalized.
        batch: The batch.
    """
    target_words = batch.tokens.select_targets(batch.tokens.word_indices)
    logits = torch.addmm(batch.log_weights, contexts, output_embeddings.T)
    losses = functional.cross_entropy(logits, target_words, reduction="none")
    return batch.tokens.average_targets(losses + batch.log_weights[target_words])


class TrainingObjective(nn.Module):
    """A loss. Checkpoints store the names of its submodules and parameters.

    A subclass defines `forward(batch, generator)`, which returns the mean loss per target token.
    `generator=None` disables dropout and sampling.

    Args:
        network: The network to train.
        vector_source: The source of a pretrained encoder's vectors.
        teacher_tags: The teacher's tag for each token of the corpus, if there is a teacher.
    """

    def __init__(
        self,
        network: MaskedPosNetwork,
        vector_source: VectorSource,
        teacher_tags: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.network = network
        self.vector_source = vector_source
        self.teacher_tags = teacher_tags

    def store_encoder_vectors(self) -> None:
        """Update the corpus's stored vectors, if this objective trains the encoder."""
        if isinstance(self.vector_source, EncoderTuner):
            self.vector_source.store_vectors()

    def encode_batch(self, batch: TrainingBatch) -> tuple[Tensor | None, Tensor | None]:
        """Return the encoder's vectors for the tokens of `batch`, and its means for the words."""
        if isinstance(self.vector_source, EncoderTuner):
            return self.vector_source(batch)
        return (
            select_vectors(self.vector_source, batch.tokens.token_indices),
            select_vectors(self.vector_source, batch.words.mean_vector_indices),
        )


class ReconstructionLoss(TrainingObjective):
    """MPoSM's main loss, with the optional feature and teacher terms."""

    def forward(self, batch: TrainingBatch, generator: Generator | None) -> Tensor:
        """Return the loss of `batch`."""
        network = self.network
        words, log_weights, tokens = batch
        token_vectors, mean_vectors = self.encode_batch(batch)
        embeddings = network.embed_words(words, generator)
        output = network.tag_tokens(tokens, embeddings, token_vectors, generator)
        log_context = network.predict_from_context(output.codes, tokens, generator)
        scores = network.score_emissions(words, embeddings, mean_vectors, generator)
        log_ratios = scores - compute_log_normalizers(scores, log_weights)  # log(P(x|z) / P(x))
        target_words = tokens.select_targets(tokens.word_indices)
        log_joint = log_context + log_ratios.index_select(0, target_words)
        loss = -tokens.average_targets(log_joint.logsumexp(1))
        if network.reconstructs_features:
            inputs = network.compute_tagger_inputs(embeddings, mean_vectors, generator)
            counts = count_expected_features(network, words, inputs, log_weights)
            loss = loss - network.config.feature_loss * compute_feature_information(counts)
        if self.teacher_tags is not None:
            teacher_loss = compute_teacher_loss(
                output.log_probabilities, log_context, self.teacher_tags, tokens
            )
            loss = loss + network.config.anchor * teacher_loss
        return loss


class DistillationLoss(TrainingObjective):
    """Supervised pretraining of the local tagger and the context encoder on the teacher's tags."""

    teacher_tags: Tensor

    def forward(self, batch: TrainingBatch, generator: Generator | None) -> Tensor:
        """Return the loss of `batch`."""
        network = self.network
        words, _, tokens = batch
        token_vectors, _ = self.encode_batch(batch)
        embeddings = network.embed_words(words, generator)
        output = network.tag_tokens(tokens, embeddings, token_vectors, generator)
        codes = output.codes if network.config.word_inputs else output.codes.detach()
        log_context = network.predict_from_context(codes, tokens, generator)
        return compute_teacher_loss(
            output.log_probabilities, log_context, self.teacher_tags, tokens
        )


class MaskedWordLoss(TrainingObjective):
    """Masked language modeling (MLM), which predicts a word directly from the tags around it.

    An entropy bonus on P(z) is included, since otherwise only two or three tags are used for many
    epochs.
    """

    def __init__(
        self, network: MaskedPosNetwork, vector_source: VectorSource, generator: Generator
    ) -> None:
        super().__init__(network, vector_source)
        config = network.config
        self.hidden = HiddenLayer(
            network.context.output_dim, config.hidden_dim, config.dropout, generator
        )
        self.outputs = create_normal_parameter(
            (network.sizes.n_words + 1, config.hidden_dim), OUTPUT_EMBEDDING_STD, generator
        )

    def forward(self, batch: TrainingBatch, generator: Generator | None) -> Tensor:
        """Return the loss of `batch`."""
        network = self.network
        config = network.config
        words, _, tokens = batch
        _, mean_vectors = self.encode_batch(batch)
        # A token's contextual vector leaks its masked neighbours, so use its word's mean vector.
        token_vectors = select_vectors(mean_vectors, tokens.word_indices)
        embeddings = network.embed_words(words, generator)
        output = network.tag_tokens(tokens, embeddings, token_vectors, generator)
        probabilities = output.log_probabilities.exp()
        codes_by_mode = {"sampled": output.codes, "soft": probabilities, "linear": output.logits}
        codes = output.codes if config.word_inputs else codes_by_mode[config.pretraining]
        contexts = network.context(codes, tokens.grid, tokens.masked_indices)
        contexts = self.hidden(contexts, generator)
        output_embeddings = functional.embedding(words.embedding_indices, self.outputs)
        word_loss = _compute_word_loss(contexts, output_embeddings, batch)
        tag_probabilities = tokens.average_tokens(probabilities).clamp(min=1e-30)
        tag_entropy = torch.special.entr(tag_probabilities).sum()
        return word_loss - config.balance * tag_entropy


class DenseMaskedWordLoss(TrainingObjective):
    """MLM without tags, which predicts a word from the dense codes of the words around it.

    A code is a linear map of the local tagger's input. It is also the word's output embedding u(x),
    so a rare word is predicted through its features, which it shares with other words.
    """

    def __init__(
        self, network: MaskedPosNetwork, vector_source: VectorSource, generator: Generator
    ) -> None:
        super().__init__(network, vector_source)
        input_dim = network.tagger.weight.shape[1]
        code_dim = network.config.tag_dim
        self.code = LinearLayer(input_dim, code_dim, generator)
        self.context = create_context_encoder(code_dim, network.config, generator)
        self.output = LinearLayer(self.context.output_dim, code_dim, generator)

    def forward(self, batch: TrainingBatch, generator: Generator | None) -> Tensor:
        """Return the loss of `batch`."""
        network = self.network
        words, _, tokens = batch
        _, mean_vectors = self.encode_batch(batch)
        embeddings = network.embed_words(words, generator)
        inputs = network.compute_tagger_inputs(embeddings, mean_vectors, generator)
        word_codes = self.code(inputs)
        token_codes = word_codes.index_select(0, tokens.word_indices)
        contexts = self.context(token_codes, tokens.grid, tokens.masked_indices)
        return _compute_word_loss(self.output(contexts), word_codes, batch)
