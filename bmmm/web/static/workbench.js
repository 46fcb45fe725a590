// The workbench's entry point: start-up, switching between views, and global event handlers.
"use strict";

const VIEW_NAMES = ["questions", "text", "words", "concordance", "review", "export"];
const EDITING_VIEW_NAMES = ["questions", "review"];
const VIEWS_BY_SHORTCUT = { q: "questions", t: "text", w: "words", c: "concordance", r: "review" };

/** Show the view `requestedName`, or the first available one if there is no such view. */
function showView(requestedName) {
  const availableNames = VIEW_NAMES.filter(
    (name) => !app.state.readOnlyReason || !EDITING_VIEW_NAMES.includes(name),
  );
  const viewName = availableNames.includes(requestedName) ? requestedName : availableNames[0];
  app.views[app.activeView]?.deactivateView?.();
  app.activeView = viewName;
  setQuickTagging(false);
  const hash = `#${viewName}`;
  if (!location.hash) history.replaceState(null, "", hash);
  else if (location.hash !== hash) history.pushState(null, "", hash);
  refreshTags({ force: true }).catch(showError);
  for (const link of document.querySelectorAll("nav a")) {
    const name = link.hash.slice(1);
    getElement(`view-${name}`).hidden = name !== viewName;
    link.hidden = !availableNames.includes(name);
    link.ariaCurrent = name === viewName ? "page" : null;
  }
  getElement(`view-${viewName}`).focus({ preventScroll: true });
  scrollTo(0, 0);
  app.views[viewName]?.activateView();
}

/** Show a token in the Text view. */
function showToken(tokenIndex) {
  Object.assign(app.views.text, { cursor: tokenIndex, scrollPosition: null });
  showView("text");
}

/** Show a word in the Words view. */
function showWord(wordId) {
  app.views.words.resetSearch(app.text.words[wordId]);
  showView("words");
}

/** Show a word in the Concordance view. */
function showConcordance(wordId) {
  const view = app.views.concordance;
  view.searchInput.value = app.text.words[wordId];
  view.field.value = "word";
  view.tagFilter.value = "";
  view.isListStale = true;
  showView("concordance");
}

/** Select the content of the active view's search box, or else that of the Words view. */
function focusSearch() {
  if (!app.views[app.activeView]?.searchInput) showView("words");
  const { searchInput } = app.views[app.activeView];
  searchInput.focus();
  searchInput.select();
}

function setQuickTagging(isEnabled) {
  app.isQuickTagging = isEnabled && !app.state.readOnlyReason;
  document.body.classList.toggle("quick-tagging", app.isQuickTagging);
  for (const button of document.querySelectorAll(".quick-tagging-button"))
    button.ariaPressed = String(app.isQuickTagging);
}

/** Switch quick tagging on or off in the views that have it, with the focus on a word. */
function toggleQuickTagging() {
  if (!["text", "words"].includes(app.activeView)) return;
  const isEnabled = !app.isQuickTagging;
  if (!document.activeElement.matches(".token")) showView(app.activeView);
  setQuickTagging(isEnabled);
}

/** Dispatch a keydown `event` to the open dialog or active view. Return whether it was handled. */
function dispatchKey(event) {
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  const hasCommandModifier = event.ctrlKey || event.metaKey;
  const key = getShortcutKey(event);
  if (event.key === "F2" && !dialog) {
    toggleQuickTagging();
    return true;
  }
  // On a Mac, Option with a letter types another character.
  const isAltLetter = event.altKey && !hasCommandModifier && /^\p{Ll}$/u.test(event.key);
  const isViewShortcut = isAltLetter && !navigator.platform.startsWith("Mac");
  if (event.target.matches("select, input:not([type=radio], [type=checkbox])") && !isViewShortcut) {
    if (event.key !== "Escape" || dialog) return false;
    showView(app.activeView);
    return true;
  }
  if (event.isComposing) return false;
  if (dialog) {
    if (hasCommandModifier || event.altKey) return false;
    if (dialog === app.views.concordance.dialog)
      return app.views.concordance.picker.handleKey(event);
    return dialog === app.correctionDialog.element && app.correctionDialog.handleKey(event);
  }
  const view = app.views[app.activeView];
  // Elsewhere, a letter or Backspace is the start of a search.
  const isTagging = app.activeView === "questions" || app.isQuickTagging;
  const isAltGraph = event.getModifierState("AltGraph");
  const isUndoKey = hasCommandModifier
    ? key === "z" && !event.shiftKey && !event.altKey
    : key === "Backspace" && isTagging;
  const isViewKey = event.altKey ? !isAltGraph : isTagging && "qtw".includes(key);
  if (isUndoKey) {
    if (!event.repeat && !app.state.readOnlyReason) undoAction();
  } else if (hasCommandModifier && !isAltGraph) {
    return false;
  } else if (isViewKey) {
    if (!Object.hasOwn(VIEWS_BY_SHORTCUT, key)) return false;
    showView(VIEWS_BY_SHORTCUT[key]);
  } else if (event.key === "?") {
    getElement("help-dialog").showModal();
  } else if (key === "/") {
    focusSearch();
  } else if (key === "Escape" && app.isQuickTagging) {
    setQuickTagging(false);
  } else if (!(view?.handleKey ? view.handleKey(event) : handleTokenKey(event))) {
    // The browser then inserts the character into the newly focused box.
    const isTyping = /^(\S|Dead|Process|Backspace)$/u.test(event.key);
    if (isTyping && !isTagging && view?.searchInput) focusSearch();
    return false;
  }
  return true;
}

/** Cancel the second click of a double click on a button, which would act on the next item. */
function cancelRepeatedClick(event) {
  const selector = ":is(#question-layout, #view-review, #toast) button";
  if (event.detail > 1 && event.target.closest(selector)) event.stopPropagation();
}

/** Open the correction dialog for a clicked token, and take the focus from a clicked button. */
function handleClick(event) {
  const tokenIndex = getTokenIndex(event.target);
  // A button that kept the focus after a mouse click would capture the Enter and Space shortcuts.
  const isMouseClick = event.detail > 0;
  const buttonSelector = ":is(#question-layout, #correction-dialog, #view-text, #toast) button";
  if (isMouseClick && document.activeElement.matches(buttonSelector)) {
    const focusId = app.correctionDialog.element.open
      ? "correction-picker"
      : `view-${app.activeView}`;
    getElement(focusId).focus({ preventScroll: true });
  }
  if (tokenIndex === null || !getSelection().isCollapsed) return;
  focusTokenElement(event.target.closest(".token"));
  if (!app.isQuickTagging) app.correctionDialog.openForToken(tokenIndex, "token");
}

function registerEventHandlers() {
  setUpDialogs();
  const helpButton = getElement("show-help");
  helpButton.onclick = () => getElement("help-dialog").showModal();
  // The button must not take the focus, or it would capture Enter after its dialog has closed.
  helpButton.onmousedown = (event) => event.preventDefault();
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      event.preventDefault();
      showView(link.hash.slice(1));
    };
  }
  for (const button of document.querySelectorAll(".quick-tagging-button"))
    button.onclick = toggleQuickTagging;
  for (const input of document.querySelectorAll(".toolbar input"))
    input.addEventListener("focus", () => setQuickTagging(false));
  getElement("close-text").onclick = async () => {
    await lastQueuedAction;
    await sendRequest("close_workbench", {}).then(() => location.replace("."), showError);
  };
  getElement("quit").onclick = async () => {
    await lastQueuedAction;
    await quitServer().catch(showError);
  };
  addEventListener("keydown", (event) => {
    if (dispatchKey(event)) event.preventDefault();
  });
  const confirmUnload = (event) => {
    if (app.nPendingActions) event.preventDefault();
  };
  // It must run before the listener of `reportPageLifetime`.
  addEventListener("beforeunload", confirmUnload, { capture: true });
  addEventListener("hashchange", () => showView(location.hash.slice(1)));
  addEventListener("focus", () => schedulePoll(0));
  addEventListener("click", cancelRepeatedClick, { capture: true });
  addEventListener("click", handleClick);
}

/** Add a button to the Export view for each of `downloads`, from `list_downloads` in downloads.py. */
function showDownloads(downloads) {
  for (const { name, label, group } of downloads) {
    const container = getElement(`${group}-downloads`);
    const button = createElement(
      container.childElementCount ? "button" : "button.primary",
      { "data-download": name, onclick: () => downloadFile(button, name) },
      label,
    );
    container.append(button);
  }
}

/** Show the names of the corpus and the model, and the notices from opening them. */
function showSessionDetails(corpusTitle, { modelName, modelPath, readOnlyReason, notices }) {
  const title = corpusTitle || modelName;
  getElement("title").textContent = title;
  document.title = `${title}: bmmm workbench`;
  getElement("model-name").textContent = modelPath;
  const noticeCard = getElement("notices");
  noticeCard.hidden = !notices.length;
  setChildren(
    noticeCard,
    createElement(
      "div",
      {},
      notices.map((notice) => createElement("p", {}, notice)),
    ),
    renderLinkButton("Dismiss", () => noticeCard.remove()),
  );
  if (readOnlyReason) {
    const notice = getElement("read-only-notice");
    notice.textContent = `You can read and search here, but not answer. ${readOnlyReason}`;
    notice.hidden = false;
    document.body.classList.add("read-only");
  }
}

/** Fetch the text, the state and the tags, and initialize the page. */
async function startWorkbench() {
  const [textPayload, state, tags, downloads] = await Promise.all(
    ["text", "state", "tags", "downloads"].map((path) => fetchJson(path)),
  );
  sessionId = state.sessionId;
  app.text = new TaggedText(textPayload);
  app.text.setTags(tags);
  app.hasSourceTags = app.text.tokenStatuses.includes(TokenStatus.SOURCE_TAGGED);
  getElement("source-legend").hidden = !app.hasSourceTags;
  app.views = {
    questions: new QuestionsView(),
    text: new TextView(textPayload.books),
    words: new WordsView(),
    concordance: new ConcordanceView(),
    review: new ReviewView(),
  };
  app.correctionDialog = new CorrectionDialog();
  updateTagFilters();
  for (const { controls = [] } of Object.values(app.views)) restoreControlValues(controls);
  showDownloads(downloads);
  showSessionDetails(textPayload.title, state);
  applyState(state);
  registerEventHandlers();
  getElement("loading").remove();
  showView(location.hash.slice(1));
  schedulePoll(FAST_POLL_MS);
}

startWorkbench().catch((error) => setErrorBanner(error.message));
