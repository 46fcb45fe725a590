// The workbench page's state, its synchronization with the server, and its notifications.
"use strict";

const FAST_POLL_MS = 100;
const SLOW_POLL_MS = 1500;
const TOAST_DURATION_MS = 6000;
const DOWNLOAD_URL_LIFETIME_MS = 60000;

/** The state that the page's scripts share. `startWorkbench` initializes it. */
const app = {
  /** Identifies this browser tab, so that each tab undoes its own actions. */
  tabId: sessionStorage.getItem("tabId") ?? String(Math.random()),
  /** The `TaggedText`. */
  text: null,
  /** The latest result of `Workbench.get_state` in session.py. */
  state: null,
  /** The result of `buildTagTable`. */
  tags: null,
  /** The `state.viewVersion` of the tags in `text`, once `refreshTags` has fetched them. */
  loadedViewVersion: null,
  /** Whether the text's file has tags of the user's. */
  hasSourceTags: false,
  activeView: null,
  /** The number of actions that the server has not yet acknowledged. */
  nPendingActions: 0,
  /** Whether a tag's letter tags the focused word in the Text and Words views. */
  isQuickTagging: false,
  /** The object of each view, by its name. */
  views: {},
  correctionDialog: null,
};
sessionStorage.setItem("tabId", app.tabId);

let toastTimer;
let pollTimer;
let lastQueuedAction = Promise.resolve();

/** Show `content` briefly. The toast stays for as long as it contains the focus. */
function showToast(...content) {
  const toast = getElement("toast");
  clearTimeout(toastTimer);
  setChildren(toast, ...content);
  toastTimer = setTimeout(() => {
    if (!toast.contains(document.activeElement)) toast.replaceChildren();
  }, TOAST_DURATION_MS);
}

/** Show a persistent error `message`, or hide the banner if it is empty. */
function setErrorBanner(message) {
  const banner = getElement("error-banner");
  banner.hidden = !message;
  banner.textContent = message;
  if (message) getElement("save-status").textContent = "";
}

/** Show `error` in the open dialog or a toast, and in the banner if the server has stopped. */
function showError(error, prefix = "") {
  const message = prefix + error.message[0].toUpperCase() + error.message.slice(1);
  const dialogError = [...document.querySelectorAll("dialog[open] .error")].at(-1);
  if (dialogError) {
    dialogError.textContent = message;
    dialogError.scrollIntoView({ block: "nearest" });
  }
  if (error.message === SERVER_STOPPED_MESSAGE) setErrorBanner(message);
  else if (!dialogError) showToast(createElement("span.error", {}, message));
}

/**
 * Call the `Workbench` method `actionName` on the server, after every action sent before it.
 *
 * @returns The new state with its `action`, once that is on disk, or null if it was not performed.
 */
function sendAction(actionName, fields) {
  app.nPendingActions++;
  updateSaveStatus();
  lastQueuedAction = lastQueuedAction.then(async () => {
    try {
      const state = await fetchJson(actionName, { tabId: app.tabId, ...fields });
      applyState(state);
      schedulePoll(FAST_POLL_MS);
      if (state.action?.isConflict) showConflictNotice(state.action);
      return state;
    } catch (error) {
      showError(error, actionName === "undo_action" ? "Not undone. " : "Not saved. ");
      return null;
    } finally {
      app.nPendingActions--;
      updateSaveStatus();
    }
  });
  return lastQueuedAction;
}

function showConflictNotice({ word }) {
  const message = " got another answer meanwhile. Both are kept as a conflict, under Review.";
  showToast(createElement("span.warning", {}, renderInlineWord(word), message));
}

/** Confirm a result of `sendAction` in a toast, and return whether the action succeeded. */
function confirmAction(state) {
  if (state && !state.action.isConflict) {
    const description = createElement("span", {}, "Saved: ", renderAction(state.action));
    showToast(description, renderUndoButton(state.action));
  }
  return Boolean(state);
}

/** Undo the action `actionId`, by default this tab's last, and ask its question again. */
async function undoAction(actionId) {
  const state = await sendAction("undo_action", { actionId });
  if (!state) return;
  showToast(createElement("span", {}, "Undone: ", renderAction(state.action)));
  if (state.action.question && app.activeView === "questions")
    app.views.questions.showQuestion(state.action.question);
}

/** Store the values of the form `controls`, so that they survive a reload. */
function saveControlValues(controls) {
  for (const { id, value } of controls) sessionStorage.setItem(`${sessionId} ${id}`, value);
}

function restoreControlValues(controls) {
  for (const control of controls)
    control.value = sessionStorage.getItem(`${sessionId} ${control.id}`) ?? control.value;
}

/** Show `state`, unless it is empty or not newer than the current one. */
function applyState(state) {
  const isNewer = state.revision > (app.state?.revision ?? -1);
  if (!isNewer) return;
  const hasNewTags =
    JSON.stringify(state.tagDescriptions) !== JSON.stringify(app.state?.tagDescriptions);
  app.state = state;
  if (hasNewTags) {
    app.tags = buildTagTable(state.tagDescriptions);
    for (const { picker } of [app.views.questions, app.views.concordance, app.correctionDialog])
      picker.renderOptions();
  }
  if (state.accuracy !== null) showAccuracy(state);
  setErrorBanner(state.errorMessage);
  updateSaveStatus();
  getElement("conflict-count").textContent = state.nConflicts || "";
  if (!state.readOnlyReason) app.views.questions.updateFromState();
  if (app.activeView === "review") app.views.review.activateView();
}

function showAccuracy({ accuracy, initialAccuracy }) {
  // An estimate never promises that every tag is right.
  const toPercent = (fraction) => Math.min(Math.round(100 * fraction), 99);
  const percent = toPercent(accuracy);
  const initialPercent = toPercent(initialAccuracy);
  const element = getElement("accuracy");
  setChildren(
    element,
    "About ",
    createElement("b", {}, `${percent}%`),
    " right",
    percent !== initialPercent && createElement("span.muted", {}, `, from ${initialPercent}%`),
  );
  element.title = "The model's own estimate of how many tags in its text are right";
}

function updateSaveStatus() {
  const { isLearning, recentActions } = app.state;
  let status = recentActions.length ? "✓ Saved" : "";
  if (isLearning) status = "Saved. Learning…";
  if (app.nPendingActions) status = "Saving…";
  getElement("save-status").textContent = getElement("error-banner").hidden ? status : "";
}

/** Update every element that shows a tag from `app.text`. */
function updateDisplayedTags() {
  for (const token of document.querySelectorAll(TOKEN_SELECTOR)) updateToken(token, app.text);
  app.views.words.browser.updateTags();
  updateTagFilters();
}

/**
 * Fetch the tags if they are stale and the active view shows them.
 *
 * Unless `force` is true, wait until the model has learned from every action, so that stale tags
 * do not overwrite an optimistic update.
 */
async function refreshTags({ force = false } = {}) {
  const { viewVersion, isLearning, revision } = app.state;
  const areTagsVisible = !["review", "export"].includes(app.activeView);
  if (viewVersion === app.loadedViewVersion || !areTagsVisible || (isLearning && !force)) return;
  const tags = await fetchJson("tags");
  if (app.state.revision !== revision && !force) return;
  app.text.setTags(tags);
  app.loadedViewVersion = viewVersion;
  updateDisplayedTags();
  if (force && app.activeView === "words" && app.views.words.dependsOnTags)
    app.views.words.updateList();
}

/** Poll after `delayMs`, and from then on, for the learner's results and other tabs' actions. */
function schedulePoll(delayMs) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(async () => {
    const banner = getElement("error-banner");
    try {
      applyState(await fetchJson(`state?knownRevision=${app.state.revision}`));
      setErrorBanner(app.state.errorMessage);
      updateSaveStatus();
      await refreshTags();
    } catch (error) {
      if (banner.hidden) setErrorBanner(error.message);
    }
    schedulePoll(app.state.isLearning && banner.hidden ? FAST_POLL_MS : SLOW_POLL_MS);
  }, delayMs);
}

/** Download the file `fileName`, and show the progress in `button`. */
async function downloadFile(button, fileName) {
  if (button.ariaBusy) return;
  const buttonText = button.textContent;
  button.ariaBusy = "true";
  button.textContent = "Preparing…";
  try {
    await lastQueuedAction;
    const response = await sendRequest(`download/${encodeURIComponent(fileName)}`);
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_URL_LIFETIME_MS);
  } catch (error) {
    showError(error, "Not exported. ");
  }
  button.ariaBusy = null;
  button.textContent = buttonText;
}
