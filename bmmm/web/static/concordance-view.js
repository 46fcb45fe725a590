// The Concordance view: keyword-in-context lines, of which many can be tagged at once.
"use strict";

const KWIC_PAGE_SIZE = 50;
const KWIC_CONTEXT_TOKENS = 8;
const N_SORT_POSITIONS = 3;

/** Return the tokens from `start` to `stop`, exclusive, as a string with the text's spacing. */
function joinTokens(text, start, stop) {
  let joined = "";
  for (let index = start; index < stop; index++) {
    joined += sanitizeWord(text.words[text.wordIds[index]]);
    if (!text.noSpaceAfter?.[index]) joined += " ";
  }
  return joined.trimEnd();
}

/** Return up to `nTokens` tokens of a token's sentence before it and after it, as two strings. */
function getContexts(text, tokenIndex, nTokens) {
  const [start, stop] = text.getSentenceRange(tokenIndex);
  return [
    joinTokens(text, Math.max(start, tokenIndex - nTokens), tokenIndex),
    joinTokens(text, tokenIndex + 1, Math.min(stop, tokenIndex + nTokens + 1)),
  ];
}

/** Split a gloss such as "3SG-go.PST" into its case-folded morpheme glosses and categories. */
function splitGloss(gloss) {
  return foldCase(gloss)
    .split(/[\s\-=.:_~<>]+/u)
    .filter(Boolean);
}

class ConcordanceView {
  constructor() {
    this.searchInput = getElement("kwic-search");
    this.field = getElement("kwic-field");
    this.tagFilter = getElement("kwic-tag-filter");
    this.sortOrder = getElement("kwic-order");
    this.list = getElement("kwic-lines");
    /** The matching tokens, in display order. Tagging does not remove a token from it. */
    this.tokenIndices = [];
    this.selectedTokens = new Set();
    /** The position in `tokenIndices` from which a click with Shift extends the selection. */
    this.anchorPosition = 0;
    this.isListStale = true;
    this.dialog = getElement("selection-dialog");
    this.picker = new TagPicker(getElement("selection-picker"), (tags) => this.submitTags(tags));
    if (!app.text.glossNames) this.field.hidden = true;
    this.controls = [this.searchInput, this.field, this.tagFilter, this.sortOrder];
    bindControls(this.controls, () => this.updateList());
    getElement("kwic-select-all").onchange = ({ target }) => {
      this.selectedTokens = new Set(target.checked ? this.tokenIndices : []);
      this.updateSelection();
    };
    getElement("kwic-tag-selection").onclick = () => this.openDialog();
    getElement("withdraw-selection").onclick = () => this.submitTags([]);
  }

  activateView() {
    if (this.isListStale) this.updateList();
  }

  /** Return a predicate of a token index for `query`, in the selected field. */
  createMatcher(query) {
    const { text } = app;
    if (!query) return () => true;
    if (this.field.value === "gloss") {
      const queryParts = splitGloss(query);
      const isMatch = text.glossNames.map((gloss) => {
        const parts = splitGloss(gloss);
        return queryParts.length > 0 && queryParts.every((part) => parts.includes(part));
      });
      return (tokenIndex) => isMatch[text.glossIds[tokenIndex]];
    }
    const isMatch = new Uint8Array(text.words.length);
    for (const term of query.normalize("NFC").split(/\s+/).slice(0, MAX_QUERY_TERMS)) {
      const maxRank = MatchRank.AFFIX_IGNORING_DIACRITICS;
      for (const wordId of text.findMatches(term, maxRank)) isMatch[wordId] = 1;
    }
    return (tokenIndex) => isMatch[text.wordIds[tokenIndex]];
  }

  /** Return the alphabetical rank of each word. Words that differ only in case share a rank. */
  getWordRanks() {
    if (!this.wordRanks) {
      const { foldedWords } = app.text;
      const sortedWords = [...new Set(foldedWords)].sort(new Intl.Collator().compare);
      const ranks = new Map(sortedWords.map((word, rank) => [word, rank]));
      this.wordRanks = foldedWords.map((word) => ranks.get(word));
    }
    return this.wordRanks;
  }

  /** Return `tokenIndices` in the selected order. A sentence boundary sorts before any word. */
  sortTokens(tokenIndices) {
    const order = this.sortOrder.value;
    if (order === "text") return tokenIndices;
    const { text } = app;
    const ranks = this.getWordRanks();
    const step = order === "left" ? -1 : 1;
    const firstOffset = order === "word" ? 0 : step;
    const keys = new Map(
      tokenIndices.map((tokenIndex) => {
        const [start, stop] = text.getSentenceRange(tokenIndex);
        const key = Array.from({ length: N_SORT_POSITIONS }, (_, distance) => {
          const index = tokenIndex + firstOffset + step * distance;
          return index >= start && index < stop ? ranks[text.wordIds[index]] : -1;
        });
        return [tokenIndex, key];
      }),
    );
    return tokenIndices.sort((first, second) => {
      const secondKey = keys.get(second);
      for (const [position, rank] of keys.get(first).entries()) {
        if (rank !== secondKey[position]) return rank - secondKey[position];
      }
      return 0;
    });
  }

  /** Rebuild the lines from the controls, and keep the selected tokens that still match. */
  updateList() {
    const { text } = app;
    const query = this.searchInput.value.trim();
    const hasQuery = Boolean(query || this.tagFilter.value);
    const isMatch = this.createMatcher(query);
    const hasTag = createTagPredicate(this.tagFilter);
    const matches = [];
    for (let index = 0; hasQuery && index < text.nTokens; index++) {
      if (isMatch(index) && hasTag(text.tokenLabels[index])) matches.push(index);
    }
    this.tokenIndices = this.sortTokens(matches);
    this.selectedTokens = new Set(matches.filter((index) => this.selectedTokens.has(index)));
    this.anchorPosition = 0;
    getElement("kwic-status").textContent = hasQuery
      ? formatCount(matches.length, "token")
      : "Type a word or an affix, or choose a tag.";
    getElement("kwic-results").hidden = !matches.length;
    paginateList(this.list, [...matches.keys()], (position) => this.renderLine(position), {
      pageSize: KWIC_PAGE_SIZE,
    });
    this.updateSelection();
    this.isListStale = false;
    saveControlValues(this.controls);
  }

  /** Create the line of the token at `position` in `tokenIndices`. */
  renderLine(position) {
    const { text } = app;
    const tokenIndex = this.tokenIndices[position];
    const sentenceIndex = text.findSentence(tokenIndex);
    const [left, right] = getContexts(text, tokenIndex, KWIC_CONTEXT_TOKENS);
    const checkbox = createElement("input.editable-only", {
      type: "checkbox",
      value: tokenIndex,
      checked: this.selectedTokens.has(tokenIndex),
      "aria-label": `Select the token in ${text.references[sentenceIndex]}`,
      onclick: ({ shiftKey }) => this.selectRange(position, checkbox.checked, shiftKey),
    });
    return createElement(
      "div.kwic-line",
      { dir: text.direction, title: text.translations?.[sentenceIndex] },
      checkbox,
      renderReference(text, sentenceIndex, () => showToken(tokenIndex)),
      createElement("span.kwic-left", {}, createElement("span", {}, left)),
      renderToken(text, tokenIndex, text.direction, true),
      createElement("span.kwic-right", {}, right),
    );
  }

  /** Select or deselect the line at `position`, and if `isExtended`, those back to the anchor. */
  selectRange(position, isSelected, isExtended) {
    const otherEnd = isExtended ? this.anchorPosition : position;
    const range = [Math.min(position, otherEnd), Math.max(position, otherEnd) + 1];
    for (const tokenIndex of this.tokenIndices.slice(...range)) {
      if (isSelected) this.selectedTokens.add(tokenIndex);
      else this.selectedTokens.delete(tokenIndex);
    }
    this.anchorPosition = position;
    this.updateSelection();
  }

  updateSelection() {
    const nSelected = this.selectedTokens.size;
    for (const checkbox of this.list.querySelectorAll("input"))
      checkbox.checked = this.selectedTokens.has(Number(checkbox.value));
    const selectAll = getElement("kwic-select-all");
    selectAll.checked = nSelected > 0 && nSelected === this.tokenIndices.length;
    selectAll.indeterminate = nSelected > 0 && !selectAll.checked;
    const button = getElement("kwic-tag-selection");
    button.disabled = !nSelected;
    button.textContent = nSelected ? `Tag ${formatCount(nSelected, "token")}…` : "Tag…";
  }

  openDialog() {
    getElement("selection-title").textContent =
      `Tag ${formatCount(this.selectedTokens.size, "selected token")}`;
    this.picker.showTopTags([]);
    this.dialog.showModal();
    this.picker.element.focus();
  }

  /** Label the selected tokens as one action. Empty `tags` withdraw their labels. */
  async submitTags(tags) {
    this.dialog.close();
    const tokenIndices = [...this.selectedTokens];
    if (!(await saveTokenLabels(tokenIndices, tags))) return;
    for (const tokenIndex of tokenIndices) this.selectedTokens.delete(tokenIndex);
    this.updateSelection();
  }
}
