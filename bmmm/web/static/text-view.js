// The Text view: the tagged corpus, one page at a time.
"use strict";

const PAGE_TOKENS = 600;
/** The fraction of the window's height that Page Down and Page Up scroll by. */
const SCROLL_FRACTION = 0.75;

/** Return the start of a token's sentence, or `tokenIndex` if that is half a page away or more. */
function findPageBoundary(tokenIndex) {
  const sentenceStart = app.text.sentenceOffsets[app.text.findSentence(tokenIndex)];
  return tokenIndex - sentenceStart < PAGE_TOKENS / 2 ? sentenceStart : tokenIndex;
}

class TextView {
  /** @param {Array} books The [name, sentence index] of each book of the Bible in the text. */
  constructor(books) {
    const { text } = app;
    /** The index of the token that last had the focus. It survives a reload. */
    this.cursor = Math.min(Number(sessionStorage.getItem(`${sessionId} cursor`)), text.nTokens - 1);
    this.pageStart = 0;
    this.pageStop = 0;
    this.pageElement = getElement("text-page");
    this.pageElement.addEventListener("focusin", (event) => {
      this.cursor = getTokenIndex(event.target) ?? this.cursor;
      sessionStorage.setItem(`${sessionId} cursor`, this.cursor);
    });
    /** The window's scroll position when the view was last left, or null to show the cursor. */
    this.scrollPosition = null;
    const bookSelect = getElement("book-select");
    bookSelect.hidden = books.length < 2;
    bookSelect.append(...books.map(([name, index]) => new Option(name, index)));
    bookSelect.onchange = () => {
      this.jumpToSentence(Number(bookSelect.value));
      bookSelect.value = "";
    };
    const input = getElement("reference-input");
    this.searchInput = input;
    const [firstReference] = text.references;
    input.placeholder = /^\d+$/.test(firstReference)
      ? "Go to a number"
      : `Go to, as in ${firstReference}`;
    getElement("reference-form").onsubmit = (event) => {
      event.preventDefault();
      this.jumpToReference(input.value);
    };
    getElement("previous-page").onclick = () => this.turnPage(-1);
    getElement("next-page").onclick = () => this.turnPage(1);
    getElement("next-page-footer").onclick = () => this.turnPage(1);
    getElement("next-uncertain").onclick = () => this.jumpToNextUncertain();
  }

  activateView() {
    this.jumpToToken();
    if (this.scrollPosition !== null) scrollTo(0, this.scrollPosition);
  }

  deactivateView() {
    this.scrollPosition = scrollY;
  }

  /** Scroll one screen down if `step` is 1, or up if it is -1. At the end, turn the page. */
  scrollScreen(step) {
    const previousPosition = scrollY;
    scrollBy(0, step * SCROLL_FRACTION * innerHeight);
    if (Math.abs(scrollY - previousPosition) >= 1) {
      recoverFocus(this.getTokenElement(this.cursor));
    } else if (step > 0) {
      this.turnPage(1);
    } else if (this.pageStart > 0) {
      this.turnPage(-1);
      this.jumpToToken(this.pageStop - 1);
    }
  }

  getTokenElement(tokenIndex) {
    return this.pageElement.querySelector(`[data-token-index="${tokenIndex}"]`);
  }

  /** Show the tokens from `start` to `stop`, exclusive. By default, show about `PAGE_TOKENS`. */
  showPage(start, stop) {
    const { text } = app;
    stop ??=
      start + PAGE_TOKENS < text.nTokens ? findPageBoundary(start + PAGE_TOKENS) : text.nTokens;
    this.pageStart = start;
    this.pageStop = stop;
    const sentences = [];
    let tokenIndex = start;
    while (tokenIndex < stop) {
      const sentenceIndex = text.findSentence(tokenIndex);
      sentences.push(renderSentence(text, sentenceIndex, { tokenRange: [start, stop] }));
      tokenIndex = text.sentenceOffsets[sentenceIndex + 1];
    }
    setChildren(this.pageElement, sentences);
    const firstNumber = formatNumber(text.findSentence(start) + 1);
    const lastNumber = formatNumber(text.findSentence(stop - 1) + 1);
    getElement("page-range").textContent =
      `Sentences ${firstNumber} to ${lastNumber} of ${formatNumber(text.nSentences)}`;
    getElement("previous-page").disabled = start === 0;
    getElement("next-page").disabled = stop === text.nTokens;
    getElement("next-page-footer").hidden = stop === text.nTokens;
    scrollTo(0, 0);
  }

  /** Focus a token, and show its page if it is not on the current one. */
  jumpToToken(tokenIndex = this.cursor) {
    if (tokenIndex < this.pageStart || tokenIndex >= this.pageStop)
      this.showPage(findPageBoundary(tokenIndex));
    const token = this.getTokenElement(tokenIndex);
    this.cursor = tokenIndex;
    focusTokenElement(token, { preventScroll: true });
    token.scrollIntoView({ block: "nearest" });
  }

  /** Show the next page if `step` is 1, or the previous one if it is -1, if that page exists. */
  turnPage(step) {
    if (step > 0) {
      if (this.pageStop === app.text.nTokens) return;
      this.showPage(this.pageStop);
    } else {
      if (this.pageStart === 0) return;
      this.showPage(findPageBoundary(Math.max(this.pageStart - PAGE_TOKENS, 0)), this.pageStart);
    }
    this.jumpToToken(this.pageStart);
  }

  jumpToNextUncertain() {
    const tokenIndex = app.text.tokenConfidences.findIndex(
      (confidence, index) => index > this.cursor && confidence < CONFIDENCE_THRESHOLD,
    );
    if (tokenIndex < 0) showToast("There is no unsure word after this one.");
    else this.jumpToToken(tokenIndex);
  }

  /** Start a page at the verse or sentence number that matches `input`. */
  async jumpToReference(input) {
    const { references } = app.text;
    const query = new URLSearchParams({ reference: input });
    const { sentenceIndex } = (await fetchJson(`sentence?${query}`).catch(showError)) ?? {};
    if (sentenceIndex === undefined) return;
    if (sentenceIndex === null) {
      const range = [renderIsolated(references[0]), " to ", renderIsolated(references.at(-1))];
      showToast(
        createElement(
          "span",
          {},
          "The text has no ",
          renderIsolated(input),
          ". It runs from ",
          range,
          ".",
        ),
      );
      return;
    }
    this.jumpToSentence(sentenceIndex);
  }

  jumpToSentence(sentenceIndex) {
    const tokenIndex = Math.min(app.text.sentenceOffsets[sentenceIndex], app.text.nTokens - 1);
    this.showPage(tokenIndex);
    this.jumpToToken(tokenIndex);
  }

  /** Handle a keydown `event`, and return whether it was handled. */
  handleKey(event) {
    if (event.key === " " && !isControlEvent(event)) {
      this.jumpToNextUncertain();
    } else if (event.key === "PageDown" || event.key === "PageUp") {
      this.scrollScreen(event.key === "PageDown" ? 1 : -1);
    } else if (/^(Arrow|Enter)/.test(event.key) && event.target === getElement("view-text")) {
      if (!recoverFocus(this.getTokenElement(this.cursor))) this.jumpToToken();
    } else {
      return handleTokenKey(event);
    }
    return true;
  }
}
