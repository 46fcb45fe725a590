"""Transfers to a device, and training without synchronizing with it."""

import pytest
import torch
from neural_helpers import (
    build_full_batch,
    build_network,
    compute_many_to_one,
    create_objectives,
    fit_small_model,
    fit_with_interruptions,
    requires_gpu,
)

import bmmm
from bmmm.neural import CONFIGS
from bmmm.neural.devices import upload_batches
from bmmm.neural.distributed import DistributedContext
from bmmm.neural.layers import create_generator
from bmmm.neural.objectives import ReconstructionLoss
from bmmm.neural.steps import create_step_runner

META_DEVICE = torch.device("meta")


def test_upload_preserves_values_in_one_buffer(toy_corpus):
    _, inputs = build_network(toy_corpus, features=("affixes",))
    batches = list(inputs.iter_epoch_batches([0]))
    uploaded = list(upload_batches(batches, torch.device("cpu")))
    torch.testing.assert_close(uploaded, batches, atol=0, rtol=0)
    addresses = {batch.tokens.word_indices.untyped_storage().data_ptr() for batch in uploaded}
    assert len(addresses) == 1


def test_upload_from_unpinned_memory_is_blocking(monkeypatch):
    """Otherwise the buffer is freed and reused while a device such as MPS is still reading it."""
    non_blocking_flags = []
    original_to = torch.Tensor.to

    def log_transfer(tensor, device, non_blocking=False):
        non_blocking_flags.append(non_blocking)
        return original_to(tensor, device)

    monkeypatch.setattr(torch.Tensor, "to", log_transfer)
    list(upload_batches([torch.arange(3)], META_DEVICE))
    assert non_blocking_flags == [False]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"width": 2, "tie": False},
        {"word_inputs": True, "mask_rate": None, "features": ("affixes",)},
        {"features": ("affixes",), "feature_loss": 0.3, "gumbel_temperature": None},
    ],
    ids=str,
)
def test_training_step_never_reads_from_the_device(toy_corpus, settings):
    """Meta tensors have no values, so any operation that would synchronize a GPU raises."""
    network, inputs = build_network(toy_corpus[:5], **settings)
    teacher_tags = torch.zeros(inputs.n_tokens, dtype=torch.int64, device=META_DEVICE)
    (batch,) = upload_batches([build_full_batch(inputs)], META_DEVICE)
    for objective in create_objectives(network, teacher_tags):
        objective.to(META_DEVICE)(batch, create_generator(0)).backward()
        assert network.spelling.recurrent.grad.is_meta


@requires_gpu
@pytest.mark.parametrize("config", CONFIGS)
def test_model_trained_on_gpu_loads_on_cpu(toy_corpus, config, tmp_path, request):
    encoder = request.getfixturevalue("bert_directory") if config == "finetune" else None
    model = fit_small_model(toy_corpus, config=config, encoder=encoder, bmmm_runs=0, device="auto")
    model.save(tmp_path / "model.bmmm")
    loaded = bmmm.load(tmp_path / "model.bmmm")
    assert model.network.embeddings.is_cuda
    assert loaded.network.embeddings.is_cpu
    assert (loaded.label_tokens(toy_corpus) == model.label_tokens(toy_corpus)).mean() > 0.99


@requires_gpu
def test_fit_on_gpu_resumes_and_leaves_global_state_unchanged(toy_corpus, tmp_path):
    generator_state = torch.cuda.get_rng_state()
    precision = torch.backends.cuda.matmul.fp32_precision
    options = {"device": "cuda", "pretraining_epochs": 12, "hidden_dim": 32, "dropout": 0.0}
    model = fit_with_interruptions(toy_corpus, tmp_path / "checkpoint", n_epochs=14, **options)
    assert compute_many_to_one(model, toy_corpus) > 0.8
    assert torch.equal(torch.cuda.get_rng_state(), generator_state)
    assert torch.backends.cuda.matmul.fp32_precision == precision


@requires_gpu
def test_training_steps_on_gpu_never_synchronize(toy_corpus):
    device = torch.device("cuda")
    network, inputs = build_network(toy_corpus, features=("affixes",))
    runner = create_step_runner(ReconstructionLoss(network, None), device, DistributedContext())

    def run_epoch(seed):
        runner.train_epoch(inputs.iter_epoch_batches([0]), [seed])

    run_epoch(0)  # Initialization may synchronize.
    torch.cuda.set_sync_debug_mode("error")
    try:
        run_epoch(1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
