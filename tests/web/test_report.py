"""The HTML report."""

import json
import re
from collections import Counter
from itertools import pairwise, product

import pytest
from web_browser import wait_until

import bmmm
from bmmm.web import report

RTL_NAME = "שם-עצם"
CHART = ".chart svg"
HEATMAP_CELL_SIZE = 22


@pytest.fixture(scope="module")
def model(edge_case_corpus):
    """Return a model in which the class named `RTL_NAME` has over 200 words."""
    filler_sentences = [
        ["the", f"w{first}{second}on", "balked", "."]
        for first, second in product("abcdefghijklmnop", "qrstuvwxyzabcdefg")
    ]
    model = bmmm.fit([*edge_case_corpus, *filler_sentences], 8)
    large_class = model.classes["waqon"]
    other_class = next(label for label in range(8) if label != large_class)
    model.names = {other_class: "<i>$^$", large_class: RTL_NAME}
    return model


@pytest.fixture(scope="module")
def corpus(edge_case_corpus):
    corpus = bmmm.Corpus([*edge_case_corpus, ["the", "unseenon", "balked", "."]])
    corpus.tags = bmmm.Corpus([*edge_case_corpus.tags, ["DET", "NOUN", "VERB", "PUNCT"]])
    corpus.sources = ("/private/directory/other.tsv",)
    return corpus


@pytest.fixture(scope="module")
def report_path(model, corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    model.report(path, corpus, whole_text=True)
    return path


@pytest.fixture
def page(browser, report_path):
    return browser.open_url(report_path.as_uri(), CHART)


def test_report_is_complete_and_self_contained(page):
    assert len(page.get_texts("tbody tr")) == 8
    assert len(page.get_texts("figure figcaption p")) == 5
    assert page.run_script("return performance.getEntriesByType('resource').length") == 0
    page.find_element("nav a[href='#plots']").click()
    assert 0 <= page.get_coordinates("#plots", "top")[0] < 100
    assert page.get_coordinates("nav", "top") == [0]


def test_statistics_distinguish_training_text_from_corpus(page, model, corpus):
    training_statistics = page.get_text("#training")
    corpus_statistics = page.get_text("#corpus")
    assert f"{model.counts.n_tokens:,}" in training_statistics
    scores = bmmm.evaluate(model.tag(corpus), corpus.tags)
    for expected in ("other.tsv", f"{corpus.n_tokens:,}", f"{scores.many_to_one:.1%}"):
        assert expected in corpus_statistics
        assert expected not in training_statistics


def test_report_omits_source_directories(report_path):
    assert "/private" not in report_path.read_text()


def test_markup_is_escaped(page, markup_sentence):
    assert set(page.search_words("</script>")) == set(markup_sentence[:2])
    assert page.get_texts("#word-search .word") == markup_sentence
    assert "<i>$^$" in page.get_texts("button[data-label]")
    assert "<b>$^$" in page.get_text("#confusion")


def test_search_ignores_case_and_diacritics_and_matches_affixes(page):
    first_results = {
        "IN": "in",
        "istanbul": "İstanbul",
        "STRASSE": "Straße",
        "كتب": "كَتَبَ",
        "don't": "don’t",
        "οδος": "ΟΔΟΣ",
        "IŞIK": "ışık",
        "isik": "ışık",
        "stra-": "Straße",
    }
    for query, expected in first_results.items():
        assert page.search_words(query)[:1] == [expected], query
    assert page.search_words("שלום") == ["שלום", "שָׁלוֹם"]
    assert page.search_words("कम") == ["कम"]
    assert page.search_words("כ") == []
    assert page.search_words("zzz") == []
    assert page.get_text("#search-status") == "No word matches."

    suffix_queries = page.get_texts("[data-name=Endings] bdi")
    assert suffix_queries
    for query in suffix_queries:
        words = page.search_words(query)
        assert words, query
        assert all(word.lower().endswith(query[1:]) for word in words), query


def test_concordance_shows_tagged_sentences_and_truncates_long_ones(page, model, corpus):
    page.press_keys("/", "unseenon")
    assert page.get_texts("#word-search .word") == corpus[-1]
    assert page.get_texts("#word-search mark") == ["unseenon"]
    assert page.get_texts("#word-search .label") == model.tag(corpus, names=True)[-1]
    assert "Not in the training text" in page.get_text("#word-search .word-header")
    page.search_words("longest")
    assert page.get_text("#word-search .token-line").endswith("…")
    page.search_words("Google")
    assert not page.get_texts("#word-search .ellipsis")


def test_bidirectional_text_has_correct_visual_order(page):
    page.assert_bidirectional_order("#word-search")
    page.search_words("waqon")
    selector = ".word-row .chip, .word-row .frequency"
    assert page.get_texts(selector) == [RTL_NAME, "×1"]
    chip_left, frequency_left = page.get_coordinates(selector, "left")
    assert chip_left < frequency_left


def test_words_of_right_to_left_class_run_from_the_right(browser, tmp_path):
    sentences = [["הילד", "ראה", "ספר"], ["הילדה", "קנתה", "בית"], ["הילד", "קנתה", "עט"]] * 9
    bmmm.fit(sentences, 1, sweeps=1).report(tmp_path / "report.html")
    page = browser.open_url((tmp_path / "report.html").as_uri(), "td")
    first_right, second_right, *_ = page.get_coordinates("td[data-name^=Most] bdi", "right")
    assert first_right > second_right


def test_class_dialog_lists_all_words(page, model):
    label = model.classes["waqon"]
    words = [word for word, word_label in model.classes.items() if word_label == label]
    assert len(words) > 200
    button = page.find_element(f"button[data-label='{label}']")
    page.run_script("arguments[0].scrollIntoView({ block: 'center' })", button)
    original_y = button.rect["y"]
    page.double_click(button)
    expected_title = f"Class {label}, {RTL_NAME}: {len(words)} words, and 1 new in the corpus"
    assert page.get_text("#class-title") == expected_title
    assert button.rect["y"] == original_y
    assert page.get_focused_text().startswith(words[0])

    page.press_keys("DOWN", "DOWN")
    assert page.get_text("#class-dialog h3") == words[2]
    show_all_button = page.find_element("#class-dialog .word-list .pagination :last-child")
    button_position = show_all_button.rect
    page.run_script("document.querySelector('#class-dialog .word-list').scrollTop = 1e6")
    wait_until(lambda: len(page.get_texts("#class-dialog .word-form")) > 60)
    assert show_all_button.rect == pytest.approx(button_position, abs=10)
    show_all_button.click()
    assert page.get_texts("#class-dialog .word-form") == [*words, "unseenon"]

    page.run_script("document.querySelector('#class-dialog .word-list').scrollTop = 2000")
    page.press_keys("ESCAPE")
    assert page.get_focused_text() == RTL_NAME
    page.press_keys("ENTER")
    assert page.map_elements("#class-dialog .word-list", "element.scrollTop") == [0]


def test_chip_opens_class_that_can_be_searched_and_sorted(page, model):
    page.search_words("balkon")
    page.find_element("#word-search .word-header .chip").click()
    assert page.get_text("#class-title").startswith(f"Class {model.classes['balkon']}")
    page.select_option("#class-order", "least-frequent")
    page.find_element("#class-search").send_keys("b-")
    words = page.get_texts("#class-dialog .word-form")
    frequencies = [model.counts.frequencies[model.counts.word_ids[word]] for word in words]
    assert {word[0] for word in words} == {"b"}
    assert frequencies == sorted(frequencies)
    assert frequencies[0] < frequencies[-1]


def test_plot_values_stay_below_top_bar(page):
    page.run_script("document.querySelector('#transitions .heatmap').scrollIntoView()")
    (bar_bottom,) = page.get_coordinates(".top-bar", "bottom")
    assert page.get_coordinates("#transitions output", "top")[0] >= bar_bottom


@pytest.fixture(scope="module")
def many_class_corpus(toy_corpus):
    many_class_corpus = bmmm.Corpus(toy_corpus)
    many_class_corpus.tags = bmmm.Corpus(
        [[word[:4] for word in sentence] for sentence in toy_corpus]
    )
    return many_class_corpus


@pytest.fixture(scope="module")
def many_class_model(many_class_corpus):
    return bmmm.fit(many_class_corpus, 100, sweeps=5)


@pytest.fixture(scope="module")
def many_class_report_path(many_class_model, many_class_corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    many_class_model.report(path, many_class_corpus, whole_text=True)
    return path


def test_plots_label_every_class_legibly(browser, many_class_report_path, many_class_corpus):
    page = browser.open_url(many_class_report_path.as_uri(), CHART)
    n_gold_tags = len(many_class_corpus.tags.words)
    assert n_gold_tags > 65
    expected_counts = {
        "#tree .row-labels > div": 100,
        "#transitions .column-labels > div": 101,
        "#confusion .column-labels > div": n_gold_tags,
    }
    for selector, expected_count in expected_counts.items():
        sizes = page.map_elements(selector, "parseFloat(getComputedStyle(element).fontSize)")
        assert len(sizes) == expected_count
        assert min(sizes) >= 12
    assert len(page.get_texts(".scroll-hint")) == 3


def test_plots_show_values_for_pointer_and_keyboard(
    browser, many_class_report_path, many_class_model, many_class_corpus
):
    page = browser.open_url(many_class_report_path.as_uri(), CHART)
    counts = Counter(
        pair for labels in many_class_model.tag(many_class_corpus) for pair in pairwise(labels)
    )
    # Choose a cell that is visible without scrolling the plot.
    row, column = next(pair for pair, _ in counts.most_common() if max(pair) < 12)
    page.run_script("document.getElementById('transitions').scrollIntoView()")
    (left,) = page.get_coordinates("#transitions .heatmap-cells", "left")
    (top,) = page.get_coordinates("#transitions .heatmap-cells", "top")
    page.move_pointer(
        left + HEATMAP_CELL_SIZE * (column + 0.5), top + HEATMAP_CELL_SIZE * (row + 0.5)
    )
    pattern = rf"{row} \S+, then {column} \S+: {counts[row, column]} times"
    assert re.match(pattern, page.get_text("#transitions output"))

    page.run_script("document.querySelector('#stages > :last-child .chart').focus()")
    assert len(page.get_texts("#stages .chart")) == 2
    page.press_keys("RIGHT")
    # The first round has two of the five sweeps, so the last stage starts at the third.
    assert page.get_text("#trace output").startswith("After sweep 4, the log joint is -")


def test_trace_has_stage_for_each_feature_set(report_path, model):
    page_data = json.loads(
        re.search(r'application/json">(.*?)</script>', report_path.read_text())[1]
    )
    first_stage, second_stage = page_data["plots"]["trace"]["stages"]
    _, first_steps, first_values = first_stage
    _, second_steps, second_values = second_stage
    assert second_steps[0] == first_steps[-1] + 1
    assert first_values + second_values == model.trace["log_joint"].tolist()


def test_report_fits_phone_and_has_contrast_in_both_themes(chromium, report_path):
    page = chromium.open_url(report_path.as_uri(), CHART)
    page.search_words("the")
    page.assert_accessible_layout()
    page.find_element("button[data-label]").click()
    page.assert_accessible_layout()


@pytest.mark.parametrize(
    ("method", "n_classes"), [("paper", 1), ("tokens", 3), ("universal", None)]
)
def test_report_without_corpus(chromium, toy_corpus, request, tmp_path, method, n_classes):
    if method == "universal":
        model = request.getfixturevalue("universal_model")
    else:
        text = [["\x01", "\ufffe"] * 99, *toy_corpus]
        model = bmmm.fit(text, n_classes, method=method, sweeps=5)
    path = tmp_path / "report.html"
    model.report(path)
    page = chromium.open_url(path.as_uri(), "#transitions .row-labels")
    assert len(page.get_texts("#tree .chip")) == model.n_classes
    assert page.search_words("the")[0] == "the"
    assert "with a corpus" in page.get_text("#word-search .word-header")
    assert not page.get_texts(".sentence")
    assert len(page.get_texts("#trace")) == (0 if method == "universal" else 1)


def test_examples_cover_each_class_with_few_sentences(toy_corpus, toy_model):
    labels = toy_model.label_tokens(toy_corpus)
    indices = report.select_example_sentences(toy_corpus, labels).tolist()
    sentence_labels = toy_corpus.split_by_sentence(labels)
    assert {label for index in indices for label in sentence_labels[index]} == set(range(6))
    assert len(indices) <= 3 * 6


def test_whole_text_is_included_only_on_request(run_cli, toy_directory, tmp_path):
    counts = []
    for options in ([], ["--whole-text"]):
        inputs = (toy_directory / "toy.bmmm", toy_directory / "toy.txt")
        run_cli("report", *inputs, "-o", "a.html", *options)
        counts.append(int(re.search(r"holds (\d+) of", (tmp_path / "a.html").read_text())[1]))
    assert counts[0] <= 3 * 6
    assert counts[1] == 400


def test_select_sentences_covers_vocabulary_within_token_limit(toy_corpus, monkeypatch):
    monkeypatch.setattr(report, "MAX_INCLUDED_TOKENS", 800)
    sentence_indices = report.select_sentences(toy_corpus).tolist()
    tokens = [word for index in sentence_indices for word in toy_corpus[index]]
    assert 700 < len(tokens) <= 800
    assert set(tokens) == set(toy_corpus.words)
