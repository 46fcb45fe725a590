"""Run every benchmark script on small synthetic corpora. Nothing here checks a time or a score."""

import gzip
import os
import runpy
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from bmmm.io.formats.documents import TaggedToken
from bmmm.io.formats.flex_writer import encode_flextext
from bmmm.text.corpus import Corpus
from bmmm.text.upos import UPOS

BENCHMARKS_DIRECTORY = Path(__file__).parents[1] / "benchmarks"
# In each command line, {corpora} is the directory of corpora, {tmp} an empty directory,
# and {python} this interpreter.
COMMAND_LINES = [
    "accuracy.py --corpora udt-sv ewt --seeds 1",
    "accuracy.py --table dev --seeds 1",
    "accuracy.py --table small --corpora udt-sv --seeds 1",
    "accuracy.py --table approximations --corpora udt-sv --seeds 1",
    "accuracy.py --table sweeps --corpora udt-sv --seeds 1",
    "accuracy.py --table suggestion --corpora udt-sv --seeds 1",
    "alignment.py --languages bg --seeds 1",
    "alignment.py --table speed --tokens 2000",
    "baselines.py --corpora mte-en --systems k-means SVD2 bootstrap",
    "compare_models.py {corpora}/brown.tsv.gz --models bmmm",
    "downstream.py --sentences 5 --samples 1 --test-sentences 20",
    "evidence.py gains --seeds 1",
    "learning_curves.py speed --peers CRFsuite --bible {corpora}/brown.tsv.gz",
    "learning_curves.py answers --peers CRFsuite --seeds 1",
    "learning_curves.py sentences",
    "learning_curves.py summary",
    "learning_curves.py corrections --languages swahili",
    "learning_curves.py dictionary --files {corpora}/brown.tsv.gz {corpora}/brown.tsv.gz",
    "neural_agreement.py --sets MORPH --sentences 200 --runs 1 --restarts 1 --set min_steps=1",
    "neural_speed.py --corpus {corpora}/brown.tsv.gz --steps 1",
    "own_tags.py {corpora}/text.flextext --runs 1",
    "paper.py --corpora mte-en --seeds 1 --sweeps 2",
    "paper.py --table variants --corpora mte-en --seeds 1 --sweeps 2",
    "paper.py --table seeds --seeds 2 --sweeps 2",
    "read_speed.py --verses 60 120",
    "read_speed.py --interlinear --verses 30 60",
    "scale.py {tmp} --tokens 3000 -k 12",
    "sentence_latency.py",
    "shared_words.py",
    "speed.py -k 12 --runs 1",
    "speed_targets.py {tmp} {python} --scale 0.004 --runs 1 --rows 'as CSV|Toolbox'",
    "sweep.py",
    "teaching_speed.py --labels 100 --entries 200 --skip treebank",
    "timings.py {tmp} --tokens 4000 --rows 'verses|pins|one sent|ask|workbench|USX|ar CLDF'",
    "train_similarity.py --copies 1 --steps 2 --networks 1 -o {tmp}/similarity.npz",
    "universal.py accuracy --seeds 1",
    "universal.py case --seeds 1",
    "universal.py robustness --seeds 1",
    "workbench.py {corpora}/brown.tsv.gz {corpora}/brown.tsv.gz --runs 1 --answers 2",
]
TORCH_SCRIPTS = {"neural_agreement.py", "neural_speed.py", "train_similarity.py"}
LIBRARY_MODULES = {
    "corpora.py",
    "harness.py",
    "interlinear_text.py",
    "peer_clusterers.py",
    "peer_taggers.py",
    "synthetic_text.py",
    "timing_tasks.py",
    "workload.py",
}


@pytest.fixture(scope="module")
def synthetic_corpora(tmp_path_factory):
    """Return a directory with one synthetic tagged text under the name of each real corpus."""
    directory = tmp_path_factory.mktemp("corpora")
    generator = runpy.run_path(str(BENCHMARKS_DIRECTORY / "synthetic_text.py"))
    text_path = generator["get_synthetic_text"](directory, 5_000, 60)
    tags = {
        word: UPOS[label % len(UPOS)] for word, label, _ in generator["read_class_table"](text_path)
    }
    sentences = [line.split() for line in text_path.read_text().splitlines()]

    def write_corpus(name, row_template):
        rows = (
            "".join(
                row_template.format(index, word, tags[word]) for index, word in enumerate(words, 1)
            )
            for words in sentences
        )
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(gzip.compress("\n".join(rows).encode(), 1))

    names = [
        name
        for name, _ in runpy.run_path(str(BENCHMARKS_DIRECTORY / "corpora.py"))["CORPORA"].values()
    ]
    names += ["parallel/bg-en.bg.tsv.gz", "world/train/first.tsv.gz"]
    names += ["world/dev/swahili.tsv.gz", "world/dev/manx.tsv.gz"]
    for name in names:
        is_conll = ".conll" in name
        write_corpus(name, "{0}\t{1}\t_\t{2}\t{2}\t_\t0\t_\t_\t_\n" if is_conll else "{1}\t{2}\n")
    interlinear = "\n".join(
        f"# text_en = {' '.join(words).replace('a', 'y')}\n"
        + "".join(
            f"{index}\t{word}\t_\t{tags[word]}\t_\t_\t0\t_\t_\tGloss={word}-PL\n"
            for index, word in enumerate(words, 1)
        )
        for words in sentences[:80]
    )
    (directory / "interlinear/dev").mkdir(parents=True)
    (directory / "interlinear/dev/first.conllu").write_text(interlinear)
    labeled_sentences = [
        [TaggedToken(word, tags[word].lower(), "source") for word in words]
        for words in sentences[:100]
    ]
    flextext = encode_flextext(Corpus(sentences[:100]), labeled_sentences)
    (directory / "text.flextext").write_bytes(flextext)
    english = "".join(" ".join(words).replace("a", "y") + "\n" for words in sentences)
    (directory / "parallel/bg-en.en.txt.gz").write_bytes(gzip.compress(english.encode()))
    return directory


def test_every_script_has_a_smoke_test():
    scripts = {path.name for path in BENCHMARKS_DIRECTORY.glob("*.py")} - LIBRARY_MODULES
    assert scripts == {command_line.split()[0] for command_line in COMMAND_LINES}


@pytest.mark.parametrize("command_line", COMMAND_LINES)
def test_script_produces_output(command_line, synthetic_corpora, tmp_path, monkeypatch, capsys):
    arguments = shlex.split(command_line)
    script, *options = (
        word.format(corpora=synthetic_corpora, tmp=tmp_path, python=sys.executable)
        for word in arguments
    )
    if script in TORCH_SCRIPTS and not find_spec("torch"):
        pytest.skip("torch is not installed")
    if script == "workbench.py" and not shutil.which(
        os.getenv("BMMM_CHROMEDRIVER", "chromedriver")
    ):
        pytest.skip("chromedriver is not installed")
    monkeypatch.setenv("BMMM_CORPORA", str(synthetic_corpora))
    monkeypatch.syspath_prepend(BENCHMARKS_DIRECTORY)
    monkeypatch.setattr(sys, "argv", [script, *options])
    runpy.run_path(str(BENCHMARKS_DIRECTORY / script), run_name="__main__")
    if script == "train_similarity.py":
        assert (tmp_path / "similarity.npz").stat().st_size > 0
    else:
        table_rows = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
        assert len(table_rows) >= 3  # A header, its rule, and a result.
