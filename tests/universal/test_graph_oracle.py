"""Message aggregation, against a direct implementation of its definition."""

import numpy as np
import pytest
from scipy import sparse

from bmmm.universal.graph import MESSAGE_SIZE, GraphBuilder

N_NODES = 9
N_GROUPS = 4
GROUP_SIZE_PRIOR = 1.5
GROUP_COUNT_PRIOR = 0.3


def sample_sparse_weights(rng, n_columns):
    shape = N_NODES, n_columns
    return rng.random(shape) * (rng.random(shape) < 0.4)


def compute_grouped_mean(node, memberships, node_weights, messages):
    """Return the shrunken mean, over the groups of `node`, of the other members' mean message."""
    total = np.zeros(MESSAGE_SIZE)
    total_weight = GROUP_COUNT_PRIOR
    for group in np.flatnonzero(memberships[node]):
        other_weights = memberships[:, group] * node_weights * (np.arange(N_NODES) != node)
        if other_weights.any():
            shrinkage = other_weights.sum() / (other_weights.sum() + GROUP_SIZE_PRIOR)
            group_weight = memberships[node, group] * shrinkage
            total += group_weight * np.average(messages, 0, other_weights)
            total_weight += group_weight
    return total / total_weight


@pytest.mark.parametrize("seed", range(5))
def test_aggregation_matches_definition(seed):
    rng = np.random.default_rng(seed)
    adjacency = sample_sparse_weights(rng, N_NODES)
    memberships = sample_sparse_weights(rng, N_GROUPS)
    node_weights = rng.random(N_NODES) + 0.5
    messages = rng.normal(size=(N_NODES, 2, MESSAGE_SIZE))
    builder = GraphBuilder(
        inputs={"constant": np.ones(N_NODES)},
        direct_edges={"direct": sparse.csr_array(adjacency)},
        grouped_edges={"grouped": (sparse.csr_array(memberships), node_weights)},
    )
    flat_messages = messages.reshape(N_NODES, -1).astype(np.float32)
    actual = (
        builder.build_graph(node_weights).aggregate_messages(flat_messages).reshape(messages.shape)
    )

    assert actual[:, 0] == pytest.approx(adjacency @ messages[:, 0], abs=1e-5)
    for node in range(N_NODES):
        expected = compute_grouped_mean(node, memberships, node_weights, messages[:, 1])
        assert actual[node, 1] == pytest.approx(expected, abs=1e-3)
