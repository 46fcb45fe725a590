// The Words view: the word list with its search, filters and sort order, and the concordance.
"use strict";

/** Return the comparator of word ids for `sortOrder`, or undefined to keep the existing order. */
function createWordComparator(sortOrder) {
  const { words, frequencies, wordConfidences } = app.text;
  const collator = new Intl.Collator();
  const estimateErrors = (wordId) => frequencies[wordId] * (100 - wordConfidences[wordId]);
  const comparators = {
    "least-frequent": (first, second) => frequencies[first] - frequencies[second],
    "least-confident": (first, second) => wordConfidences[first] - wordConfidences[second],
    "expected-errors": (first, second) => estimateErrors(second) - estimateErrors(first),
    alphabetical: (first, second) => collator.compare(words[first], words[second]),
  };
  return comparators[sortOrder];
}

class WordsView {
  constructor() {
    this.searchInput = getElement("search");
    this.tagFilter = getElement("tag-filter");
    this.answerFilter = getElement("answer-filter");
    this.sortOrder = getElement("sort-order");
    /** Whether the list must be rebuilt when the view is next shown. */
    this.isListStale = true;
    this.browser = new WordBrowser(app.text, {
      renderHeading: (wordId) => this.renderHeading(wordId),
      renderSummary: (wordId, nTokens) => this.describeWord(wordId, nTokens),
      onReferenceClick: showToken,
    });
    getElement("view-words").append(this.browser.element);
    this.browser.bindSearchInput(this.searchInput);
    this.controls = [this.searchInput, this.tagFilter, this.answerFilter, this.sortOrder];
    bindControls(this.controls, () => this.updateList());
  }

  activateView() {
    if (this.isListStale) this.updateList();
    this.browser.selectedRow?.focus({ preventScroll: true });
  }

  /** Whether new tags can change the list's words or their order. */
  get dependsOnTags() {
    const isFiltered = this.tagFilter.value !== "" || this.answerFilter.value !== "all";
    return isFiltered || ["least-confident", "expected-errors"].includes(this.sortOrder.value);
  }

  renderHeading(wordId) {
    const button = createElement(
      "button",
      { onclick: () => this.openCorrection() },
      "Change its tag ",
      renderKey("Enter"),
    );
    return [
      renderWordChip(app.text, wordId),
      renderLinkButton("Concordance", () => showConcordance(wordId)),
      !app.state.readOnlyReason && button,
    ];
  }

  describeWord(wordId, nTokens) {
    const { isWordAnswered, wordConfidences } = app.text;
    const hasOwnTag = (index) => app.text.tokenStatuses[index] >= TokenStatus.TOKEN_LABELED;
    let status = `The model is ${wordConfidences[wordId]}% sure.`;
    if (this.browser.tokenIndices.every(hasOwnTag)) status = "You have tagged every token.";
    if (isWordAnswered[wordId]) status = "You have answered this word.";
    return `${formatCount(nTokens, "time")}. ${status}`;
  }

  openCorrection() {
    app.correctionDialog.openForToken(this.browser.tokenIndices[0], "word");
  }

  /** Search for `query` with the default filters and order, when the view is next shown. */
  resetSearch(query) {
    this.searchInput.value = query;
    this.tagFilter.value = "";
    this.answerFilter.value = "all";
    this.sortOrder.value = "most-frequent";
    this.isListStale = true;
  }

  /** Return the elements of `wordIds` that pass the tag filter and the answer filter. */
  applyFilters(wordIds) {
    const { wordLabels, isWordAnswered } = app.text;
    const hasTag = createTagPredicate(this.tagFilter);
    const answerStatus = this.answerFilter.value;
    return wordIds.filter((wordId) => {
      if (!hasTag(wordLabels[wordId])) return false;
      return (
        answerStatus === "all" ||
        answerStatus === (isWordAnswered[wordId] ? "answered" : "unanswered")
      );
    });
  }

  /** Rebuild the list from the search input, the filters and the sort order. */
  updateList() {
    const query = this.searchInput.value.trim();
    const matchingIds = query ? app.text.searchWords(query) : [...app.text.words.keys()];
    const wordIds = this.applyFilters(matchingIds);
    const comparator = createWordComparator(this.sortOrder.value);
    if (comparator) wordIds.sort(comparator);

    let status = "No word matches.";
    if (wordIds.length) status = formatCount(wordIds.length, "word");
    else if (query && matchingIds.length) {
      status = `${formatCount(matchingIds.length, "word")} found, but hidden by the filters.`;
    }
    getElement("search-status").textContent = status;

    const hadFocus = this.browser.element.contains(document.activeElement);
    this.browser.showWords(wordIds);
    if (hadFocus) this.browser.selectedRow?.focus();
    this.isListStale = false;
    saveControlValues(this.controls);
  }

  /** Handle a keydown `event`, and return whether it was handled. */
  handleKey(event) {
    const { selectedRow, concordance, selectedWordId } = this.browser;
    const tagName = findQuickTag(event);
    if (event.key === "Escape" && selectedRow) {
      selectedRow.focus();
    } else if (event.target !== selectedRow) {
      return handleTokenKey(event);
    } else if (event.key === "ArrowRight") {
      focusTokenElement(concordance.querySelector("mark").parentNode);
    } else if (app.state.readOnlyReason) {
      return false;
    } else if (event.key === "Enter") {
      if (!event.repeat) this.openCorrection();
    } else if (tagName) {
      tagIfVisible(event, () => saveWordAnswer(selectedWordId, [tagName]));
    } else {
      return false;
    }
    return true;
  }
}
