"""Initialization of the local tagger by k-means, after pretraining on continuous codes.

In "linear" pretraining, the context encoder receives the tagger's logits u(x). Unlike a softmax,
they cannot saturate and lose a distinction before it has become useful. With centroids m_z and a
variance v around them, a mixture of spherical Gaussians has the posterior

    P(z|x) = softmax_z (m_z . u(x) - |m_z|^2 / 2) / v,

whose logits are linear in u, so it can be merged into the tagger's weights. Tag z's embedding
becomes that of m_z, which preserves what the context encoder has learned.

"dense" pretraining has longer codes, whose norm reflects a word's frequency more than its class.
They are centered and clustered by direction, and P(z|x) is a softmax of m_z . u(x).
"""

import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2, vq
from torch.nn.functional import normalize

from bmmm._util.arrays import Array
from bmmm.neural.batches import NetworkInput
from bmmm.neural.inference import CorpusPredictor
from bmmm.neural.network import MaskedPosNetwork
from bmmm.neural.objectives import DenseMaskedWordLoss

N_SAMPLED_TOKENS = 10_000
N_KMEANS_RESTARTS = 10
N_KMEANS_ITERATIONS = 20
# A lower bound on v, relative to the codes' variance, so that the softmax does not saturate.
MIN_VARIANCE_FRACTION = 0.1
# The logit of a code of mean norm for a centroid in the same direction.
INVERSE_TEMPERATURE = 6


def _run_kmeans(codes: Array, n_clusters: int, rng: np.random.Generator) -> tuple[Array, float]:
    """Return the centroids of the best restart, and the variance per dimension around them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # An empty cluster keeps its centroid, which is harmless.
        candidates = [
            kmeans2(codes, n_clusters, N_KMEANS_ITERATIONS, minit="++", seed=rng)[0]
            for _ in range(N_KMEANS_RESTARTS)
        ]
    squared_errors = [np.square(vq(codes, centroids)[1]).mean() for centroids in candidates]
    return candidates[np.argmin(squared_errors)], float(min(squared_errors) / codes.shape[1])


@torch.no_grad()
def quantize_logits(
    network: MaskedPosNetwork, inputs: NetworkInput, rng: np.random.Generator
) -> None:
    """Update the tagger and tag embeddings of `network` in place, after "linear" pretraining.

    Args:
        network: The pretrained network.
        inputs: The training corpus.
        rng: The generator for the token sample and for k-means.
    """
    sampling_rate = min(1, N_SAMPLED_TOKENS / inputs.n_tokens)
    samples = []
    for _, output in CorpusPredictor(network, inputs).iter_tagger_outputs():
        logits = output.logits.cpu().numpy()
        samples.append(logits[rng.random(len(logits)) < sampling_rate])
    codes = np.concatenate(samples)
    centroid_array, variance = _run_kmeans(codes, network.sizes.n_classes, rng)
    variance = max(variance, MIN_VARIANCE_FRACTION * float(codes.var(0).mean()), 1e-6)

    tagger = network.tagger
    tag_embeddings = network.context.embeddings[: len(centroid_array)]
    centroids = torch.from_numpy(centroid_array).to(tag_embeddings)
    tagger.bias.copy_((centroids @ tagger.bias - centroids.square().sum(1) / 2) / variance)
    tagger.weight.copy_(centroids @ tagger.weight / variance)
    tag_embeddings.copy_(centroids @ tag_embeddings)


@torch.no_grad()
def quantize_dense_codes(
    objective: DenseMaskedWordLoss, inputs: NetworkInput, rng: np.random.Generator
) -> None:
    """Update the tagger of `objective.network` in place, after "dense" pretraining.

    Args:
        objective: The pretrained objective, whose `code` layer gives the codes.
        inputs: The training corpus.
        rng: The generator for the token sample and for k-means.
    """
    network = objective.network
    code_layer = objective.code
    chunks = CorpusPredictor(network, inputs).iter_word_inputs()
    word_codes = torch.cat([code_layer(word_inputs) for _, word_inputs in chunks])
    sampled_word_ids = torch.from_numpy(rng.choice(inputs.word_ids, N_SAMPLED_TOKENS))
    codes = word_codes[sampled_word_ids.to(word_codes.device)]
    mean_code = codes.mean(0)
    centered_codes = codes - mean_code
    directions = normalize(centered_codes).cpu().numpy()
    centroid_array, _ = _run_kmeans(directions, network.sizes.n_classes, rng)

    mean_norm = centered_codes.norm(dim=1).mean().clamp(min=1e-3)
    unit_centroids = normalize(torch.from_numpy(centroid_array).to(codes))
    centroids = unit_centroids * INVERSE_TEMPERATURE / mean_norm
    network.tagger.bias.copy_(centroids @ (code_layer.bias - mean_code))
    network.tagger.weight.copy_(centroids @ code_layer.weight)
