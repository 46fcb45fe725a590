"""The forward pass of a relational graph neural network, on NumPy arrays or torch tensors.

Each residual layer RMS-normalizes the node embeddings to n, and adds

    relu(aggregate(n · W_message + b_message) · W_neighbour + n · W_self + b_hidden) · W_projection,

where `aggregate` passes messages along each edge type. A node's outputs are a logit for each UPOS
tag, then the log odds that a token of the word has the word's majority tag.
"""

from collections.abc import Callable, Mapping
from typing import Any

from bmmm._util.arrays import Array
from bmmm.text.upos import UPOS
from bmmm.universal.graph import MESSAGE_SIZE, Graph

type ArrayOrTensor = Any

EMBEDDING_SIZE = 96
HIDDEN_SIZE = 176
N_LAYERS = 4
N_OUTPUTS = len(UPOS) + 1
COLUMNS_PER_INPUT = 2  # The raw value and the centered value.


def get_parameter_shapes(n_inputs: int, n_edge_types: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each parameter, for `n_inputs` node features and `n_edge_types`."""
    total_message_size = n_edge_types * MESSAGE_SIZE
    shapes: dict[str, tuple[int, ...]] = {
        "input.hidden.weight": (COLUMNS_PER_INPUT * n_inputs, HIDDEN_SIZE),
        "input.hidden.bias": (HIDDEN_SIZE,),
        "input.projection.weight": (HIDDEN_SIZE, EMBEDDING_SIZE),
    }
    for layer in range(N_LAYERS):
        shapes |= {
            f"layer{layer}.message.weight": (EMBEDDING_SIZE, total_message_size),
            f"layer{layer}.message.bias": (total_message_size,),
            f"layer{layer}.neighbour.weight": (total_message_size, HIDDEN_SIZE),
            f"layer{layer}.self.weight": (EMBEDDING_SIZE, HIDDEN_SIZE),
            f"layer{layer}.hidden.bias": (HIDDEN_SIZE,),
            f"layer{layer}.projection.weight": (HIDDEN_SIZE, EMBEDDING_SIZE),
        }
    return shapes | {"output.weight": (EMBEDDING_SIZE, N_OUTPUTS), "output.bias": (N_OUTPUTS,)}


def build_input_matrix(graph: Graph) -> Array:
    """Interleave each input of `graph` with its difference from the mean over the nodes.

    The mean is weighted by the square root of frequency. The result has shape
    (n_nodes, COLUMNS_PER_INPUT * n_inputs).
    """
    inputs = graph.inputs.astype("float32")
    node_weights = graph.frequencies**0.5
    means = (node_weights / node_weights.sum()).astype("float32") @ inputs
    matrix = inputs.repeat(COLUMNS_PER_INPUT, axis=1)
    matrix[:, 1::COLUMNS_PER_INPUT] -= means
    return matrix


def _normalize_rms(embeddings: ArrayOrTensor) -> ArrayOrTensor:
    return embeddings * ((embeddings * embeddings).mean(1)[:, None] + 1e-5) ** -0.5


def run_encoder(
    parameters: Mapping[str, ArrayOrTensor],
    inputs: ArrayOrTensor,
    aggregate_messages: Callable[[ArrayOrTensor], ArrayOrTensor],
) -> tuple[ArrayOrTensor, ArrayOrTensor]:
    """Run one network on a graph.

    Args:
        parameters: The network's parameters, as in `get_parameter_shapes`.
        inputs: The result of `build_input_matrix`.
        aggregate_messages: `Graph.aggregate_messages`, or its differentiable equivalent.

    Returns:
        Outputs of shape (n_nodes, N_OUTPUTS), and embeddings of shape (n_nodes, EMBEDDING_SIZE).
    """
    hidden = inputs @ parameters["input.hidden.weight"] + parameters["input.hidden.bias"]
    embeddings = hidden.clip(min=0) @ parameters["input.projection.weight"]
    for layer in range(N_LAYERS):
        normalized = _normalize_rms(embeddings)
        messages = normalized @ parameters[f"layer{layer}.message.weight"]
        messages += parameters[f"layer{layer}.message.bias"]
        hidden = aggregate_messages(messages) @ parameters[f"layer{layer}.neighbour.weight"]
        hidden += normalized @ parameters[f"layer{layer}.self.weight"]
        hidden += parameters[f"layer{layer}.hidden.bias"]
        embeddings = embeddings + hidden.clip(min=0) @ parameters[f"layer{layer}.projection.weight"]
    embeddings = _normalize_rms(embeddings)
    return embeddings @ parameters["output.weight"] + parameters["output.bias"], embeddings
