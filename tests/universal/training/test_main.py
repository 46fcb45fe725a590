"""The training command, end to end."""

import shutil
import subprocess
import sys

import pytest

import bmmm
from bmmm.text.upos import UPOS
from bmmm.universal.inputs.build import build_graph
from bmmm.universal.weights import EncoderWeights

pytest.importorskip("torch")


def test_trained_weights_tag_training_language(toy_corpus, toy_directory, tmp_path):
    treebank_directory = tmp_path / "treebanks"
    treebank_directory.mkdir()
    for language in ("toy", "beja"):  # "beja" is held out from the second network.
        shutil.copy(toy_directory / "toy.tsv", treebank_directory / f"{language}.tsv")
    options = "treebanks -o weights.npz --examples 12 --steps 50 --precision float32 --device cpu"
    # The command starts worker processes and sets environment variables, so it needs a subprocess.
    command = [sys.executable, "-m", "bmmm.universal.training", *options.split()]
    subprocess.run(command, cwd=tmp_path, check=True)

    graph, node_ids = build_graph(toy_corpus)
    probabilities = EncoderWeights.load(tmp_path / "weights.npz").predict(graph).probabilities
    labels = probabilities.argmax(axis=1)[node_ids][toy_corpus.ids]
    assert bmmm.evaluate(labels, toy_corpus.tags, names=UPOS).accuracy > 0.8
