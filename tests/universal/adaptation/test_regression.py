"""Softmax regression, against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse

from bmmm._util.arrays import softmax
from bmmm.universal.adaptation import regression

N_ROWS = 80
N_TAGS = 3


@pytest.mark.parametrize("max_dual_rows", [0, 600], ids=["primal", "dual"])
def test_probabilities_match_scikit_learn(max_dual_rows, monkeypatch):
    linear_model = pytest.importorskip("sklearn.linear_model")
    monkeypatch.setattr(regression, "MAX_DUAL_ROWS", max_dual_rows)
    rng = np.random.default_rng(0)
    dense_features = rng.normal(size=(N_ROWS, 4))
    binary_features = rng.random((N_ROWS, 30)) < 0.2
    tags = rng.integers(N_TAGS, size=N_ROWS)
    hashed_features = sparse.csr_array(binary_features.astype(np.float32))
    hashed_features.resize((N_ROWS, 1 << regression.HASH_BITS))

    offsets = np.zeros((N_ROWS, N_TAGS))
    targets = np.eye(N_TAGS)[tags]
    group = regression.FeatureGroup(dense_features, hashed_features)
    (weights,) = regression.fit_softmax_regression([group], offsets, targets)
    logits = dense_features @ weights.dense + weights.score_hashed_features(hashed_features)

    all_features = np.hstack([dense_features, binary_features])
    reference = linear_model.LogisticRegression(fit_intercept=False, tol=1e-8)
    expected = reference.fit(all_features, tags).predict_proba(all_features)
    assert softmax(logits) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("max_dual_rows", [0, 600], ids=["primal", "dual"])
def test_shared_rows_equal_repeated_rows(max_dual_rows, monkeypatch):
    monkeypatch.setattr(regression, "MAX_DUAL_ROWS", max_dual_rows)
    rng = np.random.default_rng(0)
    dense_features = rng.normal(size=(10, 4))
    hashed_features = sparse.random_array((10, regression.N_HASHED_COLUMNS), density=1e-6, rng=rng)
    hashed_features = hashed_features.tocsr()
    rows = rng.permutation(N_ROWS) % 10
    offsets = rng.normal(size=(N_ROWS, N_TAGS))
    targets = rng.random((N_ROWS, N_TAGS))
    shared = regression.FeatureGroup(dense_features, hashed_features, rows)
    repeated = regression.FeatureGroup(dense_features[rows], hashed_features[rows])
    (weights,) = regression.fit_softmax_regression([shared], offsets, targets)
    (expected,) = regression.fit_softmax_regression([repeated], offsets, targets)
    assert weights.dense == pytest.approx(expected.dense, abs=0.01)
    assert weights.sparse == pytest.approx(expected.sparse, abs=0.01)


def test_merged_columns_get_the_weights_of_dense_features(monkeypatch):
    monkeypatch.setattr(regression, "MAX_DUAL_ROWS", 0)
    rng = np.random.default_rng(0)
    features = sparse.random_array((N_ROWS, 300), density=0.015, rng=rng, format="csr")
    dense_features = features.toarray()
    assert (np.count_nonzero(dense_features, axis=0) == 1).sum() > N_ROWS
    features.resize((N_ROWS, regression.N_HASHED_COLUMNS))
    offsets = rng.normal(size=(N_ROWS, N_TAGS))
    targets = rng.random((N_ROWS, N_TAGS))
    hashed_group = regression.FeatureGroup(dense_features[:, :0], features)
    dense_group = regression.FeatureGroup(dense_features, sparse.csr_array(features.shape))
    (weights,) = regression.fit_softmax_regression([hashed_group], offsets, targets)
    (expected,) = regression.fit_softmax_regression([dense_group], offsets, targets)
    assert weights.get_column_weights(np.arange(300)) == pytest.approx(expected.dense, abs=0.01)
