"""Compare the encoder's inputs and logits for one fixed text with stored reference values.

The shipped weights depend on the definition and order of each input. Regenerate
`reference/encoder.npz` only together with retrained weights.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bmmm
from bmmm.universal.encoder import build_input_matrix, run_encoder
from bmmm.universal.graph import compute_mirror_permutation
from bmmm.universal.inputs import build
from bmmm.universal.weights import load_shipped_weights

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"
# Processors round differently, which can reorder a word's nearest neighbours.
MAX_RELATIVE_ERROR = 0.01


@pytest.fixture(scope="module")
def reference():
    return dict(np.load(REFERENCE_DIRECTORY / "encoder.npz"))


@pytest.fixture(scope="module")
def graph(reference):
    corpus = bmmm.read_corpus(REFERENCE_DIRECTORY / "text.tsv")
    labels = reference["chain_labels"].astype(np.int32)
    with pytest.MonkeyPatch.context() as monkeypatch:
        # Stored labels make the result independent of rounding in the sampler.
        monkeypatch.setattr(build, "_sample_chain_labels", lambda *_: labels)
        return build.build_graph(corpus)[0]


def compute_relative_errors(actual, expected):
    expected = expected.astype(np.float32)
    return np.linalg.norm(actual - expected, axis=0) / np.linalg.norm(expected, axis=0)


def test_every_input_varies_in_the_reference_text(reference):
    assert np.ptp(reference["inputs"], axis=0).min() > 0


def test_inputs_match_the_reference(graph, reference):
    errors = compute_relative_errors(graph.inputs, reference["inputs"])
    assert np.array(graph.input_names)[errors > MAX_RELATIVE_ERROR].tolist() == []


def test_logits_match_the_reference(graph, reference):
    networks = load_shipped_weights().networks
    for parameters, expected in zip(networks, reference["logits"], strict=True):
        logits, _ = run_encoder(parameters, build_input_matrix(graph), graph.aggregate_messages)
        assert compute_relative_errors(logits, expected).max() < MAX_RELATIVE_ERROR


def test_graph_names_match_the_shipped_weights(graph):
    weights = load_shipped_weights()
    assert graph.input_names == weights.input_names
    assert graph.edge_type_names == weights.edge_type_names


@pytest.mark.parametrize("field", ["input_names", "edge_type_names"])
def test_weights_reject_reordered_names(graph, field):
    reordered = replace(graph, **{field: getattr(graph, field)[::-1]})
    with pytest.raises(RuntimeError, match="the weights do not match"):
        load_shipped_weights().predict(reordered)


@pytest.mark.parametrize(
    ("field", "reference_key"),
    [("input_names", "mirrored_inputs"), ("edge_type_names", "mirrored_edge_types")],
)
def test_mirror_permutation_matches_the_reference(graph, reference, field, reference_key):
    permutation = compute_mirror_permutation(getattr(graph, field))
    assert permutation.tolist() == reference[reference_key].tolist()


def test_mirror_permutation_ignores_substrings():
    names = ["long_prefix", "is_prefixed", "long_suffix", "is_suffixed"]
    assert compute_mirror_permutation(names).tolist() == [2, 1, 0, 3]
