"""Data-parallel training."""

import json
import os
import subprocess
import sys

import pytest
import torch
from neural_helpers import SMALL_OPTIONS, assert_models_equal

import bmmm
from bmmm.io.archive import read_archive
from bmmm.neural.devices import resolve_device
from bmmm.neural.distributed import join_process_group

CONFIG_NAMES = ("default", "paper")
WORKER_TIMEOUT_SECONDS = 120
WORKER_SCRIPT = """
import json, pathlib, sys, torch, bmmm
rank, corpus_path, options, *config_names = sys.argv[1:]
rendezvous = pathlib.Path("rendezvous").absolute().as_uri()
torch.distributed.init_process_group("gloo", rendezvous, rank=int(rank), world_size=2)
for name in config_names:
    overrides = {"config": name, "rechunk": True, "checkpoint": f"{name}.checkpoint"}
    bmmm.neural.fit(corpus_path, **json.loads(options) | overrides).save(f"{name}-{rank}.bmmm")
torch.distributed.destroy_process_group()
"""


def test_two_processes_shard_the_batches_and_return_the_same_model(toy_directory, tmp_path):
    arguments = [toy_directory / "toy.txt", json.dumps(SMALL_OPTIONS), *CONFIG_NAMES]
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", WORKER_SCRIPT, rank, *arguments], cwd=tmp_path, env=environment
        )
        for rank in "01"
    ]
    try:
        assert [worker.wait(WORKER_TIMEOUT_SECONDS) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()

    n_sequences = 2 * 400  # Rechunking doubles the toy corpus.
    n_steps_per_process = n_sequences // SMALL_OPTIONS["batch_size"] // 2
    for name in CONFIG_NAMES:
        first_model, second_model = (bmmm.load(tmp_path / f"{name}-{rank}.bmmm") for rank in "01")
        # Their batches differ, so equal weights show that the gradients were averaged.
        assert_models_equal(first_model, second_model)
        assert first_model.trace["loss"][-1] < first_model.trace["loss"][0]
        _, state = read_archive(tmp_path / f"{name}.checkpoint")
        assert state["moments"]["0"]["step"] == SMALL_OPTIONS["epochs"] * n_steps_per_process


@pytest.mark.parametrize(("name", "expected_index"), [("cuda", 3), ("auto", 3), ("cuda:1", 1)])
def test_torchrun_process_selects_its_gpu(name, expected_index, monkeypatch):
    calls = []
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "run")
    monkeypatch.setenv("LOCAL_RANK", "3")
    with monkeypatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "set_device", lambda device: calls.append(device.index))
        patch.setattr(torch.distributed, "init_process_group", calls.append)
        for factory_name in ("Generator", "empty"):
            patch.setattr(torch, factory_name, lambda *_, **__: None)
        join_process_group(resolve_device(name))
    assert calls == [expected_index, "nccl"]
