// The word list and concordance that both pages use.
"use strict";

const WORD_PAGE_SIZE = 60;
const CONCORDANCE_PAGE_SIZE = 8;
/** At most this many occurrences are highlighted on each side of a concordance line's token. */
const MAX_HIGHLIGHTS_PER_SIDE = 50;
const ROW_STEPS_BY_KEY = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 };

/** A list of words beside the concordance of the selected word. */
class WordBrowser {
  /**
   * @param {TaggedText} text
   * @param {object} callbacks
   * @param {function} callbacks.renderHeading Returns the content beside the word, for (wordId).
   * @param {function} callbacks.renderSummary Returns the content below it, for (wordId, nTokens).
   * @param {function} [callbacks.onReferenceClick] As for `renderSentence`.
   */
  constructor(text, callbacks) {
    this.text = text;
    this.callbacks = callbacks;
    this.selectedRow = null;
    /** The indices of the selected word's tokens. */
    this.tokenIndices = [];
    this.list = createElement("div.word-list", {
      role: "group",
      "aria-label": "Words",
      onkeydown: (event) => this.moveSelection(event),
    });
    this.header = createElement("div.word-header");
    this.concordance = createElement("div.concordance");
    const detail = createElement("div.word-detail", {}, this.header, this.concordance);
    this.element = createElement("div.word-browser", {}, this.list, detail);
  }

  get selectedWordId() {
    return Number(this.selectedRow?.dataset.wordId);
  }

  /** List `wordIds`, and select the first. An empty list hides the browser. */
  showWords(wordIds) {
    this.element.hidden = !wordIds.length;
    this.appendPage = paginateList(this.list, wordIds, (wordId) => this.renderRow(wordId), {
      pageSize: WORD_PAGE_SIZE,
      offerShowAll: true,
    });
    this.selectedRow = null;
    if (wordIds.length) this.selectRow(this.list.firstChild);
  }

  renderRow(wordId) {
    const row = createElement("button.word-row", {
      tabindex: -1,
      "data-word-id": wordId,
      onclick: () => this.selectRow(row),
    });
    this.updateRow(row);
    return row;
  }

  /** Update `row` to show its word's current tag, frequency and confidence. */
  updateRow(row) {
    const { text } = this;
    const wordId = Number(row.dataset.wordId);
    const frequency = text.frequencies[wordId];
    const label = text.wordLabels[wordId];
    const tagState = [
      text.tagNames[label],
      label,
      text.wordConfidences?.[wordId],
      text.isWordAnswered?.[wordId],
    ].join();
    if (row.dataset.tagState === tagState) return;
    row.dataset.tagState = tagState;
    setChildren(
      row,
      createElement("span.word-form", {}, renderIsolated(text.words[wordId])),
      renderWordChip(text, wordId),
      createElement("span.frequency", {}, frequency ? `×${formatNumber(frequency)}` : "new"),
      text.wordConfidences && this.renderConfidence(wordId),
    );
  }

  renderConfidence(wordId) {
    if (this.text.isWordAnswered[wordId]) {
      return createElement("span.confidence.user-tagged", { title: "Your answer" }, "✓");
    }
    const confidence = this.text.wordConfidences[wordId];
    const selector =
      confidence < CONFIDENCE_THRESHOLD ? "span.confidence.uncertain" : "span.confidence";
    return createElement(selector, { title: "How sure the model is" }, `${confidence}%`);
  }

  /** Select `row`, make it the list's only tab stop, and show its word's concordance. */
  selectRow(row) {
    if (this.selectedRow) {
      this.selectedRow.tabIndex = -1;
      this.selectedRow.removeAttribute("aria-current");
    }
    this.selectedRow = row;
    row.tabIndex = 0;
    row.setAttribute("aria-current", "true");
    this.tokenIndices = this.text.findTokens([this.selectedWordId]);
    this.updateHeader();
    this.showConcordance();
  }

  /** List the selected word's sentences. Nearby occurrences in a sentence share a line. */
  showConcordance() {
    const { text, tokenIndices } = this;
    const focusTokens = tokenIndices.filter((tokenIndex, index) => {
      if (index === 0) return true;
      const previousToken = tokenIndices[index - 1];
      const isDistant = tokenIndex - previousToken > CONTEXT_TOKENS;
      return isDistant || text.findSentence(tokenIndex) !== text.findSentence(previousToken);
    });
    const renderLine = (focusToken) => {
      const index = findUpperBound(tokenIndices, focusToken);
      const start = Math.max(index - MAX_HIGHLIGHTS_PER_SIDE, 0);
      return renderExample(text, focusToken, {
        highlightedTokens: tokenIndices.slice(start, index + MAX_HIGHLIGHTS_PER_SIDE),
        onReferenceClick: this.callbacks.onReferenceClick,
      });
    };
    paginateList(this.concordance, focusTokens, renderLine, { pageSize: CONCORDANCE_PAGE_SIZE });
  }

  updateHeader() {
    const { renderHeading, renderSummary } = this.callbacks;
    const wordId = this.selectedWordId;
    const title = createElement("h3", {}, renderIsolated(this.text.words[wordId]));
    setChildren(
      this.header,
      createElement("div", {}, title, renderHeading(wordId)),
      createElement("p.muted", {}, renderSummary(wordId, this.tokenIndices.length)),
    );
  }

  /** Update the rows and the header after the tags have changed. */
  updateTags() {
    for (const row of this.list.querySelectorAll(".word-row")) this.updateRow(row);
    if (this.selectedRow) this.updateHeader();
  }

  /** Move the selection for an arrow or page key. */
  moveSelection(event) {
    const step = ROW_STEPS_BY_KEY[event.key];
    if (!step) return;
    event.preventDefault();
    const rows = this.list.getElementsByClassName("word-row"); // A live collection.
    const targetIndex = [...rows].indexOf(this.selectedRow) + step;
    if (targetIndex >= rows.length) this.appendPage();
    this.selectRow(rows[Math.max(0, Math.min(targetIndex, rows.length - 1))]);
    this.selectedRow.focus();
    this.selectedRow.scrollIntoView({ block: "nearest" });
  }

  /** Make the Down and Enter keys in a search `input` move the focus to the list. */
  bindSearchInput(input) {
    input.addEventListener("keydown", (event) => {
      if (!["ArrowDown", "Enter"].includes(event.key) || event.isComposing || !this.selectedRow)
        return;
      event.preventDefault();
      this.selectedRow.focus();
    });
  }
}
