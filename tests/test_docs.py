"""Run the `python` and `sh` examples in the docs, in order, on toy files, and check the links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from interlinear_samples import (
    SampleTier,
    render_elan_document,
    render_flex_document,
    render_item,
    render_phrase,
    render_word,
)

import bmmm

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    "docs/walkthrough.md",
    "docs/features.md",
    "docs/api.md",
    "docs/universal.md",
    "docs/teaching.md",
    "docs/other-tools.md",
]


def write_interlinear_texts(corpus, directory):
    """Write texts.flextext, with categories in every fifth sentence, and the untagged story.eaf."""
    sentences = [words[:-1] for words in corpus]
    translations = [" ".join(word[::-1] for word in words) for words in sentences]
    phrases = []
    for index, words in enumerate(sentences):
        elements = [
            render_word(word, render_item("gls", word[::-1]), render_item("pos", tag.lower()))
            for word, tag in zip(words, corpus.tags[index], strict=False)
        ]
        translation = render_item("gls", translations[index])
        phrases.append(render_phrase(words if index % 5 else elements, translation))
    (directory / "texts.flextext").write_text(render_flex_document(*phrases))
    tiers = SampleTier("tx", list(map(" ".join, sentences))), SampleTier("ft", translations, "tx")
    (directory / "story.eaf").write_text(render_elan_document(*tiers))


@pytest.fixture
def example_directory(toy_corpus, toy_directory, tmp_path, monkeypatch):
    """Change to a directory that has the input files that the examples name."""
    shutil.copy(toy_directory / "toy.txt", tmp_path / "text.txt")
    shutil.copy(toy_directory / "toy.tsv", tmp_path / "tagged.tsv")
    prose = "".join(
        f"{' '.join(words).capitalize()}, indeed{stop}\n" for *words, stop in toy_corpus
    )
    translation = prose.replace("a", "u")
    (tmp_path / "gospel.txt").write_text(prose)
    (tmp_path / "german.txt").write_text(prose.replace("o", "ö"))
    (tmp_path / "english.txt").write_text(translation)
    for name, text in (("bible", prose), ("english", translation)):
        verses = (f"\\v {number} {line}\n" for number, line in enumerate(text.splitlines(), 1))
        (tmp_path / f"{name}.usfm").write_text("\\id MAT\n\\c 1\n\\p\n" + "".join(verses))
    write_interlinear_texts(toy_corpus, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


def answer_first_question(path):
    workbook = openpyxl.load_workbook(path)
    workbook.active["B2"] = "ADP, SCONJ"
    workbook.save(path)


def run_shell_line(line, run_cli):
    """Run a `bmmm` command in this process, but a server or any other command in a subprocess."""
    program, *arguments = shlex.split(line, comments=True)
    if program != "bmmm":
        subprocess.run(["sh", "-ec", line], check=True, stdout=subprocess.DEVNULL)
    elif arguments[0] == "serve":
        command = [program, *arguments, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            url = server.stdout.readline()
            server.terminate()
        assert url.startswith(b"http://127.0.0.1:")
    else:
        run_cli(*arguments)


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, example_directory, run_cli):
    examples = re.findall(r"^```(python|sh)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert examples
    namespace = {}
    for language, code in examples:
        if language == "python":
            exec(code, namespace)
            continue
        if "walkthrough" in page and code.startswith("bmmm teach bible"):
            answer_first_question(example_directory / "questions.xlsx")
        if "walkthrough" in page and code.startswith("bmmm teach story"):
            path = example_directory / "tagged.eaf"
            path.write_text(path.read_text().replace("VALUE>NOUN<", "VALUE>INTJ<", 1))
        for line in code.replace("\\\n", "").splitlines():
            run_shell_line(line, run_cli)
    if "walkthrough" in page:
        assert "\t,\t_\tPUNCT\t" in (example_directory / "bible.conllu").read_text()
        assert list(bmmm.load("bible.bmmm").answers.values()) == [["ADP", "SCONJ"]]
        tagged_text = bmmm.read_corpus("tagged.flextext")
        assert set(tagged_text.tags.words) == {"det", "adj", "noun", "verb", "adp"}
        assert bmmm.load("texts.bmmm").answers.n_tokens <= (~tagged_text.is_guess).sum()
        assert bmmm.load("story.bmmm").answers.n_tokens == 1


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name
)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
            assert anchor in slugs
