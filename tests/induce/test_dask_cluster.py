"""Test fitting on a Dask cluster of local worker processes."""

import os
import signal
import sys
from importlib import import_module
from pathlib import Path

import pytest

import bmmm
from bmmm._util import dask
from bmmm.io import input_files

distributed = pytest.importorskip("distributed")
cloudpickle = pytest.importorskip("cloudpickle")

N_WORKERS = 2
CLUSTER_OPTIONS = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "threads_per_worker": 1,
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=N_WORKERS, **CLUSTER_OPTIONS) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(N_WORKERS, timeout=60)  # An earlier test may have crashed one.
        yield client


def inject_crash(module_name, function_name, marker_path):
    """On a worker, patch a function so that the first worker to call it kills itself."""
    module = import_module(module_name)
    function = getattr(module, function_name)

    def crash_once(*arguments, **options):
        try:
            Path(marker_path).touch(exist_ok=False)
        except FileExistsError:
            return function(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(module, function_name, crash_once)


@pytest.mark.parametrize(
    "crash_site",
    [None, ("bmmm.io.corpus_counter", "deduplicate_sorted"), ("bmmm.induce.fine_classes", "Chain")],
    ids=["no_crash", "crash_while_counting", "crash_while_sampling"],
)
def test_cluster_fit_equals_local_fit(client, toy_directory, tmp_path, monkeypatch, crash_site):
    paths = [toy_directory / "toy.txt", toy_directory / "toy.tsv"]
    expected = bmmm.fit(paths, 20, chains=3)
    monkeypatch.setattr(input_files, "CHUNK_BYTES", 3_000)
    marker_path = tmp_path / "crashed"
    if crash_site:
        cloudpickle.register_pickle_by_value(sys.modules[__name__])  # Workers cannot import it.
        client.run(inject_crash, *crash_site, str(marker_path))
    model = bmmm.fit(paths, 20, chains=3, client=client)
    assert marker_path.exists() == bool(crash_site)
    assert model.classes == expected.classes
    assert model.trace["log_joint"].tolist() == expected.trace["log_joint"].tolist()


def test_cli_accepts_a_scheduler_address(client, run_cli, toy_directory, toy_model, tmp_path):
    options = "-k", 6, "--scheduler", client.scheduler.address, "-o", "model"
    with distributed.get_task_stream(client) as tasks:
        run_cli("fit", toy_directory / "toy.txt", *options)
    assert len(tasks.data) >= 2
    assert bmmm.load(tmp_path / "model").classes == toy_model.classes


def test_api_accepts_a_scheduler_address(client, toy_directory, toy_model):
    path = toy_directory / "toy.txt"
    address = client.scheduler.address
    with distributed.get_task_stream(client) as tasks:
        assert bmmm.count_corpus(path, client=address).words == toy_model.words
        assert bmmm.fit(path, 6, client=address).classes == toy_model.classes
    assert len(tasks.data) >= 3


def test_scheduler_without_workers_warns_and_times_out(toy_corpus, monkeypatch):
    monkeypatch.setattr(dask, "WORKER_TIMEOUT_SECONDS", 0.1)
    with (
        distributed.LocalCluster(n_workers=0, **CLUSTER_OPTIONS) as cluster,
        pytest.warns(bmmm.Notice, match="has no workers"),
        pytest.raises(bmmm.InputError, match="start one with `dask worker tcp://127"),
    ):
        bmmm.fit(toy_corpus, client=cluster.scheduler_address)
