"""Test the fine-class sampler on its own."""

import numpy as np

from bmmm.induce.chains import ChainRun
from bmmm.induce.fine_classes import FineSampler
from bmmm.text.normalization import normalize_corpus


def test_standalone_sampler_reproduces_the_classes_of_fit(toy_corpus, toy_model):
    text, _ = normalize_corpus(toy_corpus)
    sampler = FineSampler.from_text(text)
    fine_classes = sampler.build_fine_classes(sampler.run_chain(ChainRun(seed=0)).labels)
    assert fine_classes.labels.tolist() == toy_model.fine_classes.labels.tolist()
    labels = fine_classes.merge_classes(6)[fine_classes.labels]
    assert np.mean(labels == toy_model.labels) > 0.97
