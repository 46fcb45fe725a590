"""Each loss, compared with a brute-force reference implementation."""

import math

import numpy as np
import pytest
import torch
from neural_helpers import (
    CONTEXT_SETTINGS,
    build_full_batch,
    build_network,
    run_reference_character_lstm,
    run_reference_lstm,
)
from torch.nn.functional import one_hot

import bmmm
from bmmm.neural.inference import CorpusPredictor
from bmmm.neural.layers import create_generator
from bmmm.neural.network import compute_log_normalizers
from bmmm.neural.objectives import DenseMaskedWordLoss, MaskedWordLoss, ReconstructionLoss
from bmmm.neural.spelling import encode_spellings


@torch.no_grad()
def run_reference_tagger(network, corpus):
    """Return P(z|x), of shape (n_words, n_classes)."""
    alphabet = "".join(sorted(set("".join(corpus.words))))
    character_encodings = [
        run_reference_character_lstm(network.spelling, spelling)
        for spelling in encode_spellings(corpus.words, alphabet)
    ]
    tagger_inputs = torch.cat([network.embeddings[1:], torch.stack(character_encodings)], 1)
    return network.tagger(tagger_inputs).softmax(1)


def run_reference_context(network, tags, position):
    """Return P(z|C) at `position` in one sentence's `tags`, where `n_classes` is the mask."""
    layer = network.context
    width = network.config.width
    if width:
        boundary_tag = network.sizes.n_classes + 1
        indices = [position + offset for offset in range(-width, width + 1) if offset]
        window = [tags[index] if 0 <= index < len(tags) else boundary_tag for index in indices]
        terms = [layer.embeddings[tag] @ layer.input[slot] for slot, tag in enumerate(window)]
        context = (sum(terms) + layer.bias).relu()
    else:
        if network.config.mask_rate is None:
            sequences = [tags[:position], tags[position + 1 :][::-1]]
        else:  # Both directions also receive the mask at `position`.
            sequences = [tags[: position + 1], tags[position:][::-1]]
        final_states = [
            run_reference_lstm(layer.embeddings[sequence], *weights)
            for sequence, *weights in zip(
                sequences, layer.input, layer.recurrent, layer.bias, strict=True
            )
        ]
        context = torch.cat(final_states)
    return network.predictor(context, None).softmax(0)


@pytest.mark.parametrize("tie", [True, False])
@pytest.mark.parametrize("context_settings", CONTEXT_SETTINGS, ids=str)
def test_reconstruction_loss_matches_brute_force_sum_over_tags(toy_corpus, context_settings, tie):
    corpus = toy_corpus[:6]
    network, inputs = build_network(corpus, exact=True, tie=tie, **context_settings)
    batch = inputs.build_training_batch(
        inputs.sequence_starts[:4], inputs.sequence_lengths[:4], np.random.default_rng(0)
    )
    n_classes = network.sizes.n_classes
    masked_indices = []
    if batch.tokens.masked_indices is not None:
        masked_indices = batch.tokens.masked_indices.tolist()

    tag_probabilities = run_reference_tagger(network, corpus)
    unigram = torch.from_numpy(corpus.frequencies / corpus.n_tokens).float()
    exp_scores = tag_probabilities
    if not tie:
        exp_scores = (network.embeddings[1:] @ network.emitter(network.tag_vectors, None).T).exp()
    emissions = [unigram * column / (unigram @ column) for column in exp_scores.T]
    input_tags = [
        n_classes if index in masked_indices else int(tag_probabilities[word_id].argmax())
        for index, word_id in enumerate(corpus.ids)
    ]
    losses = []
    for index in masked_indices or range(len(batch.tokens.token_indices)):
        sentence_index = np.searchsorted(corpus.offsets, index, side="right") - 1
        start, stop = corpus.offsets[sentence_index : sentence_index + 2]
        prior = run_reference_context(network, input_tags[start:stop], index - start)
        word_id = corpus.ids[index]
        likelihood = sum(prior[tag] * emissions[tag][word_id] for tag in range(n_classes))
        losses.append(-(likelihood / unigram[word_id]).log())

    actual = ReconstructionLoss(network, None)(batch, None)
    torch.testing.assert_close(actual, torch.stack(losses).mean(), atol=1e-5, rtol=1e-4)


@pytest.fixture(scope="module")
def large_corpus(generate_toy_text):
    sentences, _ = generate_toy_text(2000)
    return bmmm.Corpus(sentences)


@torch.no_grad()
def estimate_tag_prior(network, batch):
    """Return the estimate of P(z) that a training step on `batch` uses."""
    embeddings = network.embed_words(batch.words, None)
    scores = network.score_emissions(batch.words, embeddings, None, None)
    return compute_log_normalizers(scores, batch.log_weights).exp().numpy()


def compute_exact_tag_prior(network, corpus):
    return corpus.frequencies @ run_reference_tagger(network, corpus).numpy() / corpus.n_tokens


def test_batch_estimate_of_tag_prior_is_unbiased(large_corpus):
    network, inputs = build_network(large_corpus, batch_size=80, rechunk=False)
    estimates = [estimate_tag_prior(network, batch) for batch in inputs.iter_epoch_batches([0])]
    errors = np.array(estimates) - compute_exact_tag_prior(network, large_corpus)
    token_probabilities = run_reference_tagger(network, large_corpus).numpy()[large_corpus.ids]
    standard_error = token_probabilities.std(0) / math.sqrt(large_corpus.n_tokens / len(errors))
    assert errors.any()
    assert (abs(errors) < 4 * standard_error).all()
    assert (abs(errors.mean(0)) < 0.1 * standard_error).all()


@torch.no_grad()
def test_batch_loss_error_is_bounded_by_tag_prior_error(large_corpus):
    """The loss is the log of a sum of terms in 1 / P(z), so no more sensitive than log P(z)."""
    network, inputs = build_network(large_corpus, batch_size=80, rechunk=False)
    objective = ReconstructionLoss(network, None)
    exact_prior = compute_exact_tag_prior(network, large_corpus)
    all_words = inputs.build_word_batch(np.arange(inputs.n_words))
    for batch in inputs.iter_epoch_batches([0]):
        word_ids = torch.tensor(large_corpus.ids)[batch.tokens.token_indices]
        exact_batch = batch._replace(
            words=all_words,
            log_weights=torch.from_numpy(inputs.log_unigram_probabilities),
            tokens=batch.tokens._replace(word_indices=word_ids),
        )
        loss_error = abs(objective(batch, None) - objective(exact_batch, None)).item()
        log_prior_error = abs(np.log(estimate_tag_prior(network, batch) / exact_prior)).max()
        assert loss_error <= log_prior_error + 1e-6
        assert loss_error < 0.05


def test_stored_normalizers_are_the_exact_tag_prior(large_corpus):
    network, inputs = build_network(large_corpus)
    CorpusPredictor(network, inputs).store_log_normalizers()
    expected = compute_exact_tag_prior(network, large_corpus)
    np.testing.assert_allclose(network.log_normalisers.exp(), expected, rtol=1e-4)


@torch.no_grad()
def test_feature_term_is_the_expected_log_likelihood_ratio(toy_corpus):
    corpus = toy_corpus[:6]
    network, inputs = build_network(corpus, features=("affixes", "orthography"), feature_loss=0.5)
    batch = build_full_batch(inputs)
    token_features = inputs.features.toarray()[corpus.ids]
    word_probabilities = network.tagger(network.embed_words(batch.words, None)).softmax(1)
    token_probabilities = word_probabilities.numpy()[corpus.ids]
    counts = token_features.T @ token_probabilities
    conditionals = counts / counts.sum(0)
    marginals = token_features.sum(0) / token_features.sum()
    log_likelihood_ratio = sum(
        token_features[token, feature]
        * float(token_probabilities[token, tag])
        * np.log(conditionals[feature, tag] / marginals[feature])
        for token, feature in np.argwhere(token_features)
        for tag in range(network.sizes.n_classes)
    )

    loss_with_term = ReconstructionLoss(network, None)(batch, None).item()
    network.reconstructs_features = False
    loss_without_term = ReconstructionLoss(network, None)(batch, None).item()
    expected = 0.5 * log_likelihood_ratio / corpus.n_tokens
    assert loss_without_term - loss_with_term == pytest.approx(expected, rel=1e-3)


@torch.no_grad()
def test_masked_word_loss_is_a_softmax_over_the_vocabulary(toy_corpus):
    corpus = toy_corpus[:6]
    network, inputs = build_network(corpus, exact=True, pretraining="sampled", balance=0.0)
    objective = MaskedWordLoss(network, None, create_generator(1))
    objective.outputs.data *= 50
    batch = build_full_batch(inputs)
    masked_indices = batch.tokens.masked_indices

    tags = run_reference_tagger(network, corpus).argmax(1)[corpus.ids]
    codes = one_hot(tags, network.sizes.n_classes).float()
    contexts = objective.hidden(network.context(codes, batch.tokens.grid, masked_indices))
    exp_scores = (contexts @ objective.outputs[1:].T).exp().numpy()
    normalizers = exp_scores @ corpus.frequencies / corpus.n_tokens
    target_scores = exp_scores[np.arange(len(exp_scores)), corpus.ids[masked_indices.numpy()]]
    expected = -np.log(target_scores / normalizers).mean()
    assert objective(batch, None).item() == pytest.approx(expected, rel=1e-4)


@torch.no_grad()
def test_dense_masked_word_loss_is_a_softmax_with_tied_codes(toy_corpus):
    corpus = toy_corpus[:6]
    network, inputs = build_network(corpus, char_dim=0, width=1, mask_rate=None)
    objective = DenseMaskedWordLoss(network, None, create_generator(1))
    objective.output.weight.data *= 50
    batch = build_full_batch(inputs)

    codes = objective.code(network.embeddings[1:])
    contexts = objective.output(objective.context(codes[corpus.ids], batch.tokens.grid, None))
    exp_scores = (contexts @ codes.T).exp().numpy()
    normalizers = exp_scores[:, corpus.ids].mean(1)
    target_scores = exp_scores[np.arange(corpus.n_tokens), corpus.ids]
    expected = -np.log(target_scores / normalizers).mean()
    assert objective(batch, None).item() == pytest.approx(expected, abs=1e-5)
