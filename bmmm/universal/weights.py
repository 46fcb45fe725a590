"""The encoder's trained weights: an ensemble of networks, its calibration, and word lexicons."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, softmax
from bmmm._util.parallel import map_in_threads
from bmmm._util.validation import check_feature_names
from bmmm.io.array_files import read_array_groups, write_array_groups
from bmmm.io.input_files import PathLike
from bmmm.text.upos import UPOS
from bmmm.universal.encoder import build_input_matrix, run_encoder
from bmmm.universal.evidence.related_languages import TreebankLexicons
from bmmm.universal.graph import Graph

SHIPPED_WEIGHTS_PATH = Path(__file__).with_name("weights.npz")


class EncoderPrediction(NamedTuple):
    """The ensemble's outputs for each node of a graph.

    Attributes:
        probabilities: The mean uncalibrated UPOS probabilities, of shape (n_nodes, n_upos).
        majority_tag_fractions: The predicted fraction of each word's tokens that have its most
            frequent tag.
        embeddings: The networks' final embeddings, concatenated along the last axis.
    """

    probabilities: Array
    majority_tag_fractions: Array
    embeddings: Array


def _cast_parameters(parameters: Mapping[str, Array], dtype: type) -> dict[str, Array]:
    return {name: values.astype(dtype) for name, values in parameters.items()}


def _compute_sigmoid(logits: Array) -> Array:
    return 0.5 + np.tanh(logits / 2) / 2


@dataclass(frozen=True)
class EncoderWeights:
    """The contents of a weights file.

    Attributes:
        networks: The parameters of each member of the ensemble.
        inverse_temperature: The exponent of the mean probabilities at which mean confidence equals
            accuracy, on held-out languages.
        lexicons: The frequent words of the training languages.
        input_names: The node features that the networks were trained on, in order.
        edge_type_names: The edge types that they were trained on, in order.
    """

    networks: list[dict[str, Array]]
    inverse_temperature: float
    lexicons: TreebankLexicons
    input_names: list[str]
    edge_type_names: list[str]

    def predict(self, graph: Graph, jobs: int = 1) -> EncoderPrediction:
        """Run the ensemble on `graph`, on up to `jobs` threads."""
        check_feature_names("inputs", graph.input_names, self.input_names)
        check_feature_names("edge types", graph.edge_type_names, self.edge_type_names)
        run_network = partial(
            run_encoder,
            inputs=build_input_matrix(graph),
            aggregate_messages=graph.aggregate_messages,
        )
        outputs, embeddings = zip(*map_in_threads(run_network, self.networks, jobs), strict=True)
        probabilities = [softmax(output[:, : len(UPOS)]) for output in outputs]
        fractions = [_compute_sigmoid(output[:, -1]) for output in outputs]
        return EncoderPrediction(
            np.mean(probabilities, axis=0), np.mean(fractions, axis=0), np.hstack(embeddings)
        )

    def save(self, path: PathLike) -> None:
        """Write an .npz file to `path` atomically, with the parameters in float16."""
        groups = {
            f"network{index}": _cast_parameters(parameters, np.float16)
            for index, parameters in enumerate(self.networks)
        }
        write_array_groups(
            path,
            groups,
            inverse_temperature=self.inverse_temperature,
            **self.lexicons._asdict(),
            input_names=self.input_names,
            edge_type_names=self.edge_type_names,
        )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the file that `save` wrote to `path`."""
        groups, arrays = read_array_groups(path)
        return cls(
            networks=[_cast_parameters(parameters, np.float32) for parameters in groups.values()],
            inverse_temperature=float(arrays["inverse_temperature"]),
            lexicons=TreebankLexicons(*(arrays[name] for name in TreebankLexicons._fields)),
            input_names=arrays["input_names"].tolist(),
            edge_type_names=arrays["edge_type_names"].tolist(),
        )


@cache
def load_shipped_weights() -> EncoderWeights:
    """Load the weights that are installed with the package, once for each process."""
    return EncoderWeights.load(SHIPPED_WEIGHTS_PATH)
