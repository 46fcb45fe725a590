"""Test `bmmm.fit` with the methods that are built on the sampler."""

import os

import pytest
from sampler_methods import METHOD_OPTIONS, compute_accuracy, for_each_method

import bmmm
from bmmm import InputError
from bmmm._util.table_display import sanitize_text
from bmmm.sampler import chain


@pytest.mark.parametrize(
    ("method", "min_accuracy", "n_sweeps"),
    [("bootstrap", 0.98, 24), ("paper", 0.9, 60), ("tokens", 0.65, 60)],
)
def test_method_recovers_the_toy_grammar(toy_corpus, method, min_accuracy, n_sweeps):
    model = bmmm.fit(toy_corpus, 6, chains=3, **METHOD_OPTIONS[method])
    assert compute_accuracy(model, toy_corpus) > min_accuracy
    assert len(model.trace["log_joint"]) == len(model.trace["alpha"]) == n_sweeps
    assert model.distribution("balkon").sum() == pytest.approx(1)
    assert model.distribution("balkon").argmax() == model.classes["balkon"]


@for_each_method
@pytest.mark.parametrize(
    "sentences",
    [[["a"]], [["a", "a"], []], [["The", "the", "1", "2"]], [["x" * 100_000, "y"]]],
    ids=["one_token", "one_type", "variants", "long_token"],
)
def test_tiny_corpus_gives_a_usable_model(sentences, options, tmp_path):
    model = bmmm.fit(sentences, **options)
    assert model.n_classes == len(model.classes)

    model.save(tmp_path / "model")
    assert 0 <= bmmm.load(tmp_path / "model").tag([["new"]])[0][0] < model.n_classes

    class_rows = repr(model.show()).splitlines()[3:]
    listed_words = [word for row in class_rows if "%" in row for word in row.split()[3:]]
    assert sorted(listed_words) == sorted(map(sanitize_text, model.words))

    word = sentences[0][0]
    first_row = repr(model.show(word)).splitlines()[3].split()
    assert first_row[0] == str(model.classes[word])
    assert sanitize_text(word) in first_row


@for_each_method
def test_result_does_not_depend_on_jobs(toy_corpus, options, monkeypatch):
    monkeypatch.setattr(chain, "MIN_PAIRS_PER_THREAD", 1)
    models = [bmmm.fit(toy_corpus, 20, jobs=jobs, chains=2, **options) for jobs in (1, 2, 7)]
    assert models[0].classes == models[1].classes == models[2].classes


@for_each_method
def test_result_depends_on_seed(toy_corpus, options):
    first, second = (bmmm.fit(toy_corpus, 20, seed=seed, **options) for seed in (0, 1))
    assert (first.trace["log_joint"] != second.trace["log_joint"]).any()


@pytest.mark.parametrize("method", ["bootstrap", "paper"])
def test_model_file_does_not_depend_on_process_or_hash_seed(
    run_cli_process, toy_directory, tmp_path, method
):
    for number in ("1", "2"):
        options = "--method", method, "--sweeps", 20, "--jobs", number, "-o", number
        environment = {**os.environ, "PYTHONHASHSEED": number}
        run_cli_process("fit", toy_directory / "toy.txt", *options, env=environment)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_paths_and_iterators_give_the_same_model_as_a_corpus(toy_corpus, toy_model, toy_directory):
    assert bmmm.fit(toy_directory / "toy.tsv", 6).classes == toy_model.classes
    assert bmmm.fit(iter(toy_corpus), 6).classes == toy_model.classes


def test_counts_above_int32_stay_exact(toy_corpus, toy_directory, tmp_path):
    multiplier = 2**27 + 1
    counts = bmmm.count_corpus(toy_directory / "toy.txt")
    counts.bigrams = counts.bigrams * multiplier
    counts.frequencies = counts.frequencies * multiplier
    bmmm.fit(counts, 6, method="paper", features="context", sweeps=9).save(tmp_path / "model")
    model = bmmm.load(tmp_path / "model")
    assert model.counts.n_tokens == toy_corpus.n_tokens * multiplier
    # The table's last row has the totals of the right context: 100 words, without the boundary.
    right_totals = model.to_state()["parameters"]["count_table"]["counts"][[-1]]
    right_contexts = bmmm.features.extract(toy_corpus, "context").matrix[:, 101:-1]
    assert right_totals.sum() == right_contexts.sum() * multiplier


# Few chains of "paper" separate the toy verbs from the full stops, which also follow nouns.
@pytest.mark.parametrize(("method", "n_chains"), [("bootstrap", 3), ("paper", 60)])
def test_words_below_min_count_are_classified_after_sampling(toy_corpus, method, n_chains):
    assert (toy_corpus.frequencies < 9).sum() > 30
    model = bmmm.fit(toy_corpus, 6, min_count=9, chains=n_chains, **METHOD_OPTIONS[method])
    assert len(model.classes) == len(toy_corpus.words)
    assert compute_accuracy(model, toy_corpus) > 0.9
    assert model.distribution(toy_corpus.words[-1]).argmax() == model.labels[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_classes": 0}, "n_classes=0 must be an integer from 1 to 3"),
        ({"n_classes": 4}, "3 word types"),
        ({"n_classes": 2.5}, "n_classes=2.5 must be an integer"),
        ({"features": ["sufix"]}, "'sufix' must be one of context, morfessor"),
        ({"features": []}, "no features"),
        ({"method": "x"}, "bootstrap, universal, paper, tokens"),
        ({"sweeps": 0}, "sweeps=0 must be"),
        ({"features": [bmmm.features.Context(weight=1e7)]}, "must be from 0 to 1,000,000"),
        ({"sweep": 3}, "no parameter .sweep.: did you mean .sweeps."),
        ({"epochs": 3}, "epochs does not apply to the method bootstrap"),
        ({"device": "cpu"}, "device does not apply"),
        ({"tokenize": True}, "read already"),
        ({"features": "word", "window": 2}, "need the feature 'context'"),
        ({"links": "a"}, "once for each translation"),
        ({"seed": -1}, "seed=-1 must be"),
        ({"jobs": 0}, "jobs=0 must be"),
        ({"method": "tokens", "min_count": 2}, "min_count=2 must be 1"),
        ({"pinned": ["a"]}, r"pinned=\['a'\] must be a mapping"),
        ({"pinned": {"z": 0}}, "'z' is not in the corpus"),
        ({"pinned": {"a": 3}, "n_classes": 2}, "classes are 0 to 1"),
        ({"init": {"z": "X"}}, "none of the words in init"),
        ({"init": {"a": "X", "b": "Y", "c": "Z"}, "n_classes": 2}, "more than n_classes=2"),
    ],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        bmmm.fit([["a", "b", "c"]], **options)


def test_n_classes_above_the_limit_is_rejected():
    with pytest.raises(InputError, match="limit is 4,000"):
        bmmm.fit([[f"w{index}" for index in range(5_000)]], 4_001)


def test_empty_corpus_is_rejected():
    with pytest.raises(InputError, match="empty"):
        bmmm.fit([[]])
