// The Review view: every answer and token label with its history, and the user's own tags.
"use strict";

const REVIEW_PAGE_SIZE = 40;
const REVIEW_CONTEXT_TOKENS = 3;
const REVIEW_FILTERS = {
  all: () => true,
  workbench: (row) => row.isFromWorkbench,
  words: (row) => !row.isToken && row.tags.length,
  tokens: (row) => row.isToken && row.tags.length,
  conflicts: (row) => row.alternatives.length,
  contradicted: (row) => row.contradiction,
  withdrawn: (row) => !row.tags.length,
};

/** Create a line with a token, highlighted, and its neighbours. */
function renderContext(tokenIndex) {
  const { text } = app;
  const [left, right] = getContexts(text, tokenIndex, REVIEW_CONTEXT_TOKENS);
  const word = createElement("mark", {}, joinTokens(text, tokenIndex, tokenIndex + 1));
  return createElement("p.review-context", { dir: text.direction }, left, " ", word, " ", right);
}

class ReviewView {
  constructor() {
    this.searchInput = getElement("review-search");
    this.filter = getElement("review-filter");
    this.list = getElement("review-list");
    /** The result of `Workbench.list_answers` in session.py, for the log `loadedLogVersion`. */
    this.rows = [];
    this.loadedLogVersion = null;
    this.controls = [this.searchInput, this.filter];
    bindControls(this.controls, () => this.updateList());
    getElement("review-add-tag").onclick = () => openTagDialog();
  }

  /** Fetch the answers if they have changed. The list keeps its scroll position. */
  async activateView() {
    const { logVersion } = app.state;
    if (logVersion === this.loadedLogVersion) return;
    this.loadedLogVersion = logVersion;
    const rows = await fetchJson("answers").catch(showError);
    if (this.loadedLogVersion !== logVersion) return;
    if (!rows) {
      this.loadedLogVersion = null;
      return;
    }
    this.rows = rows;
    const { scrollTop, childElementCount } = this.list;
    const appendPage = this.updateList();
    for (let count = REVIEW_PAGE_SIZE + 1; count < childElementCount; count += REVIEW_PAGE_SIZE)
      appendPage();
    this.list.scrollTop = scrollTop;
    this.updateOwnTags();
  }

  /** List the rows that pass the filter and the search. Return the result of `paginateList`. */
  updateList() {
    const toSearchKey = (string) => stripDiacritics(foldCase(string));
    const terms = toSearchKey(this.searchInput.value).split(/\s+/).filter(Boolean);
    const rows = this.rows.filter(REVIEW_FILTERS[this.filter.value]).filter((row) => {
      if (!terms.length) return true;
      row.searchKey ??= toSearchKey([row.word, row.reference, ...row.tags].join(" "));
      return terms.every((term) => row.searchKey.includes(term));
    });
    getElement("review-status").textContent = formatCount(rows.length, "answer");
    this.list.hidden = !rows.length;
    saveControlValues(this.controls);
    return paginateList(this.list, rows, (row) => this.renderRow(row), {
      pageSize: REVIEW_PAGE_SIZE,
    });
  }

  renderRow(row) {
    const { word, wordId, tokenIndex, isToken, reference, tags, history, alternatives } = row;
    const renderRevision = (label, newTags) =>
      renderLinkButton(label, async () => {
        const fields = { entryId: row.entryId, tags: newTags, seenTags: tags };
        confirmAction(await sendAction("revise_answer", fields));
      });
    const isInText = (isToken ? tokenIndex : wordId) !== null;
    const isInactive = !tags.length && row.inactiveTags.length > 0;
    const wordElement = renderInlineWord(word);
    const showInText = () => (isToken ? showToken(tokenIndex) : showWord(wordId));
    const location = isToken ? ["at ", renderIsolated(reference || "a sentence")] : "everywhere";
    const buttons = alternatives.length
      ? alternatives.map((option) => renderRevision(["Keep ", renderTags(option)], option))
      : [
          row.contradiction &&
            renderRevision(
              ["Make it ", renderTagChip(row.contradiction.tag)],
              [row.contradiction.tag],
            ),
          !row.isSourceTag && renderRevision("Undo", history.at(-2)?.tags ?? []),
          tags.length > 0 && !row.isSourceTag && renderRevision("Withdraw", []),
        ];
    const historyItems = history.map((entry) =>
      createElement(
        "li",
        {},
        renderTags(entry.tags),
        createElement("bdi.muted", {}, entry.origin),
        " ",
        entry !== history.at(-1) && renderRevision("Restore", entry.tags),
      ),
    );
    return createElement(
      "div.review-row",
      {},
      createElement(
        "div",
        {},
        isInText ? renderLinkButton(wordElement, showInText) : wordElement,
        " ",
        createElement("span.muted", {}, location, !isInText && " (not in this text)"),
        isToken && isInText && renderContext(tokenIndex),
      ),
      createElement(
        "div.review-tags",
        {},
        alternatives.length > 0 && createElement("b.warning", {}, "Conflict"),
        !alternatives.length && renderTags(isInactive ? row.inactiveTags : tags),
        row.isSourceTag && createElement("span.muted", {}, "in your file "),
        isInactive && createElement("span.muted", {}, "inactive: not in the tag set"),
        row.contradiction &&
          createElement(
            "span.warning",
            {},
            `but ${formatCount(row.contradiction.count, "other token")} of it: `,
            renderTagChip(row.contradiction.tag),
          ),
      ),
      createElement("div.review-buttons", {}, buttons),
      createElement(
        "details",
        {},
        createElement("summary.muted", {}, `History (${history.length})`),
        createElement("ol", {}, historyItems),
      ),
    );
  }

  updateOwnTags() {
    const counts = new Map();
    for (const { tags } of this.rows) {
      for (const tag of tags) counts.set(tag, (counts.get(tag) ?? 0) + 1);
    }
    const renderItem = (name) => {
      const usage = formatCount(counts.get(name) ?? 0, "answer");
      const removeTag = async () => {
        const question = `Remove ${name}? Its ${usage} will not apply until you add it again.`;
        if (counts.has(name) && !confirm(question)) return;
        if (await sendAction("remove_tag", { name })) showToast(`The tag ${name} is removed.`);
      };
      return createElement(
        "li",
        {},
        createElement("span", {}, renderTagChip(name), " ", createElement("span.muted", {}, usage)),
        renderLinkButton("Rename", () => openTagDialog(name)),
        renderLinkButton("Remove", removeTag),
      );
    };
    const ownNames = [...app.tags.keys()].filter((name) => !UNIVERSAL_TAGS.has(name));
    setChildren(getElement("own-tags"), ownNames.map(renderItem));
  }
}
