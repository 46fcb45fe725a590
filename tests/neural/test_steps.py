"""Steps that are replayed from a CUDA graph, against the same steps without one."""

import pytest
import torch
from neural_helpers import build_network, compute_relative_error, create_objectives, requires_gpu
from torch.nn.utils import parameters_to_vector

from bmmm.neural.distributed import DistributedContext
from bmmm.neural.steps import GraphStepRunner, StepRunner

pytestmark = requires_gpu
CUDA = torch.device("cuda")
NO_NOISE = frozendict(dropout=0.0, gumbel_temperature=None)


def train_objective(runner_class, corpus, settings, objective_index, noise_seed=0):
    """Return the change of the parameters in three epochs, of which the second has more tokens."""
    network, inputs = build_network(corpus, learning_rate=1e-3, batch_size=4, **settings)
    _, larger_inputs = build_network(corpus, batch_size=12, **settings)
    teacher_tags = torch.arange(inputs.n_tokens, device=CUDA) % 4
    objective = create_objectives(network, teacher_tags)[objective_index]
    runner = runner_class(objective, CUDA, DistributedContext())
    initial_values = parameters_to_vector(objective.parameters()).detach()
    for epoch, (source, factor) in enumerate([(inputs, 1), (larger_inputs, 1), (inputs, 0.1)]):
        runner.scale_learning_rate(factor)
        runner.train_epoch(source.iter_epoch_batches([epoch]), [noise_seed, epoch])
    return (parameters_to_vector(objective.parameters()) - initial_values).detach()


@pytest.mark.parametrize("objective_index", range(4))
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"exact": True, "tie": False},
        {"width": 2, "mask_rate": None, "features": ("affixes",), "feature_loss": 0.3},
    ],
    ids=str,
)
def test_graph_steps_match_eager_steps(toy_corpus, settings, objective_index):
    actual, expected = (
        train_objective(runner_class, toy_corpus[:24], NO_NOISE | settings, objective_index)
        for runner_class in (GraphStepRunner, StepRunner)
    )
    assert compute_relative_error(actual, expected) < 0.03


def test_seed_determines_the_noise_of_replayed_steps(toy_corpus):
    change, repeated_change, other_change = (
        train_objective(GraphStepRunner, toy_corpus[:24], {}, -1, seed) for seed in (1, 1, 2)
    )
    assert compute_relative_error(repeated_change, change) < 0.03
    assert compute_relative_error(other_change, change) > 0.1
