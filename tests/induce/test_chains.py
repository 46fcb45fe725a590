"""Test the selection among chains, and checkpoints."""

import numpy as np
import pytest
from sampler_methods import for_each_method

import bmmm
from bmmm.induce import chains


def test_chain_with_the_highest_log_joint_is_kept(toy_corpus):
    options = {"method": "paper", "features": "context", "sweeps": 2}
    models = [bmmm.fit(toy_corpus, 9, chains=n_chains, **options) for n_chains in range(1, 7)]
    log_joints = [model.trace["log_joint"][-1] for model in models]
    assert log_joints == sorted(log_joints)
    assert log_joints[0] < log_joints[-1]


@for_each_method
def test_interrupted_fit_resumes_to_the_same_model(toy_corpus, options, tmp_path, monkeypatch):
    expected = bmmm.fit(toy_corpus, 9, **options)
    record_sweep = chains.ChainRun.record_sweep
    sweep_indices = []

    def interrupt_eleventh_call(self, state, *arguments):
        sweep_indices.append(len(state.trace))
        if len(sweep_indices) == 11:
            raise KeyboardInterrupt
        record_sweep(self, state, *arguments)

    monkeypatch.setattr(chains.ChainRun, "record_sweep", interrupt_eleventh_call)
    monkeypatch.setattr(chains, "CHECKPOINT_INTERVAL_SECONDS", 0)
    checkpoint = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        bmmm.fit(toy_corpus, 9, checkpoint=checkpoint, **options)
    resumed = bmmm.fit(toy_corpus, 9, checkpoint=checkpoint, **options)
    first_resumed_sweep = sweep_indices[11]
    assert first_resumed_sweep >= 8
    assert resumed.classes == expected.classes
    np.testing.assert_equal(dict(resumed.trace), dict(expected.trace))


@for_each_method
def test_checkpoint_of_another_seed_is_rejected(toy_corpus, options, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    bmmm.fit(toy_corpus, 9, checkpoint=checkpoint, **options)
    with pytest.raises(bmmm.InputError, match="not a checkpoint of this corpus"):
        bmmm.fit(toy_corpus, 9, seed=1, checkpoint=checkpoint, **options)
