"""Test the published methods' annealing schedule, initialization and contexts."""

import numpy as np
import pytest

import bmmm
from bmmm.features import Alignment
from bmmm.induce.paper import compute_temperatures
from bmmm.sampler.chain import Chain

for_each_published_method = pytest.mark.parametrize("method", ["paper", "tokens"])


def test_temperature_decreases_as_published():
    temperatures = compute_temperatures(2_000)
    assert temperatures[[0, 800, 1_599, -1]] == pytest.approx([2, 1.5, 1, 0.66], abs=0.01)
    assert (np.diff(temperatures) < 0).all()


@for_each_published_method
def test_frequent_init_separates_the_most_frequent_words(toy_corpus, method, monkeypatch):
    monkeypatch.setattr(Chain, "run_sweep", lambda *_: None)  # The model keeps its initial state.
    options = {"method": method, "features": "context", "sweeps": 1}
    frequent_model = bmmm.fit(toy_corpus, 8, init="frequent", **options)
    random_model = bmmm.fit(toy_corpus, 8, **options)
    expected = np.diag(toy_corpus.frequencies[:8]).tolist()
    assert frequent_model.settings["init"] == "frequent"
    assert frequent_model.count_class_tokens()[:8].toarray().tolist() == expected
    assert random_model.count_class_tokens()[:8].toarray().tolist() != expected


@for_each_published_method
def test_sentence_boundary_is_not_a_context(write_file, tmp_path, method):
    links_path = write_file("links", "0-0 1-1 2-2\n0-0\n")
    features = ["context", Alignment([["x", "y", "z"], ["y"]], links_path)]
    model = bmmm.fit([["a", "b", "c"], ["b"]], 2, method=method, features=features, sweeps=5)
    model.save(tmp_path / "model")
    loaded = bmmm.load(tmp_path / "model")
    columns = [sorted(block.columns) for block in loaded.extractor.layout]
    assert columns == [["a", "b", "c"]] * 2 + [["x", "y", "z"]] * 2
    assert len(loaded.tag([["new"], ["a", "new"]])) == 2
