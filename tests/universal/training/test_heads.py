"""The heads' training command, end to end."""

import gzip
from collections import Counter
from itertools import chain

import numpy as np
import pytest
from click.testing import CliRunner

from bmmm.universal.evidence.head import run_head
from bmmm.universal.evidence.weights import HeadWeights, load_shipped_heads

pytest.importorskip("torch")

from bmmm.universal.training.folds import HELD_OUT_FOLDS
from bmmm.universal.training.heads import __main__ as command
from bmmm.universal.training.heads.loop import merge_networks


def format_conllu(sentences, tags):
    """Return a treebank whose words are the reversed `sentences`, which gloss and translate it."""
    return "\n".join(
        f"# text_en = {' '.join(words)}\n"
        + "".join(
            f"{index}\t{word[::-1]}\t_\t{tag}\t_\t_\t0\t_\t_\tGloss={word}\n"
            for index, (word, tag) in enumerate(zip(words, sentence_tags, strict=True), 1)
        )
        for words, sentence_tags in zip(sentences, tags, strict=True)
    )


def test_command_writes_the_same_bytes_twice(english_corpus, english_model, tmp_path, monkeypatch):
    sentences = list(english_corpus[:40])
    tags = english_model.tag(sentences, names=True)
    counts = Counter(zip(map(str.lower, chain(*sentences)), chain(*tags), strict=True))
    contents = {
        f"treebanks/{HELD_OUT_FOLDS[0][0]}.conllu.gz": format_conllu(sentences, tags),
        "interlinear/other.conllu.gz": format_conllu(sentences, tags),
        "lexicons/en.tsv.gz": "".join(f"{word}\t{tag}\t{n}\n" for (word, tag), n in counts.items()),
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "INTERLINEAR_WINDOW_SIZES", (600,))
    monkeypatch.setattr(command, "HELD_OUT_WINDOW_SIZES", (600,))
    paths = [tmp_path / "first.npz", tmp_path / "second.npz"]
    for path in paths:
        arguments = ["treebanks", "interlinear", "lexicons", "--steps", "20", "-o", str(path)]
        assert CliRunner().invoke(command.main, arguments, catch_exceptions=False).exit_code == 0
    assert paths[0].read_bytes() == paths[1].read_bytes()

    heads = HeadWeights.load(paths[0])
    shipped = load_shipped_heads()
    for head, expected in (
        (heads.link_head, shipped.link_head),
        (heads.gloss_head, shipped.gloss_head),
    ):
        assert head["output.weight"].any()
        assert head["hidden.weight"].shape == expected["hidden.weight"].shape


def test_merged_network_gives_the_mean_logits():
    rng = np.random.default_rng(0)
    shapes = {name: values.shape for name, values in load_shipped_heads().gloss_head.items()}
    networks = [{name: rng.normal(size=shape) for name, shape in shapes.items()} for _ in range(3)]
    inputs = rng.normal(size=(4, shapes["hidden.weight"][0]))
    vectors = rng.normal(size=(4, *shapes["gate.bias"], shapes["output.weight"][1]))
    expected = np.mean([run_head(network, inputs, vectors) for network in networks], axis=0)
    assert run_head(merge_networks(networks), inputs, vectors) == pytest.approx(expected)
