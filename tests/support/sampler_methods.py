"""Helpers for tests of the three methods that are built on the sampler."""

import pytest

import bmmm

# The arguments of `bmmm.fit` that run each method quickly on the toy corpus.
METHOD_OPTIONS = {
    "bootstrap": {"method": "bootstrap"},
    "paper": {"method": "paper", "sweeps": 60},
    "tokens": {"method": "tokens", "sweeps": 60},
}
for_each_method = pytest.mark.parametrize("options", METHOD_OPTIONS.values(), ids=METHOD_OPTIONS)


def compute_accuracy(model, corpus):
    """Return the many-to-one accuracy of `model` on the tagged `corpus`."""
    return bmmm.evaluate(model.label_tokens(corpus), corpus.tags).many_to_one


def get_class_name(model, word):
    return model.names[model.classes[word]]


def fit_named_model(toy_corpus):
    """Return a new model of the toy corpus, with names for five of its six classes."""
    model = bmmm.fit(toy_corpus, 6)
    names = {"the": "DET", "balkon": "NOUN", "balked": "VERB", "balkish": "ADJ", "in": "ADP"}
    model.names = {model.classes[word]: name for word, name in names.items()}
    return model
