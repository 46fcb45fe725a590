"""Gumbel-softmax sampling and dropout."""

import pytest
import torch

from bmmm.neural.layers import apply_dropout, create_generator, sample_gumbel_softmax

PROBABILITIES = (0.7, 0.2, 0.1)


def sample_tags(probabilities, n_samples):
    logits = probabilities.log().expand(n_samples, len(probabilities))
    return sample_gumbel_softmax(logits, 2.0, create_generator(0))


def test_gumbel_samples_are_one_hot_with_the_input_distribution():
    probabilities = torch.tensor(PROBABILITIES)
    samples = sample_tags(probabilities, 400_000)
    assert samples.unique().tolist() == [0, 1]
    assert (samples.sum(1) == 1).all()
    torch.testing.assert_close(samples.mean(0), probabilities, atol=0.003, rtol=0)


def test_gumbel_samples_propagate_gradients():
    probabilities = torch.tensor(PROBABILITIES, requires_grad=True)
    sample_tags(probabilities, 1000)[:, 0].sum().backward()
    assert probabilities.grad.sign().tolist() == [1, -1, -1]


def test_dropout_preserves_the_mean():
    values = apply_dropout(torch.ones(20_000), 0.25, create_generator(0))
    assert (values == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert values.mean() == pytest.approx(1, abs=0.02)
