"""`bmmm serve TEXT`, and the start page."""

import errno
import os
import threading
from itertools import chain

import pytest
from interlinear_samples import SampleTier, render_elan_document
from web_browser import wait_until

import bmmm
from bmmm.web import project, uploads
from bmmm.web.project import Project, find_model_path

pytestmark = pytest.mark.filterwarnings("ignore:.* tokens are too few")

HEADWORD = "#question-heading h2"


@pytest.fixture
def open_text(launcher):
    """Return a function that opens a text as `bmmm serve TEXT` does, and returns the workbench."""

    def open_path(path, **fields):
        launcher.close()
        launcher.open_project(Project(find_model_path([str(path)]), [str(path)], True, **fields))
        wait_until(lambda: not launcher.get_status()["progress"])
        return launcher.workbench

    return open_path


def raise_memory_error(*_, **__):
    raise MemoryError


def test_text_is_fitted_once_and_again_when_it_grows(
    open_text, launcher, write_flextext, monkeypatch
):
    path = write_flextext(200)
    workbench = open_text(path)
    assert {"n", "v", "art"} <= set(workbench.wait_for_model().names)
    workbench.label_tokens("", [0], ["prep"])
    workbench.answer_word("", workbench.corpus.word_ids["near"], ["adj"])
    workbench.rename_tag("", "v", "Verb", "")

    with monkeypatch.context() as patch:
        patch.setattr(project, "fit", raise_memory_error)
        assert open_text(path)
        assert open_text(write_flextext(250)) is None
    expected_message = "story.flextext could not be opened: the computer ran out of memory"
    assert launcher.get_status()["errorMessage"] == expected_message

    corpus = open_text(path).corpus
    model = bmmm.load(f"{path}.bmmm")
    assert len(corpus) == 250
    assert model.counts.n_tokens == corpus.n_tokens
    assert model.answers == {"near": "adj"}
    assert model.tag(corpus, names=True)[0][0] == "prep"
    assert not model.conflicts
    assert "v" not in model.names


def test_renamed_tag_applies_to_sentences_that_are_added_later(
    open_text, write_flextext, write_file
):
    open_text(write_flextext(10)).rename_tag("", "v", "Verb", "")
    content = open_text(write_flextext(20)).export_file("story-tagged.flextext")
    tags = list(chain(*bmmm.read_corpus(write_file("tagged.flextext", content)).tags))
    assert (tags.count("Verb"), tags.count("v")) == (20, 0)


def test_translation_is_remembered_and_new_dictionary_keeps_answers(
    open_text, text_path, translation_path, write_file
):
    dictionary_path = write_file("words.tsv", "near\tADP\nwith\tADP\n")
    fields = {"dictionary_path": str(dictionary_path), "options": {"format": "text"}}
    workbench = open_text(text_path, translation_path=str(translation_path), **fields)
    workbench.answer_word("", workbench.corpus.word_ids["near"], ["ADV"])
    write_file("words.tsv", "near\tADP\nwith\tADP\nthe\tDET\n")
    workbench = open_text(text_path, **fields)
    assert workbench.text_payload["translations"][0].startswith("<i>line</i> 1 ")
    assert workbench.wait_for_model().answers == {"near": "ADV", "with": "ADP", "the": "DET"}


def test_serve_reports_bad_arguments(run_cli, model_path, write_file):
    run_cli("serve", model_path, expected_error="name the text")
    run_cli("serve", "missing.txt", expected_error="missing.txt")
    run_cli("serve", "-", expected_error="serve MODEL CORPUS")
    run_cli("serve", write_file("empty.txt", ""), expected_error="empty")
    run_cli("serve", "--tier", "tx", expected_error="need a TEXT")


def test_bad_uploads_are_rejected(launcher, monkeypatch):
    area = launcher.uploads
    with pytest.raises(bmmm.InputError, match="a file name"):
        area.write_chunk("text", "texts/a.txt", 0, b"a")
    area.write_chunk("text", "a.txt", 0, b"abc")
    with pytest.raises(bmmm.InputError, match="chosen already"):
        area.write_chunk("text", "a.txt", 0, b"abc")
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 4)
    with pytest.raises(bmmm.InputError, match="larger than"):
        area.write_chunk("text", "a.txt", 3, b"de")
    assert area.preview_files({})["files"]["text"] == []


def test_preview_offers_encoding_for_undecodable_file(launcher):
    launcher.uploads.write_chunk("text", "a.txt", 0, "un café, s'il te plaît\n".encode("cp1252"))
    result = launcher.uploads.preview_files({})
    assert result["error"].startswith("a.txt")
    assert [choice["name"] for choice in result["choices"]] == ["encoding"]
    assert (
        "café" in launcher.uploads.preview_files({"encoding": "cp1252"})["preview"]["text"]["words"]
    )


def test_preview_offers_tiers_of_elan_file(launcher):
    tiers = SampleTier("one", ["ana kula"]), SampleTier("two", ["juma lala sana"], "one")
    launcher.uploads.write_chunk("text", "a.eaf", 0, render_elan_document(*tiers).encode())
    result = launcher.uploads.preview_files({"tier": "two"})
    assert result["choices"][0]["values"] == ["", "one", "two"]
    assert result["preview"]["text"]["words"] == ["juma", "lala", "sana"]
    assert result["preview"]["facts"][0].startswith("Read as elan (tier two")


def test_preview_rejects_files_in_wrong_role(launcher, toy_directory):
    area = launcher.uploads
    area.write_chunk("text", "a.lift", 0, b"<lift/>")
    assert area.preview_files({})["error"].startswith("a.lift is a dictionary")
    area.clear_files("text")
    area.write_chunk("text", "a.txt", 0, b"ana kula\n")
    area.write_chunk("dictionary", "b.tsv", 0, b"")
    assert area.preview_files({})["error"].startswith("b.tsv is empty")
    area.clear_files("dictionary")
    area.write_chunk("dictionary", "b.bmmm", 0, (toy_directory / "toy.bmmm").read_bytes())
    assert "has no answers" in area.preview_files({})["error"]


def test_text_of_same_name_continues_only_work_in_its_language(
    launcher, universal_model, text_path, work_directory
):
    (work_directory / "a").mkdir(parents=True)
    universal_model.save(work_directory / "a" / "a.txt.bmmm")
    for content, expected_name in [(text_path.read_bytes(), "a"), (b"ana kula\n", "a-2")]:
        launcher.uploads.clear_files("text")
        launcher.uploads.write_chunk("text", "a.txt", 0, content)
        launcher.uploads.preview_files({})
        model_path = launcher.uploads.create_project({}, is_continued=True).model_path
        assert model_path == str(work_directory / expected_name / "a.txt.bmmm")


@pytest.mark.filterwarnings("ignore:conflicting answers")
def test_colleagues_model_is_merged_with_conflicts(open_text, text_path, universal_model, tmp_path):
    workbench = open_text(text_path, options={"format": "text"})
    workbench.answer_word("", workbench.corpus.word_ids["near"], ["ADV"])
    universal_model.teach({"near": "ADP", "the": "DET"}).save(tmp_path / "other.bmmm")
    model = open_text(text_path, dictionary_path=str(tmp_path / "other.bmmm")).wait_for_model()
    assert model.answers["the"] == "DET"
    assert [conflict.word for conflict in model.conflicts] == ["near"]


def render_verses(book, sentences):
    verses = (f"\\v {number} {' '.join(words)}\n" for number, words in enumerate(sentences, 1))
    return f"\\id {book}\n\\c 1\n\\p\n{''.join(verses)}"


def test_start_page_shows_progress_and_failures_of_dropped_books(
    browser, url, toy_corpus, monkeypatch
):
    page = browser.open_url(url, "#chooser")
    books = {"LUK": toy_corpus[:100], "MRK": toy_corpus[100:200]}
    page.drop_files("body", {f"{name}.sfm": render_verses(name, books[name]) for name in books})
    translations = {
        f"{name}.sfm": render_verses(name, ([word[::-1] for word in words] for words in sentences))
        for name, sentences in books.items()
    }
    page.drop_files("[data-role=translation]", translations)
    page.drop_files("[data-role=dictionary]", {"words.tsv": "near\tADP\nbalk\tNOUN\n"})
    wait_until(lambda: "words.tsv: 2 headwords, 1 in the text" in page.get_text("#preview-facts"))
    assert "200 translated sentences" in page.get_text("#preview-facts")
    assert page.is_uncovered("#open-text")

    has_seen_progress = threading.Event()

    def raise_disk_full(*_):
        has_seen_progress.wait()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(project, "save_model", raise_disk_full)
        page.click_button("Open the text", "button:enabled")
        try:
            wait_until(lambda: "Saving the model" in page.get_text("#progress-steps"))
            expression = "[element.textContent, element.lastChild.position]"
            assert dict(page.map_elements("#progress-steps label", expression)) == {
                "Reading the text": 1,
                "Finding the parts of speech": 1,
                "Linking the words to their translation": 1,
                "Learning the dictionary": 1,
                "Saving the model": -1,
            }
        finally:
            has_seen_progress.set()
        wait_until(lambda: "No space left" in page.get_text("#start-error"))
    with monkeypatch.context() as patch:
        patch.setattr(project, "fit", raise_memory_error)
        page.click_button("Open the text", "button:enabled")
        wait_until(lambda: "ran out of memory" in page.get_text("#start-error"))


def test_start_page_leads_to_interlinear_text_and_export(
    browser, url, write_flextext, write_file, work_directory, toy_corpus
):
    page = browser.open_url(url, "#chooser")
    page.find_element("#text-files").send_keys(str(write_file("photo.png", b"\x89PNG\0\0\0" * 9)))
    wait_until(lambda: "photo.png is an image" in page.get_text("#start-error"))

    path = write_flextext(200)
    page.find_element("#text-files").send_keys(str(path))
    wait_until(lambda: "200 translated sentences" in page.get_text("#preview-facts"))
    assert page.get_texts("#preview .gloss")[0] == toy_corpus[0][0][::-1]
    page.select_option("[name=translation_tier]", "fr")
    wait_until(lambda: page.get_texts("#preview .translation")[1].startswith("Traduction libre 2"))
    page.click_button("Open the text", "button:enabled")
    page.wait_for_navigation(HEADWORD)
    word = page.get_text(HEADWORD)
    assert word[::-1] in page.get_text("#question-heading .reasons")
    assert page.get_texts("#examples .translation")[0].startswith("Traduction libre")

    page.press_keys("n", "t", "ENTER", "v")
    wait_until(lambda: page.get_texts("#text-page .user-tagged .label")[:1] == ["v"])
    assert page.get_texts("#text-page .source-tagged")
    assert page.get_texts("#text-page .guessed")
    page.press_keys("ALT+c")
    page.select_option("#kwic-field", "gloss")
    page.find_element("#kwic-search").send_keys("pst")
    assert page.get_text("#kwic-status") == "200 tokens"

    page.find_element("nav a[href='#export']").click()
    exported = bmmm.read_corpus(page.download_file("story-tagged.flextext"))
    assert exported.glosses == bmmm.read_corpus(path).glosses
    assert exported.tags[0][0] == "v"
    assert "n" in chain(*exported.tags[20:])
    assert f"<text>{word}</text>" in page.download_file("story-words.lift").read_text()
    page.assert_no_errors()

    page.click_button("Open another text")
    page.wait_for_navigation("#recent")
    page.click_button("story.flextext", "#recent button")
    page.wait_for_navigation(HEADWORD)
    assert len(page.get_texts("#recent-actions li")) == 2
    assert (work_directory / "story" / "story.flextext.bmmm").exists()
