"""Test `init` and `pinned`: they are respected, and they do not reduce accuracy."""

import warnings
from itertools import chain

import numpy as np
import pytest
from sampler_methods import (
    METHOD_OPTIONS,
    compute_accuracy,
    fit_named_model,
    for_each_method,
    get_class_name,
)

import bmmm

PARTIAL_INIT = {"the": "DET", "balkon": "NOUN", "balked": "VERB"}
for_each_type_level_method = pytest.mark.parametrize(
    "options", [{}, {"method": "paper", "sweeps": 2}], ids=["bootstrap", "paper"]
)


@pytest.fixture(scope="module")
def named_model(toy_corpus):
    return fit_named_model(toy_corpus)


def get_gold_tags(corpus):
    """Return the gold tag of each word's last token."""
    return dict(zip(chain(*corpus), chain(*corpus.tags), strict=True))


@for_each_method
def test_pinned_words_keep_their_classes(toy_corpus, options):
    rare_word = toy_corpus.words[-1]
    model = bmmm.fit(toy_corpus, 7, pinned={"the": 5, "a": 2, rare_word: 5, "in": "ADP"}, **options)
    assert [model.classes[word] for word in ("the", "a", rare_word)] == [5, 2, 5]
    assert get_class_name(model, "in") == "ADP"


def test_pinned_words_name_their_whole_classes(toy_corpus):
    model = bmmm.fit(toy_corpus, 6, pinned={"balkon": "N", "balked": "V"})
    assert model.tag([["krempon", "kremped"]], names=True) == [["N", "V"]]


@for_each_type_level_method
def test_init_from_a_model_keeps_its_labels(toy_corpus, toy_model, options):
    model = bmmm.fit(toy_corpus, init=toy_model, **options)
    assert np.mean(model.labels == toy_model.labels) > 0.97


@for_each_type_level_method
def test_init_from_a_table_keeps_its_tags(toy_corpus, write_file, options):
    gold_tags = get_gold_tags(toy_corpus)
    rows = "".join(f"{word}\t{gold_tags[word]}\n" for word in toy_corpus.words[:-20])
    model = bmmm.fit(toy_corpus, init=write_file("init.tsv", rows + "absent\tNOUN\n"), **options)
    assert np.mean([get_class_name(model, word) == tag for word, tag in gold_tags.items()]) > 0.97


def test_partial_init_names_classes_without_changing_the_partition(toy_corpus, toy_model):
    model = bmmm.fit(toy_corpus, 6, init=PARTIAL_INIT)
    assert bmmm.evaluate(model.labels, toy_model.labels).one_to_one == 1
    assert model.tag([["a", "krempon", "kremped"]], names=True) == [["DET", "NOUN", "VERB"]]


def test_partial_init_keeps_the_default_n_classes(toy_corpus):
    assert bmmm.fit(toy_corpus, init=PARTIAL_INIT).n_classes == 12


def test_init_with_fewer_classes_leaves_no_class_empty(toy_corpus, named_model):
    model = bmmm.fit(toy_corpus, 12, init=named_model)
    assert len(set(model.labels)) == 12
    assert compute_accuracy(model, toy_corpus) > 0.98
    nouns = [word for word in toy_corpus.words if word.endswith("on")]
    assert {get_class_name(model, noun) for noun in nouns} == {"NOUN"}


def test_complete_init_determines_the_merge(toy_corpus):
    init = {word: int(word.endswith(("ed", "ish")) or word == ".") for word in toy_corpus.words}
    model = bmmm.fit(toy_corpus, init=init)
    assert model.n_classes == 2
    assert [model.classes[word] for word in ("balked", "balkish", "balkon", "the")] == [1, 1, 0, 0]


def test_three_initial_words_do_not_reduce_accuracy_on_english(mte_corpus, mte_model):
    model = bmmm.fit(mte_corpus, 12, init={"the": "DET", "man": "NOUN", "said": "VERB"})
    assert compute_accuracy(model, mte_corpus) >= compute_accuracy(mte_model, mte_corpus) - 0.005


@pytest.mark.filterwarnings("ignore::bmmm.Notice")  # The names of some rare tags are dropped.
def test_sparse_gold_init_does_not_reduce_accuracy_on_english(mte_corpus, mte_model):
    gold_tags = get_gold_tags(mte_corpus)
    model = bmmm.fit(
        mte_corpus, 12, init={word: gold_tags[word] for word in mte_corpus.words[::20]}
    )
    assert compute_accuracy(model, mte_corpus) >= compute_accuracy(mte_model, mte_corpus) - 0.005


def test_init_with_fewer_classes_does_not_reduce_accuracy_on_english(mte_corpus, mte_model):
    model = bmmm.fit(mte_corpus, 24, init=mte_model)
    baseline = compute_accuracy(bmmm.fit(mte_corpus, 24), mte_corpus)
    assert len(set(model.labels)) == 24
    assert compute_accuracy(model, mte_corpus) >= baseline - 0.015


@for_each_method
def test_init_model_supplies_pins_that_new_pins_override(toy_corpus, tmp_path, options):
    pins = {"balkon": "N", "balked": "V", "the": 3, "a": 4}
    bmmm.fit(toy_corpus, 7, pinned=pins).save(tmp_path / "model")
    model = bmmm.fit(toy_corpus, init=tmp_path / "model", pinned={"a": 5}, **options)
    assert model.tag([["the", "a", "balked", "balkon"]], names=True) == [["3", "5", "V", "N"]]
    assert model.spec.pinned.keys() == pins.keys()
    assert model.probabilities([["a"]])[0][0, 5] == 1


def test_pin_persists_through_a_text_without_its_word(toy_corpus):
    first = bmmm.fit(toy_corpus, 6, pinned={"balkon": "V", "balked": "V"})
    second = bmmm.fit([sentence for sentence in toy_corpus if "balkon" not in sentence], init=first)
    assert second.tag([["the", "balkon"]], names=True)[0][1] == "V"
    third = bmmm.fit(toy_corpus, init=second.cut(5))
    assert get_class_name(third, "balkon") == "V"


def test_new_pinned_name_takes_an_unnamed_class_if_no_number_is_free(toy_corpus, toy_model):
    model = bmmm.fit(toy_corpus, init=toy_model, pinned={"the": "DET"})
    assert get_class_name(model, "a") == "DET"


@pytest.mark.parametrize("method", METHOD_OPTIONS)
@pytest.mark.parametrize("seed", range(3))
def test_inherited_name_is_accurate_or_dropped_with_a_warning(
    toy_corpus, named_model, method, seed
):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        model = bmmm.fit(toy_corpus, init=named_model, seed=seed, **METHOD_OPTIONS[method])
    gold_tags = np.array(list(chain(*toy_corpus.tags)))
    predicted_tags = np.array(list(chain(*model.tag(toy_corpus, names=True))))
    assert model.names.custom_names
    for name in named_model.names.custom_names.values():
        if name in model.names:
            precision = np.mean(gold_tags[predicted_tags == name] == name)
            assert precision > 0.6
        else:
            assert any(name in str(notice.message) for notice in notices)
