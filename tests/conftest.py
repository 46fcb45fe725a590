"""Fixtures shared by all test packages."""

import os
import random
import secrets
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import bmmm
import bmmm.cli

# pytest-xdist already uses every core, and torch's idle threads would busy-wait on them.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("BMMM_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

STEMS = [
    onset + vowel + coda
    for onset in ("b", "kr", "m", "st", "v")
    for vowel in "aeiou"
    for coda in ("lk", "mp", "nd")
]
LEXICON = {
    "DET": ["the", "a", "this"],
    "ADJ": [stem + "ish" for stem in STEMS[:25]],
    "NOUN": [stem + "on" for stem in STEMS],
    "VERB": [stem + "ed" for stem in STEMS[:40]],
    "ADP": ["in", "with", "near"],
    "PUNCT": [".", "!"],
}


@pytest.fixture(scope="session", autouse=True)
def isolate_session_cache(tmp_path_factory):
    """Keep the outputs of module and session fixtures out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BMMM_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    """Give each test its own cache directory, which does not exist yet."""
    directory = tmp_path_factory.getbasetemp() / "caches" / secrets.token_hex(8)
    monkeypatch.setenv("BMMM_CACHE_DIR", str(directory))
    return directory


@pytest.fixture(scope="session")
def generate_toy_text():
    """Return a function that samples (sentences, tags) from a small grammar."""

    def generate_text(n_sentences, seed=0):
        rng = random.Random(seed)

        def sample_noun_phrase():
            return ["DET", "ADJ", "NOUN"] if rng.random() < 0.4 else ["DET", "NOUN"]

        sentences = []
        tags = []
        for _ in range(n_sentences):
            subject = sample_noun_phrase()
            adjunct = ["ADP", *sample_noun_phrase()] if rng.random() < 0.6 else []
            tags.append([*subject, "VERB", *adjunct, "PUNCT"])
            sentences.append([rng.choice(LEXICON[tag]) for tag in tags[-1]])
        return sentences, tags

    return generate_text


@pytest.fixture(scope="session")
def toy_corpus(generate_toy_text):
    sentences, tags = generate_toy_text(400)
    corpus = bmmm.Corpus(sentences)
    corpus.tags = bmmm.Corpus(tags)
    return corpus


@pytest.fixture(scope="session")
def toy_model(toy_corpus):
    return bmmm.fit(toy_corpus, 6)


@pytest.fixture(scope="session")
def toy_directory(toy_corpus, toy_model, tmp_path_factory):
    """Return a directory with toy.txt, toy.tsv and toy.bmmm, which tests must not modify."""
    directory = tmp_path_factory.mktemp("toy")
    lines = [" ".join(sentence) + "\n" for sentence in toy_corpus]
    (directory / "toy.txt").write_text("".join(lines))
    tagged_sentences = [
        "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))
        for words, tags in zip(toy_corpus, toy_corpus.tags, strict=True)
    ]
    (directory / "toy.tsv").write_text("\n".join(tagged_sentences))
    toy_model.save(directory / "toy.bmmm")
    return directory


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes to a name in `tmp_path`, and returns the path."""

    def write_content(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


def check_exit_status(status, stderr, expected_error):
    """Assert success, or if `expected_error` is given, a one-line error that contains it."""
    if expected_error is None:
        assert status == 0, stderr
    else:
        assert status > 0, stderr
        assert stderr.count("\n") == 1, stderr
        assert expected_error in stderr


@pytest.fixture
def run_cli(tmp_path):
    """Return a function that runs a command in this process, in `tmp_path`, and returns stdout.

    Its `stderr` attribute has the last command's standard error.
    """

    def run_command(*arguments, stdin=b"", expected_error=None):
        @click.command()
        def main():
            sys.exit(bmmm.cli.run_command(list(map(str, arguments))))

        with chdir(tmp_path):
            result = CliRunner().invoke(main, input=stdin, catch_exceptions=False)
        run_command.stderr = result.stderr
        check_exit_status(result.exit_code, result.stderr, expected_error)
        return result.stdout_bytes.decode()

    return run_command


@pytest.fixture
def run_cli_process(tmp_path):
    """Like `run_cli`, but in a subprocess, for tests of signals, pipes and resource limits."""

    def run_command(*arguments, stdin=b"", expected_error=None, **options):
        command = [sys.executable, "-m", "bmmm", *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path, **options)
        check_exit_status(result.returncode, result.stderr.decode(), expected_error)
        return result.stdout.decode()

    return run_command


@pytest.fixture(scope="session")
def corpora_directory():
    if "BMMM_CORPORA" not in os.environ:
        pytest.skip("BMMM_CORPORA is not set")
    return Path(os.environ["BMMM_CORPORA"])
