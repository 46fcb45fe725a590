"""Train the similarity networks. This module requires torch, and fitting never imports it.

A network learns, from the unsupervised features of two fine classes, the probability that a token
of each has the same gold tag. It never sees the identity of a tag.
`benchmarks/train_similarity.py` generates the examples.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.sparse import count_pairs
from bmmm.clustering.class_graph import ClassGraph
from bmmm.clustering.similarity import (
    N_LAYERS,
    SimilarityEnsemble,
    compute_pair_logits,
    embed_classes,
)

EMBEDDING_SIZE = 48
PROJECTION_SIZE = 12
HIDDEN_SIZE = 32
INITIAL_WEIGHT_GAIN = 0.3
INITIAL_OUTPUT_DEVIATION = 0.1

MAX_LEARNING_RATE = 0.006
WEIGHT_DECAY = 0.05
CLASSES_PER_STEP = 64
SAMPLING_EXPONENT = 0.7  # A class is sampled in proportion to its token count to this power.
MIRROR_PROBABILITY = 0.15
FEATURE_NOISE_DEVIATION = 0.1
DROPOUT_RATE = 0.1

# Many tag sets do not distinguish these tags, so such a pair counts as a partial match.
COARSE_TAGS = frozendict(PROPN="NOUN", AUX="VERB", SCONJ="CCONJ", SYM="PUNCT")
COARSE_TAG_WEIGHT = 0.5


def compute_mirror_indices(names: Sequence[str]) -> list[int]:
    """Return the index in `names` of each name with the components "left" and "right" swapped."""
    opposites = {"left": "right", "right": "left"}
    mirrored_names = (
        "_".join(opposites.get(component, component) for component in name.split("_"))
        for name in names
    )
    return [names.index(name) for name in mirrored_names]


def _compute_tag_distributions(token_labels: Array, tags: Sequence[str]) -> Array:
    """Return P(tag | class), of shape (n_classes, n_tags). Tokens labeled -1 are ignored."""
    tag_names, tag_ids = np.unique(tags, return_inverse=True)
    has_label = token_labels >= 0
    shape = token_labels.max() + 1, len(tag_names)
    return normalize_rows(count_pairs(token_labels[has_label], tag_ids[has_label], shape).toarray())


@dataclass(frozen=True)
class SimilarityExample:
    """One text's fine classes, as tensors.

    Attributes:
        class_features: The node features, of shape (n_classes, n_class_features).
        adjacency: The edge weights, of shape (n_edge_types, n_classes, n_classes).
        pair_features: The float16 pair features, of shape (n_classes, n_classes, n_pair_features).
        tag_vectors: A row for each class. The inner product of two rows is the pair's target.
        sizes: Each class's token count.
        feature_names: The result of `ClassGraph.get_feature_names`.
    """

    class_features: torch.Tensor
    adjacency: torch.Tensor
    pair_features: torch.Tensor
    tag_vectors: torch.Tensor
    sizes: torch.Tensor
    feature_names: dict[str, list[str]]

    @classmethod
    def from_graph(cls, graph: ClassGraph, token_labels: Array, tags: Sequence[str]) -> Self:
        """Build an example from a text's class features and gold tags.

        Args:
            graph: The features of the text's classes.
            token_labels: Each token's class, or -1 if its word was not sampled.
            tags: Each token's gold tag.
        """
        coarse_tags = [COARSE_TAGS.get(tag, tag) for tag in tags]
        fine = _compute_tag_distributions(token_labels, tags) * (1 - COARSE_TAG_WEIGHT) ** 0.5
        coarse = _compute_tag_distributions(token_labels, coarse_tags) * COARSE_TAG_WEIGHT**0.5
        return cls(
            class_features=torch.tensor(graph.stack_class_features()),
            adjacency=torch.tensor(np.array(list(graph.adjacency.values()))),
            pair_features=torch.tensor(graph.stack_pair_features()).half(),
            tag_vectors=torch.tensor(np.hstack([fine, coarse])),
            sizes=torch.tensor(graph.sizes),
            feature_names=graph.get_feature_names(),
        )


def _initialize_parameters(example: SimilarityExample) -> dict[str, torch.Tensor]:
    """Return random trainable parameters for the feature counts of `example`."""
    weight_shapes = {
        "input.weight": (example.class_features.shape[1], EMBEDDING_SIZE),
        "self.weight": (N_LAYERS, EMBEDDING_SIZE, EMBEDDING_SIZE),
        "message.weight": (N_LAYERS, len(example.adjacency), EMBEDDING_SIZE, EMBEDDING_SIZE),
        "projection.weight": (EMBEDDING_SIZE, PROJECTION_SIZE),
        "distance.weight": (PROJECTION_SIZE, HIDDEN_SIZE),
        "pair.weight": (example.pair_features.shape[2], HIDDEN_SIZE),
        "class.weight": (EMBEDDING_SIZE, HIDDEN_SIZE),
    }
    parameters = {}
    for name, shape in weight_shapes.items():
        fan_in = shape[-2]
        parameters[name] = INITIAL_WEIGHT_GAIN * torch.randn(shape) / fan_in**0.5
    parameters |= {
        "input.bias": torch.zeros(EMBEDDING_SIZE),
        "self.bias": torch.zeros(N_LAYERS, EMBEDDING_SIZE),
        "pair.bias": torch.zeros(HIDDEN_SIZE),
        "output.bias": torch.zeros(1),
        "output.weight": INITIAL_OUTPUT_DEVIATION * torch.randn(HIDDEN_SIZE),
    }
    return {name: parameter.requires_grad_() for name, parameter in parameters.items()}


def _compute_loss(
    parameters: dict[str, torch.Tensor],
    example: SimilarityExample,
    mirror_indices: dict[str, list[int]] | None,
) -> torch.Tensor:
    """Return the cross-entropy over all pairs in a random sample of the classes of `example`.

    If `mirror_indices` is given, the features are permuted as if the word order were reversed.
    """
    sampling_weights = example.sizes**SAMPLING_EXPONENT
    class_ids = torch.multinomial(sampling_weights, CLASSES_PER_STEP, replacement=True)
    class_features = example.class_features
    adjacency = list(example.adjacency)
    pair_features = example.pair_features[class_ids[:, None], class_ids].float()
    if mirror_indices is not None:
        class_features = class_features[:, mirror_indices["class_feature_names"]]
        adjacency = [adjacency[index] for index in mirror_indices["edge_type_names"]]
        pair_features = pair_features[..., mirror_indices["pair_feature_names"]]
    # All the classes get the same noise, to simulate another language or text length.
    noise = FEATURE_NOISE_DEVIATION * torch.randn(class_features.shape[1])
    embeddings = embed_classes(parameters, class_features + noise, adjacency)
    embeddings = dropout(embeddings[class_ids], DROPOUT_RATE)
    logits = compute_pair_logits(parameters, embeddings, embeddings, pair_features)
    targets = example.tag_vectors[class_ids] @ example.tag_vectors[class_ids].T
    return binary_cross_entropy_with_logits(logits, targets.float().clip(0, 1))


def _train_network(
    examples: Sequence[SimilarityExample], n_steps: int, seed: int
) -> dict[str, Array]:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    parameters = _initialize_parameters(examples[0])
    mirror_indices = {
        key: compute_mirror_indices(names) for key, names in examples[0].feature_names.items()
    }
    optimizer = torch.optim.AdamW(parameters.values(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, MAX_LEARNING_RATE, total_steps=n_steps
    )
    for index in rng.integers(len(examples), size=n_steps):
        is_mirrored = rng.random() < MIRROR_PROBABILITY
        loss = _compute_loss(parameters, examples[index], mirror_indices if is_mirrored else None)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return {name: parameter.detach().numpy() for name, parameter in parameters.items()}


def train_ensemble(
    examples: Sequence[SimilarityExample], n_steps: int, n_networks: int
) -> SimilarityEnsemble:
    """Train an ensemble with AdamW and a one-cycle learning rate schedule.

    Args:
        examples: The training texts.
        n_steps: The number of steps for each network. A step uses one random example.
        n_networks: The number of networks. Network i is trained with seed i.
    """
    networks = [_train_network(examples, n_steps, seed) for seed in range(n_networks)]
    return SimilarityEnsemble(networks, examples[0].feature_names)
