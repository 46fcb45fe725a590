"""The workbench in a browser."""

import csv
import errno
import os
import signal
from itertools import chain

import pytest
from web_browser import wait_until

import bmmm
from bmmm.universal.annotation.journal import Journal

HEADWORD = "#question-heading h2"
TOP_TAGS = "#question-picker .top-tags .chip"
TAG_DESCRIPTIONS = "#question-picker .description"
TOKENS = "#text-page .token"


@pytest.fixture
def workbench(start_workbench, translation_path):
    return start_workbench(translation=translation_path, format="text")


@pytest.fixture
def page(browser, workbench, url):
    return browser.open_url(url, HEADWORD)


@pytest.fixture
def load_saved_model(page, workbench, model_path):
    """Return a function that waits for the learner, and loads the model file."""

    def load_model():
        wait_until(lambda: page.get_text("#save-status") != "Saving…")
        workbench.wait_for_model()
        return bmmm.load(model_path)

    return load_model


def answer_question(page, *keys):
    """Press `keys`, wait for another question, and return the word of the original question."""
    word = page.get_text(HEADWORD)
    page.press_keys(*keys)
    wait_until(lambda: page.get_text(HEADWORD) != word)
    return word


def test_first_question_matches_model(page, universal_model, edge_case_corpus):
    (question,) = universal_model.questions(1, edge_case_corpus)
    assert page.get_text(HEADWORD) == question.word
    assert set(page.get_texts("#examples mark")) == {question.word}
    assert page.get_texts(TOP_TAGS)[0] == question.guess
    assert page.get_texts("#examples .translation")[0].split()[:2] == [
        "<i>line</i>",
        question.examples[0].id,
    ]
    assert sorted(page.get_texts("#question-picker .chip")) == sorted(universal_model.names)
    assert len(list(filter(None, page.get_texts(TAG_DESCRIPTIONS)))) == universal_model.n_classes
    assert f"{universal_model.estimated_accuracy:.0%}" in page.get_text("#accuracy")


def test_keyboard_answers_are_saved(page, load_saved_model):
    expected = {}
    most_probable_tag = page.get_texts(TOP_TAGS)[0]
    expected[answer_question(page, "ENTER")] = most_probable_tag
    expected[answer_question(page, "v")] = "VERB"
    top_tags = page.get_texts(TOP_TAGS)
    expected[answer_question(page, str(len(top_tags)))] = top_tags[-1]
    skipped_word = answer_question(page, "RIGHT")
    expected[answer_question(page, "SHIFT+o", "SHIFT+s", "ENTER")] = ["ADP", "SCONJ"]
    undone_word = answer_question(page, "x")
    answer_question(page, "LEFT")
    assert page.get_text(HEADWORD) == undone_word

    page.press_keys("+", "<u>zed", "TAB", "<b>a sound</b>", "ENTER")
    wait_until(lambda: "<b>a sound</b>" in page.get_texts(TAG_DESCRIPTIONS))
    wait_until(lambda: not page.get_texts("dialog"))
    expected[answer_question(page, "z")] = "<u>zed"

    model = load_saved_model()
    assert model.answers == expected
    assert len(expected) == 5
    assert skipped_word not in expected
    wait_until(lambda: page.get_text("#save-status") == "✓ Saved")
    assert "changed" in page.get_text("#tag-changes")
    assert f"{model.estimated_accuracy:.0%}" in page.get_text("#accuracy b")


def test_uncertain_tokens_are_marked_and_reachable(page, universal_model, edge_case_corpus):
    page.press_keys("t")
    confidences = universal_model.predict_token_probabilities(edge_case_corpus).max(axis=1)
    expression = "[Number(element.dataset.tokenIndex), element.matches('.uncertain')]"
    is_uncertain = dict(page.map_elements(TOKENS, expression))
    assert set(is_uncertain.values()) == {True, False}
    for index, is_marked in is_uncertain.items():
        if abs(confidences[index] - 0.6) > 0.01:  # The page has rounded percentages.
            assert is_marked == (confidences[index] < 0.6), index

    page.press_keys(" ")
    expected = next(index for index, is_marked in is_uncertain.items() if index > 0 and is_marked)
    assert page.run_script("return Number(document.activeElement.dataset.tokenIndex)") == expected


def test_corrections_are_saved_displayed_and_exported(page, load_saved_model, edge_case_corpus):
    first_word, second_word, *_ = edge_case_corpus[5]
    page.press_keys("t")
    page.submit_element("#reference-input", "6")
    wait_until(lambda: page.get_focused_text().startswith(first_word))
    page.press_keys("RIGHT", "F2", "i")
    wait_until(lambda: page.get_focused_text() == f"{second_word}INTJ")
    page.press_keys("LEFT", "ENTER")
    wait_until(lambda: page.get_text("#correction-dialog h2") == first_word)
    page.press_keys("RIGHT", "y")
    wait_until(lambda: not page.get_texts("dialog"))
    wait_until(lambda: page.get_focused_text() == f"{first_word}SYM")

    model = load_saved_model()
    assert model.answers == {first_word: "SYM"}
    assert model.answers.n_tokens == 1
    tags = model.tag(edge_case_corpus, names=True)
    assert tags[5][:2] == ["SYM", "INTJ"]

    token_tags = list(chain(*tags))
    expression = "[Number(element.dataset.tokenIndex), element.title.split(/[,:]/)[0]]"
    wait_until(
        lambda: all(
            token_tags[index] == tag for index, tag in page.map_elements(TOKENS, expression)
        )
    )

    page.submit_element("nav a[href='#export']")
    wait_until(lambda: page.get_texts("#view-export"))
    exported_corpus = bmmm.read_corpus(page.download_file("text-tagged.conllu"))
    assert list(exported_corpus) == list(edge_case_corpus)
    assert list(exported_corpus.tags) == tags
    with open(page.download_file("text-words.csv"), encoding="utf-8-sig") as file:
        confirmed = [(row["word"], row["tag"]) for row in csv.DictReader(file) if row["confirmed"]]
    assert confirmed == [(first_word, "SYM")]


def test_answer_from_word_list_can_be_undone(page, load_saved_model):
    page.press_keys("/", "STRASSE", "ENTER", "ENTER", "m")
    wait_until(lambda: page.get_texts(".word-row .chip, .word-row .confidence") == ["PROPN", "✓"])
    page.press_keys("CONTROL+z")
    wait_until(lambda: "Undone" in page.get_text("#toast"))
    assert "Straße" not in load_saved_model().answers


def test_concordance_escapes_markup_and_orders_bidirectional_text(page, markup_sentence):
    page.press_keys("w")
    page.assert_bidirectional_order("#view-words")
    assert set(page.search_words("</script>")) == set(markup_sentence[:2])
    assert page.get_texts("#view-words .word") == markup_sentence
    assert page.get_text("#view-words .translation").startswith("<i>line</i> 3 ")


def test_word_list_filters_and_sorts(page, universal_model, edge_case_corpus):
    page.press_keys("w")
    assert page.get_texts(".word-form")[:20] == edge_case_corpus.words[:20]
    tag = universal_model.names[universal_model.classes["balkon"]]
    page.select_option("#tag-filter", f"!{tag}")
    assert tag not in page.get_texts(".word-row .chip")
    page.select_option("#tag-filter", f"={tag}")
    page.select_option("#sort-order", "least-confident")
    confidences = page.map_elements(".word-row .confidence", "parseInt(element.textContent)")
    assert set(page.get_texts(".word-row .chip")) == {tag}
    assert confidences == sorted(confidences)
    assert confidences[0] < confidences[-1]


def get_input_value(page, input_id):
    return page.run_script("return document.getElementById(arguments[0]).value", input_id)


def get_focused_token(page):
    return page.run_script("return Number(document.activeElement.dataset.tokenIndex ?? -1)")


def test_typing_searches_and_saves_nothing(page, workbench, load_saved_model):
    page.press_keys("w", "with")
    assert page.get_texts(".word-form")[0] == "with"
    page.press_keys("ENTER", "near")
    assert get_input_value(page, "search") == "near"
    page.press_keys("ALT+t", "50", "ENTER")
    wait_until(lambda: get_focused_token(page) == workbench.corpus.offsets[49])
    page.press_keys("BACKSPACE", "Luke 1")
    assert get_input_value(page, "reference-input") == "Luke 1"
    assert not load_saved_model().log

    page.press_keys("ESCAPE", "ALT+w")
    page.driver.refresh()
    page.record_errors()
    wait_until(lambda: page.get_texts(".word-form") == ["near"])


def test_fast_keys_apply_to_words_that_were_shown(page, workbench, load_saved_model):
    with workbench._lock:  # The server acknowledges nothing until all the keys are pressed.
        expected = {answer_question(page, key): tag for key, tag in [("i", "INTJ"), ("y", "SYM")]}
        page.press_keys("w")
        words = page.get_texts(".word-form")[:5]
        page.press_keys("F2", *["x", "DOWN"] * 5)
        assert page.get_text("#save-status") == "Saving…"
    assert load_saved_model().answers == expected | dict.fromkeys(words, "X")


def test_hebrew_layout_keys_navigate(page, load_saved_model):
    script = """document.activeElement.dispatchEvent(
        new KeyboardEvent("keydown", { code: arguments[0], key: arguments[1], bubbles: true }))"""
    page.run_script(script, "KeyW", "'")
    assert page.get_texts("#view-words")
    page.press_keys("F2")
    page.run_script(script, "KeyQ", "/")
    assert page.get_texts("#view-questions")
    page.run_script(script, "Slash", ".")
    assert page.run_script("return document.activeElement.id") == "search"
    assert not load_saved_model().log


def test_text_keeps_position_and_does_not_tag_off_screen(page, load_saved_model):
    page.press_keys("t", "F2")
    page.run_script("scrollTo(0, 1500)")
    page.press_keys("x")
    assert "off the screen" in page.get_text("#toast")
    assert get_focused_token(page) > 0
    page.press_keys("PAGE_DOWN")
    position = page.run_script("return scrollY")
    assert 1500 < position < 1500 + page.run_script("return innerHeight")
    page.press_keys("ALT+w", "ALT+t")
    assert page.run_script("return scrollY") == pytest.approx(position, abs=1)
    assert not load_saved_model().log


def test_question_controls(page, load_saved_model):
    first_word = page.get_text(HEADWORD)
    page.double_click(page.find_element("#skip"))
    wait_until(lambda: page.get_texts("#recent-actions li"))
    page.find_element("nav a[href='#questions']").click()
    page.find_element("#show-help").click()
    answered_word = answer_question(page, "ESCAPE", "ENTER")
    assert list(load_saved_model().answers) == [answered_word]
    assert page.get_texts("#recent-actions .inline-word") == [answered_word, first_word]

    page.driver.refresh()
    page.record_errors()
    wait_until(lambda: page.get_text(HEADWORD))
    page.press_keys("LEFT")
    wait_until(lambda: page.get_text(HEADWORD) == answered_word)


def test_undo_shows_earlier_answer_and_ignores_second_click(page, workbench):
    for word in workbench.corpus.words[20:30]:
        workbench.answer_word("", workbench.corpus.word_ids[word], ["X"])
    word_id = workbench.corpus.word_ids["near"]
    tab_id = page.run_script("return sessionStorage.tabId")
    workbench.answer_word(tab_id, word_id, ["ADV"])
    workbench.answer_word(tab_id, word_id, ["ADP"])
    page.run_script("schedulePoll(0)")
    wait_until(lambda: len(page.get_texts("#recent-actions li")) == 12)
    assert page.map_elements("#recent-actions", "(element.scrollTop = 50, element.scrollTop)") > [0]
    page.double_click(page.find_element("#undo"))
    wait_until(lambda: page.get_text("#question-notice") == "Your answer is ADV ")
    wait_until(lambda: page.get_text("#save-status") != "Saving…")
    assert len(page.get_texts("#recent-actions li")) == 11
    assert page.map_elements("#recent-actions", "element.scrollTop") == [0]


def test_full_disk_returns_to_question(page, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Journal, "append_entries", raise_disk_full)
    word = page.get_text(HEADWORD)
    page.press_keys("v")
    wait_until(lambda: page.get_text("#toast").startswith("Not saved. No space left"))
    assert page.get_text(HEADWORD) == word


def test_token_conflict_is_asked_first_and_contradiction_is_listed(browser, workbench, url):
    corpus = workbench.corpus
    first, second, *others = (corpus.ids == corpus.word_ids["near"]).nonzero()[0].tolist()[:7]
    workbench.label_tokens("", others, ["ADP"])
    workbench.label_tokens("", [second], ["VERB"])
    workbench.label_tokens("tab1", [first], ["ADV"], seen_tags=[])
    workbench.label_tokens("tab2", [first], ["ADP"], seen_tags=[])
    workbench.wait_for_model()
    page = browser.open_url(url + "#review", ".review-row")
    page.select_option("#review-filter", "conflicts")
    assert page.get_texts(".review-buttons .chip") == ["ADP", "ADV"]
    page.select_option("#review-filter", "contradicted")
    page.click_button("Make it ADP")
    wait_until(lambda: not page.get_texts(".review-row"))

    page.press_keys("ALT+q")
    assert page.get_text("#question-notice") == "Two answers conflict: ADP or ADV "
    expression = "Number(element.parentNode.dataset.tokenIndex)"
    for key in ("RIGHT", "d"):
        assert page.map_elements("#examples mark", expression) == [first]
        page.press_keys(key)
        assert "in this sentence" not in page.get_text("#question-heading")
        page.press_keys("LEFT")
        wait_until(lambda: "in this sentence" in page.get_text("#question-heading"))
    page.press_keys("d")
    wait_until(lambda: page.get_text("#save-status") != "Saving…")
    model = workbench.wait_for_model()
    assert not model.conflicts
    assert not model.answers.words
    assert list(chain(*model.tag(corpus, names=True)))[first] == "ADV"


def test_dictionary_entry_explains_guess_and_references_are_found(
    browser, start_workbench, url, universal_model, model_path, toy_corpus, write_file
):
    stems = {word.removesuffix("on") for word in toy_corpus.words if word.endswith("on")}
    dictionary = write_file("stems.tsv", "".join(f"{stem}\tNOUN\n" for stem in sorted(stems)))
    universal_model.teach(dictionary).save(model_path)
    verses = {"MAR.1.1": "a bampon", "LUK.15.10": "this belkon", "LUK.15.11": "balkon balked"}
    segments = "".join(f'<seg id="b.{name}">{text}</seg>' for name, text in verses.items())
    start_workbench(write_file("bible.xml", f"<cesDoc>{segments}</cesDoc>"))
    page = browser.open_url(url + "#text", TOKENS)
    page.press_keys("Luke 15:11", "ENTER")
    wait_until(lambda: page.get_focused_text().startswith("balkon"))
    page.press_keys("ENTER")
    wait_until(lambda: page.get_text("#correction-dialog .reasons") == "Dictionarybalk NOUN ")
    page.press_keys("ESCAPE")
    assert page.map_elements("#book-select", "element.textContent") == ["Book…MarkLuke"]
    page.select_option("#book-select", "0")
    assert page.get_texts("#text-page .reference") == ["MRK 1:1", "LUK 15:10", "LUK 15:11"]
    page.find_element("nav a[href='#export']").click()
    assert "# reference = MRK 1:1\n" in page.download_file("bible-tagged.conllu").read_text()
    assert ",LUK 15:10," in page.download_file("bible-words.csv").read_text()


def test_phone_controls_are_uncovered_in_both_orientations(page):
    answer_question(page, "v")
    page.press_keys("LEFT")
    wait_until(lambda: "Undone" in page.get_text("#toast"))
    for size in ((500, 700), (760, 360)):
        with page.resize_viewport(*size):
            page.run_script("showToast('Saved: a long description of an answer')")
            page.press_keys("ALT+q")
            assert page.is_uncovered(f"{HEADWORD}, #undo, .top-tags > :first-child, nav a")
            assert size[0] > size[1] or page.is_uncovered("[data-focus-key=multi-select]")
            page.press_keys("ALT+t")
            assert page.is_uncovered("#reference-input")


def test_dialog_shows_and_withdraws_word_answer(page, workbench, load_saved_model):
    workbench.answer_word("", workbench.corpus.word_ids["Google"], ["SYM"])
    page.press_keys("t", "ENTER")
    wait_until(lambda: page.get_text("#withdraw-word") == "Withdraw SYM everywhere")
    page.press_keys("DELETE")
    assert not load_saved_model().answers


def test_concordance_sorts_and_tags_selection(page, workbench, load_saved_model):
    page.press_keys("ALT+c", "-ish")
    assert {word[-3:] for word in page.get_texts(".kwic-line mark")} == {"ish"}
    page.press_keys("CONTROL+a", "BACKSPACE")
    page.select_option("#kwic-tag-filter", "=PUNCT")
    assert set(page.map_elements(".kwic-line .token", "element.title.slice(0, 5)")) == {"PUNCT"}
    page.select_option("#kwic-tag-filter", "")
    page.find_element("#kwic-search").send_keys("near")
    page.select_option("#kwic-order", "left")
    left_words = [text.split()[-1] for text in page.get_texts(".kwic-left")]
    assert left_words == sorted(left_words)
    assert len(set(left_words)) > 1
    page.select_option("#kwic-order", "right")
    right_contexts = [text.split()[:2] for text in page.get_texts(".kwic-right")]
    assert right_contexts == sorted(right_contexts)

    token_indices = page.map_elements(".kwic-line input", "Number(element.value)")[:3]
    page.find_element(".kwic-line input").click()
    page.run_script(
        """document.querySelectorAll(".kwic-line input")[2]
            .dispatchEvent(new MouseEvent("click", { shiftKey: true }))"""
    )
    page.click_button("Tag 3 tokens")
    page.press_keys("y")
    model = load_saved_model()
    tags = list(chain(*model.tag(workbench.corpus, names=True)))
    assert model.answers.n_tokens == 3
    assert {tags[index] for index in token_indices} == {"SYM"}


def test_review_searches_restores_and_renames(page, workbench, load_saved_model):
    word_ids = workbench.corpus.word_ids
    workbench.add_tag("", "IDEOO", "")
    workbench.answer_word("", word_ids["near"], ["IDEOO"])
    workbench.answer_word("", word_ids["near"], ["ADV"])
    workbench.label_tokens("", [0], ["X"])
    page.press_keys("ALT+r")
    wait_until(lambda: page.get_texts(".review-row .inline-word") == ["Google", "near"])
    page.press_keys("nea")
    assert page.get_texts(".review-row .inline-word") == ["near"]
    page.click_button("Undo", ".review-row button")
    wait_until(lambda: page.get_texts(".review-tags .chip") == ["IDEOO"])
    page.click_button("Rename")
    page.press_keys("END", "BACKSPACE", "ENTER")
    wait_until(lambda: page.get_texts(".review-tags .chip") == ["IDEO"])
    assert load_saved_model().answers == {"near": "IDEO"}

    long_name = "associative-plural-marker"
    workbench.add_tag("", long_name, "")
    page.run_script("schedulePoll(0)")
    wait_until(lambda: len(page.get_texts("#own-tags li")) == 2)
    page.click_button("Rename")
    assert "XPOS" in page.get_text("#tag-dialog")
    page.run_script("window.confirm = () => true")
    page.press_keys("CONTROL+a", long_name, "ENTER")
    wait_until(lambda: page.get_texts("#own-tags .chip") == [long_name])
    assert page.map_elements(".review-tags .chip", "element.offsetHeight < 30") == [True]
    page.click_button("Remove")
    wait_until(lambda: "inactive" in page.get_text(".review-tags"))
    assert load_saved_model().answers == {}


def test_answers_from_two_tabs_survive_killed_server(
    browser, start_server_process, model_path, text_path, translation_path
):
    arguments = [model_path, text_path, "--format", "text", "--no-browser"]
    server = start_server_process(*arguments, "--translation", translation_path)
    page = browser.open_url(server.url, HEADWORD)
    assert page.get_text("#examples .translation").startswith("<i>line</i> ")
    first_tab = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    page.open_url(server.url, HEADWORD)
    expected = {answer_question(page, "i"): "INTJ"}
    wait_until(lambda: "Saved" in page.get_text("#save-status"))
    page.driver.close()
    page.driver.switch_to.window(first_tab)
    wait_until(lambda: "another tab" in page.get_text("#question-notice"))
    expected[answer_question(page, "y")] = ["INTJ", "SYM"]
    wait_until(lambda: "conflict" in page.get_text("#toast"))
    assert len(expected) == 1
    expected[answer_question(page, "y")] = "SYM"
    wait_until(lambda: page.get_text("#save-status") != "Saving…")
    server.stop_with_signal(signal.SIGKILL)
    assert bmmm.load(model_path).answers == expected

    unanswered_word = page.get_text(HEADWORD)
    page.press_keys("n")
    wait_until(lambda: page.get_text("#error-banner").startswith("Not saved"))
    wait_until(lambda: page.get_text(HEADWORD) == unanswered_word)
    page.assert_no_errors()

    server = start_server_process(*arguments)
    page.open_url(server.url, HEADWORD)
    assert page.get_text("#answer-counts") == "2 words so far."
    assert len(page.get_texts("#recent-actions li")) == 2
    assert "conflict" in page.get_text("#question-notice")
    expected[answer_question(page, "x")] = "X"
    wait_until(lambda: page.get_text("#save-status") != "Saving…")
    server.stop_with_signal(signal.SIGTERM)
    assert bmmm.load(model_path).answers == expected
    assert len(expected) == 2
    assert list(model_path.parent.glob("*m.bmmm*")) == [model_path]


def test_views_fit_phone_and_have_contrast_in_both_themes(chromium, workbench, url):
    page = chromium.open_url(url, HEADWORD)
    answer_question(page, "v")
    page.press_keys("SHIFT+n")
    wait_until(lambda: "changed" in page.get_text("#tag-changes"))
    page.assert_accessible_layout()
    for keys, selector in [
        (["t"], "#view-text"),
        (["ENTER"], "#correction-dialog"),
        (["ESCAPE", "ALT+w"], "#view-words"),
        (["ALT+c", "near", "ESCAPE"], ".kwic-line"),
        (["ALT+r"], ".review-row"),
        (["?"], "#help-dialog"),
    ]:
        page.press_keys(*keys)
        wait_until(lambda selector=selector: page.get_texts(selector))
        page.assert_accessible_layout()


def test_non_universal_model_is_served_read_only(
    chromium, start_server_process, toy_directory, toy_corpus, toy_model
):
    server = start_server_process(
        toy_directory / "toy.bmmm", toy_directory / "toy.txt", "--no-browser"
    )
    page = chromium.open_url(server.url, TOKENS)
    assert "--method universal" in page.get_text("#read-only-notice")
    assert page.get_texts("nav a") == ["Text", "Words", "Concordance", "Export"]
    expected_tags = toy_model.tag(toy_corpus, names=True)[0]
    assert page.get_texts("#text-page .label")[: len(expected_tags)] == expected_tags
    page.find_element(TOKENS).click()
    assert page.get_text("#view-words h3") == toy_corpus[0][0]
    page.assert_no_errors()
