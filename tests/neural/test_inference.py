"""The loss over a whole corpus."""

import numpy as np
import pytest
import torch
from neural_helpers import build_full_batch, build_network

from bmmm.neural.inference import CorpusPredictor
from bmmm.neural.objectives import ReconstructionLoss


@pytest.mark.parametrize("has_teacher", [False, True])
@pytest.mark.parametrize("settings", [{}, {"features": ("affixes",), "feature_loss": 0.5}], ids=str)
def test_corpus_loss_is_training_loss_plus_unigram_entropy(
    toy_corpus, settings, has_teacher, monkeypatch
):
    for module_name in ("batches", "inference"):
        monkeypatch.setattr(f"bmmm.neural.{module_name}.WORDS_PER_CHUNK", 7)
    network, inputs = build_network(toy_corpus, mask_rate=None, anchor=0.5, **settings)
    teacher_tags = torch.from_numpy(toy_corpus.tags.ids % 4).long() if has_teacher else None
    predictor = CorpusPredictor(network, inputs)
    predictor.store_log_normalizers()

    training_loss = ReconstructionLoss(network, None, teacher_tags)(build_full_batch(inputs), None)
    unigram = toy_corpus.frequencies / toy_corpus.n_tokens
    expected = training_loss.item() - unigram @ np.log(unigram)
    assert predictor.compute_loss(teacher_tags) == pytest.approx(expected, abs=1e-4)
