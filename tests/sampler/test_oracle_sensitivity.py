"""Mutation tests: each injects a bug into the sampler, and expects an oracle check to fail."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sampler_oracle import check_conditionals, check_prior_samples, check_stationary_distribution

from bmmm.sampler import marginal_likelihood
from bmmm.sampler.kernel import KernelCall
from bmmm.sampler.terms import INCREMENT_BITS, TermBuilder


def test_oracle_detects_a_word_counted_in_its_current_class(monkeypatch):
    sample_labels = KernelCall.sample_labels

    def sample_without_labels(self, *arguments, **keywords):
        state = self.state._replace(labels=np.full_like(self.state.labels, -1))
        return sample_labels(self._replace(state=state), *arguments, **keywords)

    monkeypatch.setattr(KernelCall, "sample_labels", sample_without_labels)
    with pytest.raises(AssertionError):
        check_conditionals(seed=0, max_count=4, n_classes=3)


@pytest.mark.parametrize(
    "run_check",
    [partial(check_conditionals, 0, 4, 3), partial(check_stationary_distribution, 1)],
    ids=["conditionals", "stationary_distribution"],
)
def test_oracle_detects_powers_instead_of_rising_factorials(monkeypatch, run_check):
    build_terms = TermBuilder.build_terms

    def build_without_increments(self, word_ids):
        terms = build_terms(self, word_ids)
        return terms._replace(factors=terms.factors >> INCREMENT_BITS << INCREMENT_BITS)

    monkeypatch.setattr(TermBuilder, "build_terms", build_without_increments)
    with pytest.raises(AssertionError):
        run_check()


def test_oracle_detects_an_ignored_block_weight(monkeypatch):
    initialize = TermBuilder.__init__

    def initialize_without_weights(self, blocks):
        initialize(self, [replace(block, weight=1.0) for block in blocks])

    monkeypatch.setattr(TermBuilder, "__init__", initialize_without_weights)
    with pytest.raises(AssertionError):
        check_conditionals(seed=0, max_count=300, n_classes=3)


def test_oracle_detects_a_missing_hastings_correction(monkeypatch):
    monkeypatch.setattr(marginal_likelihood, "_compute_log_proposal", lambda source, target: 0.0)
    with pytest.raises(AssertionError):
        check_prior_samples()
