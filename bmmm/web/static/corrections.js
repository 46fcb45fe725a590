// Navigation between tokens, and their correction, in every view.
"use strict";

const TOKEN_SELECTOR = ".token[data-token-index]";
const TOKEN_CONTAINER_SELECTOR = "#text-page, .concordance, #examples, #kwic-lines";
/** Vertical distances are rounded to this, so that the tokens of one line are equally distant. */
const LINE_ROUNDING_PIXELS = 20;
/** Makes the vertical distance dominate the horizontal distance. */
const LINE_DISTANCE_WEIGHT = 1000;

/** Return the index of the token that contains the event target `element`, or null. */
function getTokenIndex(element) {
  const token = element.closest?.(TOKEN_SELECTOR);
  return token?.closest(TOKEN_CONTAINER_SELECTOR) ? Number(token.dataset.tokenIndex) : null;
}

/** Focus the element `token`, and make it the only tab stop of its container. */
function focusTokenElement(token, focusOptions) {
  const container = token.closest(TOKEN_CONTAINER_SELECTOR);
  for (const tabStop of container.querySelectorAll(".token[tabindex]"))
    tabStop.removeAttribute("tabindex");
  token.tabIndex = 0;
  token.role = "button";
  token.focus(focusOptions);
}

/** Return the token element nearest to `origin` in the direction of `arrowKey`, or undefined. */
function findAdjacentToken(origin, arrowKey) {
  const tokens = [...origin.closest(TOKEN_CONTAINER_SELECTOR).querySelectorAll(".token")];
  if (arrowKey === "ArrowLeft" || arrowKey === "ArrowRight") {
    const forwardKey =
      origin.closest(".token-line, .kwic-line").dir === "ltr" ? "ArrowRight" : "ArrowLeft";
    return tokens[tokens.indexOf(origin) + (arrowKey === forwardKey ? 1 : -1)];
  }
  const originBox = origin.getBoundingClientRect();
  const sign = arrowKey === "ArrowDown" ? 1 : -1;
  const costs = tokens.map((token) => {
    const box = token.getBoundingClientRect();
    const verticalDistance = sign * (box.top - originBox.top);
    if (verticalDistance <= originBox.height / 2) return Infinity;
    const centerDistance = Math.abs(box.left + box.right - originBox.left - originBox.right) / 2;
    return (
      LINE_DISTANCE_WEIGHT * Math.round(verticalDistance / LINE_ROUNDING_PIXELS) +
      centerDistance / 2
    );
  });
  const minCost = Math.min(...costs);
  return minCost < Infinity ? tokens[costs.indexOf(minCost)] : undefined;
}

/** Return whether the center of `element` is neither scrolled out of view nor covered. */
function isOnScreen(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return (
    document
      .elementsFromPoint(left + width / 2, top + height / 2)
      .find((hit) => !hit.closest("#toast"))
      ?.closest(".token, .word-row") === element
  );
}

/** Return the tag that a keydown `event` assigns in quick tagging, or undefined. */
function findQuickTag(event) {
  return app.isQuickTagging ? findTagByShortcut(getShortcutKey(event)) : undefined;
}

/** Move the focus to a visible neighbour of `element` if it is off screen. Return whether it was. */
function recoverFocus(element) {
  if (isOnScreen(element)) return false;
  const tokens = element.closest(TOKEN_CONTAINER_SELECTOR)?.querySelectorAll(".token") ?? [];
  const visibleToken = [...tokens].find(isOnScreen);
  if (visibleToken) focusTokenElement(visibleToken, { preventScroll: true });
  else element.scrollIntoView({ block: "nearest" });
  return true;
}

/** Call `submitTag`, unless the focus is on a word that the user cannot see. */
function tagIfVisible(event, submitTag) {
  if (recoverFocus(event.target)) showToast("Not tagged: that word was off the screen.");
  else if (!event.repeat) submitTag();
}

/** Handle a keydown `event` on a token, and return whether it was handled. */
function handleTokenKey(event) {
  const tokenIndex = getTokenIndex(event.target);
  if (tokenIndex === null) return false;
  const tagName = findQuickTag(event);
  if (/^(Arrow|Enter)/.test(event.key) && recoverFocus(event.target)) return true;
  if (event.key.startsWith("Arrow")) {
    const adjacentToken = findAdjacentToken(event.target, event.key);
    if (adjacentToken) {
      focusTokenElement(adjacentToken);
    } else if (app.activeView === "text") {
      const isForward =
        event.key === "ArrowDown" ||
        (event.key !== "ArrowUp" && tokenIndex !== app.views.text.pageStart);
      app.views.text.turnPage(isForward ? 1 : -1);
    }
  } else if (event.key === "Enter") {
    if (!event.repeat) app.correctionDialog.openForToken(tokenIndex, "token");
  } else if (tagName) {
    tagIfVisible(event, () => saveTokenLabels([tokenIndex], [tagName]));
  } else {
    return false;
  }
  return true;
}

/** Show `tags` on `tokenIndices` and `formIds` at once, before the model has learned them. */
function applyOptimisticUpdate(tags, status, tokenIndices, formIds = []) {
  const { text } = app;
  const label = text.tagNames.indexOf(tags[0]);
  if (tags.length !== 1 || label < 0) return;
  for (const index of tokenIndices) {
    text.tokenLabels[index] = label;
    text.tokenConfidences[index] = 100;
    text.tokenStatuses[index] = status;
  }
  for (const formId of formIds) {
    text.wordLabels[formId] = label;
    text.wordConfidences[formId] = 100;
    text.isWordAnswered[formId] = 1;
  }
  app.loadedViewVersion = null;
  updateDisplayedTags();
}

/**
 * Label tokens, and return whether that succeeded.
 *
 * @param {number[]} tokenIndices
 * @param {string[]} tags An empty array withdraws their labels.
 * @param {string[]} [seenTags] The previous answer, as the page showed it.
 */
async function saveTokenLabels(tokenIndices, tags, seenTags) {
  const state = await sendAction("label_tokens", { tokenIndices, tags, seenTags });
  if (state) applyOptimisticUpdate(tags, TokenStatus.TOKEN_LABELED, tokenIndices);
  return confirmAction(state);
}

/** Answer a word, as `saveTokenLabels` does a token. Token labels and a file's tags stay. */
async function saveWordAnswer(wordId, tags, seenTags) {
  const state = await sendAction("answer_word", { wordId, tags, seenTags });
  if (!confirmAction(state)) return;
  const { text } = app;
  const formIds = text.findForms(wordId);
  const tokenIndices = text
    .findTokens(formIds)
    .filter((index) => text.tokenStatuses[index] <= TokenStatus.WORD_ANSWERED);
  applyOptimisticUpdate(tags, TokenStatus.WORD_ANSWERED, tokenIndices, formIds);
}

/** The dialog that changes or withdraws the tags of a token or its word. */
class CorrectionDialog {
  constructor() {
    this.element = getElement("correction-dialog");
    this.picker = new TagPicker(getElement("correction-picker"), (tags) => this.submitTags(tags));
    getElement("scope-token").onchange = () => this.setScope("token");
    getElement("scope-word").onchange = () => this.setScope("word");
    getElement("withdraw-token").onclick = () => this.submitTags([], "token");
    getElement("withdraw-word").onclick = () => this.submitTags([], "word");
  }

  /**
   * Open the dialog with an initial `scope`. If the model is read-only, show the word instead.
   *
   * It opens before the token's details arrive, so that the next key is not lost.
   */
  async openForToken(tokenIndex, scope) {
    const { text } = app;
    const wordId = text.wordIds[tokenIndex];
    if (app.state.readOnlyReason) {
      showWord(wordId);
      return;
    }
    this.tokenIndex = tokenIndex;
    // The word list opens the dialog on an arbitrary token, whose label must stay.
    this.isTokenChosen = scope === "token";
    const tokenIndices = text.findTokens(text.findForms(wordId));
    const nKept = tokenIndices.filter(
      (index) =>
        text.tokenStatuses[index] >= TokenStatus.TOKEN_LABELED &&
        !(this.isTokenChosen && index === tokenIndex),
    ).length;
    getElement("scope-word-label").textContent =
      `Everywhere (${formatNumber(tokenIndices.length - nKept)})` +
      (nKept ? `, except ${formatNumber(nKept)} with a tag of their own` : "");
    this.element.querySelector(".error").textContent = "";
    this.picker.showTopTags([]);
    // Enter must have a tag to choose before the details arrive.
    const currentTag = text.tagNames[text.tokenLabels[tokenIndex]];
    const topTags = [[currentTag, text.tokenConfidences[tokenIndex] / 100]];
    this.showDetails({ wordId, glosses: [], entries: [], topTags });
    this.element.showModal();
    this.setScope(scope);
    await lastQueuedAction;
    const details = await fetchJson(`tokens/${tokenIndex}`).catch(showError);
    if (!details || this.tokenIndex !== tokenIndex) return;
    // The first tag never changes under the user's finger.
    const isCurrent = ([name]) => name === currentTag;
    details.topTags = [
      details.topTags.find(isCurrent) ?? topTags[0],
      ...details.topTags.filter((item) => !isCurrent(item)),
    ];
    this.showDetails(details);
  }

  /** Show the result of `Workbench.describe_token`, with a button to withdraw each answer. */
  showDetails(details) {
    const { text } = app;
    this.details = details;
    setChildren(
      getElement("correction-title"),
      renderWordHeading(details, text.wordIds[this.tokenIndex]),
    );
    setChildren(
      getElement("correction-sentence"),
      renderExample(text, this.tokenIndex, { glosses: details.glosses }),
    );
    for (const [scope, label] of Object.entries({ token: "here", word: "everywhere" })) {
      const tags = details[`${scope}Tags`] ?? [];
      const button = getElement(`withdraw-${scope}`);
      setChildren(button, "Withdraw ", renderTags(tags), label);
      // A tag in the user's file would stay on the token after a withdrawal.
      const isSourceTag = text.tokenStatuses[this.tokenIndex] === TokenStatus.SOURCE_TAGGED;
      button.hidden = !tags.length || (scope === "token" && isSourceTag);
    }
    this.picker.setTopTags(details.topTags);
  }

  /** Set the `scope` to "token" or "word". */
  setScope(scope) {
    this.scope = scope;
    getElement(`scope-${scope}`).checked = true;
    this.picker.element.focus({ preventScroll: true });
  }

  submitTags(tags, scope = this.scope) {
    const { tokenIndex, details } = this;
    this.element.close();
    if (scope === "token") {
      saveTokenLabels([tokenIndex], tags, details.tokenTags);
      return;
    }
    // "Everywhere", chosen on a token that has its own tag, includes that token.
    const hasOwnTag = app.text.tokenStatuses[tokenIndex] >= TokenStatus.TOKEN_LABELED;
    if (this.isTokenChosen && tags.length && (hasOwnTag || details.tokenTags?.length))
      saveTokenLabels([tokenIndex], tags, details.tokenTags);
    saveWordAnswer(details.wordId, tags, details.wordTags);
  }

  /** Handle a keydown `event`, and return whether it was handled. */
  handleKey(event) {
    if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
      this.setScope(event.key === "ArrowRight" ? "word" : "token");
    } else if (event.key === "Delete" || event.key === "Backspace") {
      const scopes = this.scope === "token" ? ["token", "word"] : ["word"];
      const scope = scopes.find((name) => !getElement(`withdraw-${name}`).hidden);
      if (scope && !event.repeat) this.submitTags([], scope);
    } else {
      return this.picker.handleKey(event);
    }
    return true;
  }
}
