"""The torch aggregators, against the NumPy forward pass and each other."""

import pytest

from bmmm.universal.encoder import build_input_matrix, run_encoder
from bmmm.universal.weights import load_shipped_weights

pytest.importorskip("torch")

import torch

from bmmm.universal.training.aggregation import create_cpu_aggregator, create_torch_aggregator


def test_aggregators_agree_on_outputs_and_gradients(toy_graph):
    parameters = load_shipped_weights().networks[0]
    inputs = build_input_matrix(toy_graph)
    expected_outputs, _ = run_encoder(parameters, inputs, toy_graph.aggregate_messages)
    aggregators = [
        create_cpu_aggregator(toy_graph),
        create_torch_aggregator(toy_graph, torch.device("cpu")),
    ]
    gradients = []
    for aggregator in aggregators:
        tensors = {
            name: torch.tensor(values, requires_grad=True) for name, values in parameters.items()
        }
        outputs, _ = run_encoder(tensors, torch.from_numpy(inputs), aggregator)
        assert outputs.detach().numpy() == pytest.approx(expected_outputs, abs=2e-3)
        outputs.square().mean().backward()
        gradients.append(tensors["layer0.message.weight"].grad.numpy())
    kernel_gradient, autograd_gradient = gradients
    assert abs(kernel_gradient - autograd_gradient).max() < 1e-3 * abs(autograd_gradient).max()
