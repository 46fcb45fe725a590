"""The spaCy pipeline component."""

import json
import pickle
import shutil
import subprocess
import sys

import pytest

import bmmm
from bmmm import InputError
from bmmm.text.upos import UPOS

pytest.importorskip("spacy")

import spacy
from spacy.tokens import Doc
from spacy.training import Example

from bmmm.adapters.spacy import get_sentences

TEXT = "the zug balked in a bampon."


def create_pipeline(model=None, **config):
    nlp = spacy.blank("xx")
    component = nlp.add_pipe("bmmm", config=config)
    if model is not None:
        component.use(model)
    return nlp


def get_tags(doc):
    return [token.tag_ for token in doc]


def test_tags_match_model_for_any_batch_size(any_model, oov_sentences):
    nlp = create_pipeline(any_model)
    texts = [" ".join(sentence) for sentence in oov_sentences]
    expected = [any_model.tag([sentence], names=True)[0] for sentence in oov_sentences]
    assert [get_tags(nlp(text)) for text in texts] == expected
    for batch_size in (2, 1_000):
        assert [get_tags(doc) for doc in nlp.pipe(texts, batch_size=batch_size)] == expected


def test_pos_is_set_only_for_upos_names(any_model, toy_corpus):
    (tags,) = any_model.tag([toy_corpus[0]], names=True)
    doc = create_pipeline(any_model)(" ".join(toy_corpus[0]))
    assert [token.pos_ for token in doc] == [tag if tag in UPOS else "" for tag in tags]


def test_pipe_labels_are_class_names(any_model):
    assert create_pipeline(any_model).pipe_labels["bmmm"] == list(any_model.names)


def test_serialized_pipeline_keeps_model(any_model, tmp_path):
    nlp = create_pipeline(any_model)
    nlp.to_disk(tmp_path / "nlp")
    copies = [
        spacy.load(tmp_path / "nlp"),
        create_pipeline().from_bytes(nlp.to_bytes()),
        pickle.loads(pickle.dumps(nlp)),
    ]
    for copy in copies:
        assert get_tags(copy(TEXT)) == get_tags(nlp(TEXT))
    assert nlp.get_pipe("bmmm").to_bytes() == (tmp_path / "nlp/bmmm/model.bmmm").read_bytes()


def test_new_process_needs_neither_import_nor_original_file(toy_model, toy_directory, tmp_path):
    def run_python(code):
        command = [sys.executable, "-c", f"import json, sys, spacy\n{code}"]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout

    shutil.copy(toy_directory / "toy.bmmm", tmp_path / "model")
    run_python(
        "nlp = spacy.blank('xx')\n"
        "assert not {'numba', 'bmmm.models'} & set(sys.modules)\n"
        "nlp.add_pipe('bmmm', config={'model': 'model'})\n"
        "nlp.to_disk('nlp')"
    )
    (tmp_path / "model").unlink()
    stdout = run_python(
        f"docs = spacy.load('nlp').pipe([{TEXT!r}] * 2, n_process=2, batch_size=1)\n"
        "print(json.dumps([[token.tag_ for token in doc] for doc in docs]))"
    )
    assert json.loads(stdout) == [get_tags(create_pipeline(toy_model)(TEXT))] * 2


def test_whitespace_tokens_are_excluded_from_model_input(any_model):
    nlp = create_pipeline(any_model)
    doc = nlp(" the  zug\nbalked \t in a bampon.\n")
    assert [token.tag_ for token in doc if not token.is_space] == get_tags(nlp(TEXT))
    expected_pos = "SPACE" if set(any_model.names) & set(UPOS) else ""
    assert {(token.tag_, token.pos_) for token in doc if token.is_space} == {("_SP", expected_pos)}
    assert [get_tags(doc) for doc in nlp.pipe(["", "\n\n"])] == [[], ["_SP"]]


def test_doc_without_boundaries_is_split_into_sentences():
    doc = spacy.blank("xx")("\nA title\n\nThe cat\nsat. A dog ran!")
    expected = [["A", "title"], ["The", "cat", "sat", "."], ["A", "dog", "ran", "!"]]
    assert get_sentences(doc) == expected


def test_existing_sentence_boundaries_are_used():
    vocab = spacy.blank("xx").vocab
    doc = Doc(vocab, ["A", "b", ".", "C"], sent_starts=[True, True, False, False])
    assert get_sentences(doc) == [["A"], ["b", ".", "C"]]


@pytest.mark.parametrize(("overwrite", "expected"), [(False, ("DT", "X")), (True, ("DET", "DET"))])
def test_existing_tags_are_kept_unless_overwrite(toy_corpus, overwrite, expected):
    model = bmmm.fit(toy_corpus, 2, pinned={"the": "DET", "a": "other"})
    nlp = create_pipeline(model, overwrite=overwrite)
    doc = Doc(nlp.vocab, ["the", "the", "a"], tags=["DT", "", ""], pos=["X", "", ""])
    annotations = [(token.tag_, token.pos_) for token in nlp(doc)]
    assert annotations == [expected, ("DET", "DET"), ("other", "")]


@pytest.fixture(scope="module")
def fitted_pipeline():
    """Return an English pipeline, and the model that its component fitted."""
    nlp = spacy.blank("en")
    texts = ["We don't  go.", nlp.make_doc("I do.")]
    return nlp, nlp.add_pipe("bmmm").fit(texts, 2, pinned={"do": "V"})


def test_fit_uses_pipeline_tokenization(fitted_pipeline):
    _, model = fitted_pipeline
    assert set(model.words) == {"We", "do", "n't", "go", ".", "I"}


def test_evaluate_reports_tag_accuracy(fitted_pipeline):
    nlp, _ = fitted_pipeline
    example = Example.from_dict(nlp.make_doc("do do"), {"tags": ["V", "N"]})
    assert nlp.evaluate([example])["tag_acc"] == 0.5


@pytest.mark.parametrize(
    "use_pipeline",
    [lambda nlp: nlp("a"), lambda nlp: list(nlp.pipe(["a"])), lambda nlp: nlp.to_bytes()],
    ids=["call", "pipe", "to_bytes"],
)
def test_component_without_model_raises(use_pipeline):
    with pytest.raises(InputError, match="has no model"):
        use_pipeline(create_pipeline())


def test_from_bytes_rejects_pickle(toy_model):
    with pytest.raises(InputError, match="not a bmmm model"):
        create_pipeline().get_pipe("bmmm").from_bytes(pickle.dumps(toy_model))


def test_use_rejects_path():
    with pytest.raises(InputError, match=r"model='m\.bmmm' must be a bmmm model"):
        create_pipeline().get_pipe("bmmm").use("m.bmmm")


def test_fit_rejects_single_text():
    with pytest.raises(InputError, match="not a single one"):
        create_pipeline().get_pipe("bmmm").fit("some text")


def test_failing_doc_does_not_drop_rest_of_batch(toy_model):
    nlp = create_pipeline(toy_model)
    nlp.set_error_handler(spacy.util.ignore_error)
    docs = [Doc(nlp.vocab, [word]) for word in ("the", "x" * 1_000_001, "a")]
    assert [doc.text.strip() for doc in nlp.pipe(docs) if doc[0].tag] == ["the", "a"]


def test_labels_are_available_before_first_use(toy_directory, toy_model):
    nlp = create_pipeline()
    nlp.replace_pipe("bmmm", "bmmm", config={"model": str(toy_directory / "toy.bmmm")})
    assert nlp.pipe_labels["bmmm"] == list(toy_model.names)


def test_tag_accuracy_counts_in_the_pipeline_score():
    assert create_pipeline().config["training"]["score_weights"]["tag_acc"] == 1.0


def test_exclude_skips_the_model(toy_model, tmp_path):
    component = create_pipeline(toy_model).get_pipe("bmmm")
    component.to_disk(tmp_path / "excluded", exclude=["model"])
    assert not (tmp_path / "excluded").exists()
    assert component.to_bytes(exclude=["model"]) == b""
    component.to_disk(tmp_path / "saved")
    empty = create_pipeline().get_pipe("bmmm")
    assert empty.from_disk(tmp_path / "saved", exclude=["model"]).labels == ()
    assert empty.from_bytes(component.to_bytes(), exclude=["model"]).labels == ()
