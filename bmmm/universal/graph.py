"""The encoder's input: a graph with a node for each word type, and several edge types.

Along each edge type, a node receives a weighted mean of other nodes' messages. A direct edge type
lists the source nodes. A grouped edge type connects the members of groups, such as the words with
one suffix. If node i has the membership a_ig in group g, the weight w_i and the message x_i, the
group's sum is s_g = Σ_j a_jg w_j x_j, and i receives the leave-one-out mean

    (s_g - a_ig w_i x_i) / r_ig,    r_ig = Σ_{j ≠ i} a_jg w_j,

averaged over its groups, with shrinkage toward zero for small groups. Aggregation over all edge
types takes two sparse matrix products.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array
from bmmm._util.jit import compile_kernel
from bmmm._util.sparse import Sparse, get_row_indices, replace_values, sum_rows
from bmmm.sampler.layout import allocate_aligned
from bmmm.sampler.simd_types import (
    create_zeros,
    load_vector,
    prefetch_vector,
    store_vector,
    to_float32,
)

MESSAGE_SIZE = 16  # One SIMD vector: it must equal `sampler.layout.VECTOR_WIDTH`.
PREFETCH_DISTANCE = 24  # In matrix entries.
MAX_INPUT_MAGNITUDE = 6
# Prior counts that shrink the mean of a small group, and the mean over few groups, toward zero.
GROUP_SIZE_PRIOR_COUNT = 1.5
GROUP_NUMBER_PRIOR_COUNT = 0.3

_MIRRORED_COMPONENTS = frozendict(prefix="suffix", suffix="prefix")


def compute_mirror_permutation(names: Sequence[str]) -> Array:
    """Return the permutation that exchanges each prefix feature with its suffix counterpart.

    Args:
        names: Input or edge type names. Only the whole components "prefix" and "suffix", between
            underscores, are exchanged.

    Returns:
        For each name, the index of its counterpart, or its own index if it has no such component.
    """
    indices = {name: index for index, name in enumerate(names)}
    permutation = []
    for name in names:
        components = [_MIRRORED_COMPONENTS.get(part, part) for part in name.split("_")]
        permutation.append(indices["_".join(components)])
    return np.array(permutation, np.int64)


@compile_kernel
def _multiply_csr(
    row_offsets: Array, column_indices: Array, values: Array, source: Array, target: Array
) -> None:
    """Write the product of a CSR matrix and `source` to `target`.

    `source` has shape (n_columns, MESSAGE_SIZE) and `target` (n_rows, MESSAGE_SIZE), in float32.
    """
    zero = to_float32(create_zeros((0,)))
    for row in range(len(row_offsets) - 1):
        total = zero
        for entry in range(row_offsets[row], row_offsets[row + 1]):
            upcoming_entry = min(entry + PREFETCH_DISTANCE, len(values) - 1)
            prefetch_vector(source, column_indices[upcoming_entry] * MESSAGE_SIZE, zero)
            message = load_vector(source, column_indices[entry] * MESSAGE_SIZE, zero)
            total += message * values[entry]
        store_vector(target, row * MESSAGE_SIZE, total)


def _multiply_into(matrix: Sparse, source: Array, target: Array) -> None:
    _multiply_csr(matrix.indptr, matrix.indices, matrix.data, source, target)


@dataclass(frozen=True)
class Graph:
    """Node features, and the matrices that aggregate messages.

    Slot `i * n_edge_types + k` holds node i's message along edge type k.

    Attributes:
        inputs: The node features, of shape (n_nodes, n_inputs).
        frequencies: The token count of each node.
        gather: Maps messages to group sums. Its shape is (n_groups, n_slots).
        scatter: Maps messages and group sums to the aggregate that each slot receives. Its shape
            is (n_slots, n_slots + n_groups).
        input_names: The name of each column of `inputs`.
        edge_type_names: The name of each edge type.
    """

    inputs: Array
    frequencies: Array
    gather: Sparse
    scatter: Sparse
    input_names: list[str]
    edge_type_names: list[str]

    def aggregate_messages(self, messages: Array) -> Array:
        """Return the weighted mean of each node's incoming `messages`, per edge type.

        `messages` and the result have shape (n_nodes, n_edge_types * MESSAGE_SIZE).
        """
        n_slots, n_sources = self.scatter.shape
        sources = allocate_aligned((n_sources, MESSAGE_SIZE), np.float32, np.empty)
        sources[:n_slots] = messages.reshape(n_slots, MESSAGE_SIZE)
        _multiply_into(self.gather, sources, sources[n_slots:])
        aggregates = np.empty(messages.shape, np.float32)
        _multiply_into(self.scatter, sources, aggregates)
        return aggregates


class _CooEntries(NamedTuple):
    values: Array
    rows: Array
    columns: Array


def _assemble_csr(entries: list[_CooEntries], shape: tuple[int, int]) -> Sparse:
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    matrix = sparse.csr_array((values.astype(np.float32), (rows, columns)), shape=shape)
    return replace_values(matrix, matrix.data)


def _compute_group_coefficients(memberships: Sparse, node_weights: Array) -> tuple[Array, Array]:
    """Return, for each stored membership a_ig, i's weight in s_g and s_g's weight in i's mean."""
    nodes = get_row_indices(memberships)
    groups = memberships.indices
    contributions = memberships.data * node_weights[nodes]
    group_totals = np.bincount(groups, contributions, memberships.shape[1])
    leave_one_out_totals = group_totals[groups] - contributions
    shrinkage = (
        memberships.data * leave_one_out_totals / (leave_one_out_totals + GROUP_SIZE_PRIOR_COUNT)
    )
    normalizers = sum_rows(memberships, shrinkage)[nodes] + GROUP_NUMBER_PRIOR_COUNT
    return contributions, shrinkage / normalizers / leave_one_out_totals.clip(1e-3)


@dataclass
class GraphBuilder:
    """Collects named inputs and edge types. The trained weights depend on their insertion order.

    Attributes:
        inputs: An array of shape (n_nodes,) for each node feature.
        direct_edges: An adjacency matrix of shape (n_nodes, n_nodes) for each direct edge type.
        grouped_edges: For each grouped edge type, memberships of shape (n_nodes, n_groups) and
            node weights of shape (n_nodes,).
    """

    inputs: dict[str, Any] = field(default_factory=dict)
    direct_edges: dict[str, Sparse] = field(default_factory=dict)
    grouped_edges: dict[str, tuple[Sparse, Array]] = field(default_factory=dict)

    def build_graph(self, frequencies: Array) -> Graph:
        """Assemble the graph. `frequencies` has the token count of each node."""
        edge_type_names = [*self.direct_edges, *self.grouped_edges]
        n_slots = len(frequencies) * len(edge_type_names)
        slots_by_node = np.arange(n_slots, dtype=np.int32).reshape(-1, len(edge_type_names))
        direct_slots, grouped_slots = np.split(slots_by_node.T, [len(self.direct_edges)])

        gather_entries = []
        scatter_entries = []
        for slots, adjacency in zip(direct_slots, self.direct_edges.values(), strict=True):
            target_slots = slots[get_row_indices(adjacency)]
            source_slots = slots[adjacency.indices]
            scatter_entries.append(_CooEntries(adjacency.data, target_slots, source_slots))

        n_groups = 0
        for slots, (memberships, node_weights) in zip(
            grouped_slots, self.grouped_edges.values(), strict=True
        ):
            contributions, coefficients = _compute_group_coefficients(memberships, node_weights)
            member_slots = slots[get_row_indices(memberships)]
            groups = memberships.indices + n_groups
            gather_entries.append(_CooEntries(contributions, groups, member_slots))
            scatter_entries.append(_CooEntries(coefficients, member_slots, groups + n_slots))
            # Subtract each node's own message from the sums of its groups.
            self_weights = sum_rows(memberships, coefficients * contributions)
            scatter_entries.append(_CooEntries(-self_weights, slots, slots))
            n_groups += memberships.shape[1]

        inputs = np.array(list(self.inputs.values()), np.float32).T
        return Graph(
            inputs=np.ascontiguousarray(inputs.clip(-MAX_INPUT_MAGNITUDE, MAX_INPUT_MAGNITUDE)),
            frequencies=frequencies,
            gather=_assemble_csr(gather_entries, (n_groups, n_slots)),
            scatter=_assemble_csr(scatter_entries, (n_slots, n_slots + n_groups)),
            input_names=list(self.inputs),
            edge_type_names=edge_type_names,
        )
