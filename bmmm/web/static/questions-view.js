// The Questions view: the current question, the effect of the answers, and the recent actions.
"use strict";

const MAX_LISTED_FORMS = 4;
const MAX_LISTED_CHANGES = 5;
const MAX_LISTED_REASONS = 4;
const N_EXAMPLES = 3;

function renderInlineWord(word) {
  return createElement("b.inline-word", {}, renderIsolated(word));
}

function renderCommaSeparated(words) {
  return words.map((word, index) => [index > 0 && ", ", renderIsolated(word)]);
}

/** Create the most frequent non-empty `values`, each by `renderValue` and with its count. */
function renderValueCounts(values, renderValue) {
  return [...Map.groupBy(values.filter(Boolean), (value) => value)]
    .sort(([, first], [, second]) => second.length - first.length)
    .slice(0, MAX_LISTED_REASONS)
    .map(([value, group], index) => [
      index > 0 && ", ",
      renderValue(value),
      createElement("span.muted", {}, ` ×${formatNumber(group.length)}`),
    ]);
}

/** Create the list of the evidence behind the guess for a `question`, whose forms are `formIds`. */
function renderReasons({ glosses, entries }, formIds) {
  const { text } = app;
  const tokenIndices = text.findTokens(formIds);
  const tokenGlosses = tokenIndices.map((index) => text.glossNames?.[text.glossIds[index]]);
  const tokenTags = tokenIndices
    .filter((index) => text.tokenStatuses[index] >= TokenStatus.TOKEN_LABELED)
    .map((index) => text.tagNames[text.tokenLabels[index]]);
  const linkedWords = [...Map.groupBy(glosses, foldCase).values()].map(([word]) => word);
  const reasons = {
    Glossed: renderValueCounts(tokenGlosses, renderIsolated),
    "Translated as": renderCommaSeparated(linkedWords),
    Dictionary: entries.map(([headword, tags]) => [
      renderIsolated(headword),
      " ",
      renderTags(tags),
    ]),
    "You tagged it": renderValueCounts(tokenTags, renderTagChip),
  };
  return createElement(
    "dl.reasons",
    {},
    Object.entries(reasons)
      .filter(([, content]) => content.length)
      .map(([label, content]) => [
        createElement("dt.muted", {}, label),
        createElement("dd", {}, content),
      ]),
  );
}

/**
 * Create a word's heading, with its frequency, its other forms and the evidence for its tag.
 *
 * @param {{wordId: number, glosses: string[], entries: Array}} question
 * @param {number} [headwordId] The form to show as the headword.
 */
function renderWordHeading(question, headwordId = question.wordId) {
  const { text } = app;
  const formIds = text.findForms(question.wordId);
  const frequency = formIds.reduce((sum, formId) => sum + text.frequencies[formId], 0);
  const otherForms = formIds
    .filter((formId) => formId !== headwordId)
    .map((formId) => text.words[formId]);
  const formList = otherForms.length > 0 && [
    ", with ",
    renderCommaSeparated(otherForms.slice(0, MAX_LISTED_FORMS)),
    otherForms.length > MAX_LISTED_FORMS && " and others",
  ];
  return [
    createElement(
      "div.headword",
      {},
      createElement("h2", {}, renderIsolated(text.words[headwordId])),
    ),
    createElement("p.muted", {}, formatCount(frequency, "time"), " in this text", formList),
    renderReasons(question, formIds),
  ];
}

/** Create the one-line description of an element of `app.state.recentActions`. */
function renderAction({ type, word, isToken, reference, nTokens, tags }) {
  if (type === "tag") return ["New tag ", renderTagChip(tags[0])];
  if (nTokens > 1) return [formatCount(nTokens, "token"), " ", renderTags(tags)];
  const location = isToken && [" at ", renderIsolated(reference)];
  return [renderInlineWord(word), location, " ", type === "skip" ? "skipped" : renderTags(tags)];
}

function renderUndoButton(action) {
  return renderLinkButton("Undo", () => undoAction(action.id));
}

/** Create the summary of `app.state.tagChanges`, which is null before the first answer. */
function renderTagChanges(tagChanges) {
  if (!tagChanges) {
    return createElement(
      "p.muted",
      {},
      "The model learns from each answer, and retags the words that resemble it. " +
        "They will be listed here.",
    );
  }
  const { nTokens, nWords, topWords } = tagChanges;
  let summary = nTokens ? `${formatCount(nTokens, "tag")} changed in the text.` : "No tag changed.";
  if (nWords > 0) {
    summary += ` ${formatCount(nWords, "other word")} followed`;
    summary += nWords > topWords.length ? ", such as:" : ":";
  }
  const items = topWords.slice(0, MAX_LISTED_CHANGES).map(([wordId, oldTag, newTag]) =>
    createElement(
      "li",
      {},
      renderLinkButton(renderInlineWord(app.text.words[wordId]), () => showWord(wordId)),
      createElement("span", {}, renderTagChip(oldTag), " → ", renderTagChip(newTag)),
    ),
  );
  return [createElement("p.muted", {}, summary), createElement("ul", {}, items)];
}

function describeAnswerCounts({ nAnsweredWords, nLabeledTokens }) {
  if (!nAnsweredWords && !nLabeledTokens) return "None yet.";
  const tokenCount = nLabeledTokens ? ` and ${formatCount(nLabeledTokens, "single token")}` : "";
  const sourceNote = tokenCount && app.hasSourceTags ? ", with those in your file" : "";
  return `${formatCount(nAnsweredWords, "word")}${tokenCount} so far${sourceNote}.`;
}

/** Return a key for the token of a question or an action, or else for its word. */
function getTargetKey({ wordId, tokenIndex }) {
  return tokenIndex === null ? `word ${wordId}` : `token ${tokenIndex}`;
}

class QuestionsView {
  constructor() {
    this.question = undefined;
    /** The id of the latest action at the time that the question was shown. */
    this.lastActionId = 0;
    /** The `getTargetKey` of each answer or skip that the server has not yet acknowledged. */
    this.pendingKeys = new Set();
    this.picker = new TagPicker(getElement("question-picker"), (tags) => this.submitAction(tags));
    getElement("skip").onclick = () => this.submitAction();
    getElement("undo").onclick = () => undoAction();
    getElement("other-examples").onclick = () => this.showOtherExamples();
  }

  /**
   * Answer the question with `tags`, or without any, skip it. Show the next at once, so that no key
   * applies to a word that is not on the screen. The question returns if the action is not saved.
   */
  async submitAction(tags) {
    const { question } = this;
    if (!question) return;
    const { wordId, tokenIndex, answerTags } = question;
    const isToken = tokenIndex !== null;
    let request = isToken ? ["skip_token", { tokenIndex }] : ["skip_word", { wordId }];
    if (tags) {
      const answer = { tags, seenTags: answerTags };
      request = isToken
        ? ["label_tokens", { tokenIndices: [tokenIndex], ...answer }]
        : ["answer_word", { wordId, ...answer }];
    }
    const key = getTargetKey(question);
    this.pendingKeys.add(key);
    const result = sendAction(...request);
    this.showNextQuestion();
    const state = await result;
    this.pendingKeys.delete(key);
    if (!state) this.showQuestion(question);
  }

  showNextQuestion() {
    this.showQuestion(
      app.state.questions.find((item) => !this.pendingKeys.has(getTargetKey(item))),
    );
  }

  /** Return the action that has answered or skipped the question since it was shown, if any. */
  findResolvingAction() {
    return app.state.recentActions.find(
      (action) =>
        action.id > this.lastActionId && getTargetKey(action) === getTargetKey(this.question ?? {}),
    );
  }

  activateView() {
    if (this.findResolvingAction()) this.showNextQuestion();
  }

  /** Say which answers the word has already. */
  updateNotice() {
    const { answerTags = [], alternatives = [] } = this.question ?? {};
    const action = this.findResolvingAction();
    let notice = answerTags.length > 0 && ["Your answer is ", renderTags(answerTags)];
    if (alternatives.length) {
      const options = alternatives.map((tags, index) => [index > 0 && "or ", renderTags(tags)]);
      notice = ["Two answers conflict: ", options];
    }
    if (action?.tags.length) {
      const source =
        action.tabId === app.tabId ? "You have answered it" : "Answered in another tab";
      notice = [source, ": ", renderTags(action.tags)];
    }
    setChildren(getElement("question-notice"), notice);
  }

  /** Show `question`, or if it is undefined, the reason that there is none. */
  showQuestion(question) {
    this.question = question;
    this.lastActionId = app.state.recentActions[0]?.id ?? 0;
    this.updateNotice();
    for (const id of ["question-picker", "skip", "other-examples"])
      getElement(id).hidden = !question;
    if (app.activeView === "questions" && !document.querySelector("dialog[open]")) {
      getElement("view-questions").focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    if (!question) {
      this.showEmptyQueue();
      return;
    }
    const isToken = question.tokenIndex !== null;
    this.tokenIndices = isToken
      ? [question.tokenIndex]
      : app.text.findTokens(app.text.findForms(question.wordId));
    this.nExampleRotations = 0;
    getElement("other-examples").disabled =
      this.tokenIndices.length <= question.exampleTokens.length;
    setChildren(
      getElement("question-heading"),
      createElement(
        "p.muted",
        {},
        `What kind of word is this${isToken ? ", in this sentence" : ""}?`,
      ),
      renderWordHeading(question),
    );
    this.showExamples(question.exampleTokens);
    this.picker.showTopTags(question.topTags);
  }

  showEmptyQueue() {
    const { nSkippedQuestions } = app.state;
    const isLearning = app.state.isLearning || this.pendingKeys.size > 0;
    const message = isLearning ? "Finding the next question…" : "There are no more questions.";
    const restoreButton = createElement(
      "button.primary",
      { onclick: () => sendAction("restore_skipped_questions") },
      `Ask the ${formatCount(nSkippedQuestions, "skipped question")} again`,
    );
    setChildren(getElement("question-heading"), createElement("h2", {}, message));
    setChildren(
      getElement("examples"),
      !isLearning && nSkippedQuestions > 0 && createElement("p.actions", {}, restoreButton),
    );
  }

  showExamples(tokenIndices) {
    const options = { glosses: this.question.glosses, onReferenceClick: showToken };
    setChildren(
      getElement("examples"),
      tokenIndices.map((tokenIndex) => renderExample(app.text, tokenIndex, options)),
    );
  }

  /** Divide the word's tokens into `N_EXAMPLES` consecutive ranges, and show the next of each. */
  showOtherExamples() {
    if (!this.question) return;
    const rangeLength = Math.ceil(this.tokenIndices.length / N_EXAMPLES);
    const offset = this.nExampleRotations++ % rangeLength;
    this.showExamples(this.tokenIndices.filter((_, index) => index % rangeLength === offset));
  }

  /** Show a new `app.state`. The question never changes under the user's finger. */
  updateFromState() {
    const { state } = app;
    if (this.question) this.updateNotice();
    else this.showNextQuestion();
    getElement("undo").disabled = !state.recentActions.some((action) => action.tabId === app.tabId);
    setChildren(getElement("tag-changes"), renderTagChanges(state.tagChanges));
    getElement("answer-counts").textContent = describeAnswerCounts(state);
    this.updateRecentActions(state.recentActions);
  }

  /** List `actions`. An unchanged list is not rebuilt, to keep its focus and scroll position. */
  updateRecentActions(actions) {
    const actionIds = actions.map((action) => action.id).join();
    if (actionIds === this.listedActionIds) return;
    this.listedActionIds = actionIds;
    const items = actions.map((action) =>
      createElement(
        "li",
        {},
        createElement("span", {}, renderAction(action)),
        renderUndoButton(action),
      ),
    );
    setChildren(getElement("recent-actions"), items);
    getElement("recent-actions").scrollTop = 0;
  }

  /** Handle a keydown `event`, and return whether it was handled. */
  handleKey(event) {
    if (event.key === "ArrowRight") {
      if (!event.repeat) this.submitAction();
    } else if (event.key === "ArrowLeft") {
      if (!event.repeat) undoAction();
    } else if (event.key === " " && !isControlEvent(event)) {
      this.showOtherExamples();
    } else if (this.question) {
      return this.picker.handleKey(event);
    } else if (
      findTagByShortcut(getShortcutKey(event)) ||
      /^[1-3]$/.test(event.key) ||
      (event.key === "Enter" && !isControlEvent(event))
    ) {
      showToast("Not saved: there is no question to answer.");
    } else {
      return false;
    }
    return true;
  }
}
