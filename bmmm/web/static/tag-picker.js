// The list of tags to choose from, and their keyboard shortcuts.
"use strict";

/** Each universal tag's shortcut, grammatical term and description, in display order. */
// prettier-ignore
const UNIVERSAL_TAGS = new Map(Object.entries({
  NOUN: ["n", "noun", "a person, thing or idea: child, water"],
  PROPN: ["m", "name", "of one person or place: Mary, Egypt"],
  PRON: ["p", "pronoun", "stands for a noun: she, who, nothing"],
  VERB: ["v", "verb", "an action or a state: go, know"],
  AUX: ["u", "auxiliary", "helps a verb, or links: will, must, is"],
  ADJ: ["a", "adjective", "describes a noun: big, first"],
  ADV: ["d", "adverb", "how, when or where: very, now, here"],
  DET: ["e", "determiner", "points a noun out: the, this, every"],
  NUM: ["b", "numeral", "a number: three, 40"],
  ADP: ["o", "preposition", "or postposition: in, of, with"],
  CCONJ: ["c", "conjunction", "joins equals: and, or, but"],
  SCONJ: ["s", "subordinator", "opens a clause: if, that, because"],
  PART: ["r", "particle", "another small grammar word: not, ’s"],
  INTJ: ["i", "interjection", "an exclamation: oh, yes, amen"],
  PUNCT: [".", "punctuation", "stops, commas and quotes"],
  SYM: ["y", "symbol", "a sign that stands for a word: %, +"],
  X: ["x", "other", "a foreign word or a fragment"],
}));
/** The letters that can be a tag's shortcut. Q, T and W switch views. */
const SHORTCUT_LETTERS = "abcdefghijklmnoprsuvxyz";
const MAX_TOP_TAGS = 3;
const MIN_TOP_TAG_PROBABILITY = 0.005;

/**
 * Assign shortcuts to tags.
 *
 * @param {string[][]} tagDescriptions Each tag's name and description, in order of class label.
 * @returns {Map} From a name to {shortcut, term, description, label}, with universal tags first.
 */
function buildTagTable(tagDescriptions) {
  const usedShortcuts = new Set(tagDescriptions.map(([name]) => UNIVERSAL_TAGS.get(name)?.[0]));
  const entries = tagDescriptions.map(([name, customDescription], label) => {
    if (UNIVERSAL_TAGS.has(name)) {
      const [shortcut, term, description] = UNIVERSAL_TAGS.get(name);
      return [name, { shortcut, term, description, label }];
    }
    const shortcut = [...name.toLowerCase(), ...SHORTCUT_LETTERS].find(
      (letter) => SHORTCUT_LETTERS.includes(letter) && !usedShortcuts.has(letter),
    );
    usedShortcuts.add(shortcut);
    return [name, { shortcut, description: customDescription, label }];
  });
  const universalNames = [...UNIVERSAL_TAGS.keys()];
  const getRank = (name) =>
    UNIVERSAL_TAGS.has(name) ? universalNames.indexOf(name) : universalNames.length;
  return new Map(entries.sort(([first], [second]) => getRank(first) - getRank(second)));
}

/** Return the key of `event` in lower case. On a non-Latin layout, use the physical key. */
function getShortcutKey(event) {
  if (/^Digit/.test(event.code)) return event.code.at(-1);
  if (/^[a-z]$/i.test(event.key)) return event.key.toLowerCase();
  // The Hebrew and Greek layouts have punctuation on Q and W. Hebrew and Russian have "." on "/".
  const isNonLatin = /^([^\0-\x7f]|Process|Dead)/.test(event.key) || /^Key[QW]/.test(event.code);
  if (/^Key/.test(event.code) && isNonLatin) return event.code.at(-1).toLowerCase();
  if (event.key === "/" || (event.code === "Slash" && event.key === ".")) return "/";
  return event.code === "Period" && event.key.length === 1 ? "." : event.key;
}

/** Return whether the target of `event` has its own behavior for Enter and Space. */
function isControlEvent(event) {
  return event.target.matches("button, a, summary, input");
}

/** Return the name of the tag whose shortcut is `key`, or undefined. */
function findTagByShortcut(key) {
  return [...app.tags].find(([, tag]) => tag.shortcut === key)?.[0];
}

function renderTagChip(tagName) {
  return renderChip(tagName, app.tags.get(tagName)?.label ?? 0);
}

/** Create the chips of an answer's `tags`. There are none after a withdrawal. */
function renderTags(tags) {
  return tags.length ? tags.map((tag) => [renderTagChip(tag), " "]) : "withdrawn ";
}

function renderKey(key) {
  return createElement("kbd", {}, key);
}

/** Open the dialog that adds a tag or, given `oldName`, renames that tag. */
function openTagDialog(oldName) {
  const dialog = getElement("tag-dialog");
  const nameInput = getElement("tag-name");
  const descriptionInput = getElement("tag-description");
  getElement("tag-title").textContent = oldName ? `Rename ${oldName}` : "Add a tag of your own";
  getElement("merge-hint").hidden = !oldName;
  nameInput.value = oldName ?? "";
  descriptionInput.value = app.tags.get(oldName)?.description ?? "";
  dialog.querySelector(".error").textContent = "";
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    const name = nameInput.value.trim();
    const isMerge = oldName && name !== oldName && app.tags.has(name);
    if (isMerge && !confirm(`Merge ${oldName} into ${name}? This cannot be undone.`)) return;
    const fields = { oldName, name, description: descriptionInput.value };
    if (await sendAction(oldName ? "rename_tag" : "add_tag", fields)) dialog.close();
  };
  dialog.showModal();
}

/** Rebuild the options of each `select.tag-filter` if the tag names have changed. */
function updateTagFilters() {
  const names = [...new Set(app.text.tagNames)];
  for (const select of document.querySelectorAll("select.tag-filter")) {
    if (select.dataset.names === names.join()) continue;
    select.dataset.names = names.join();
    const { value } = select;
    const renderOptions = (operator, prefix) =>
      names.map((name) =>
        createElement("option", { value: operator + name }, prefix + sanitizeWord(name)),
      );
    const anyOption = createElement("option", { value: "" }, "Any tag");
    setChildren(select, anyOption, renderOptions("=", ""), renderOptions("!", "not "));
    select.value = names.includes(value.slice(1)) ? value : "";
  }
}

/** Return the predicate of a class label that a `select.tag-filter` specifies. */
function createTagPredicate({ value }) {
  const isAccepted = app.text.tagNames.map(
    (name) => !value || (name === value.slice(1)) === value.startsWith("="),
  );
  return (label) => isAccepted[label];
}

/** The controls that choose one tag or, in multi-select mode, several. */
class TagPicker {
  /**
   * @param {Element} element The container.
   * @param {function} onSubmit Gets the array of chosen tag names.
   */
  constructor(element, onSubmit) {
    this.element = element;
    this.onSubmit = onSubmit;
    this.topTags = [];
    this.selectedTags = new Set();
    this.isMultiSelect = false;
    element.classList.add("tag-picker");
  }

  /** Start a new choice, with the argument of `setTopTags`. */
  showTopTags(topTags) {
    this.isMultiSelect = false;
    this.selectedTags.clear();
    this.setTopTags(topTags);
  }

  /** Show `topTags`, which has [name, probability] pairs, the most probable first. */
  setTopTags(topTags) {
    this.topTags = topTags
      .filter(
        ([name, probability], rank) =>
          app.tags.has(name) && (rank === 0 || probability >= MIN_TOP_TAG_PROBABILITY),
      )
      .slice(0, MAX_TOP_TAGS);
    this.renderOptions();
  }

  setMultiSelect(isMultiSelect) {
    this.isMultiSelect = isMultiSelect;
    this.selectedTags.clear();
    this.renderOptions();
  }

  /** Rebuild the controls, and restore the focus to the one with the same `data-focus-key`. */
  renderOptions() {
    const focusKey =
      this.element.contains(document.activeElement) && document.activeElement.dataset.focusKey;
    const topTags = this.topTags.filter(([name]) => app.tags.has(name));
    const topNames = new Set(topTags.map(([name]) => name));
    const otherNames = [...app.tags.keys()].filter((name) => !topNames.has(name));
    const { compact: compactNames = [], described: describedNames = [] } = Object.groupBy(
      otherNames,
      (name) => (app.tags.get(name).description ? "described" : "compact"),
    );
    const topOptions = topTags.map(([name, probability], rank) =>
      this.renderOption(name, probability, rank),
    );
    const multiSelectButton = createElement(
      "button",
      {
        "data-focus-key": "multi-select",
        "aria-pressed": String(this.isMultiSelect),
        onclick: () => this.setMultiSelect(!this.isMultiSelect),
      },
      "It has several tags ",
      renderKey("Shift"),
    );
    const newTagButton = createElement(
      "button",
      { "data-focus-key": "new-tag", onclick: () => openTagDialog() },
      "Add a tag ",
      renderKey("+"),
    );
    setChildren(
      this.element,
      createElement(
        "div.top-tags",
        {},
        topOptions,
        this.isMultiSelect && this.renderSubmitButton(),
        createElement("div.actions", {}, multiSelectButton, newTagButton),
      ),
      createElement(
        "div.other-tags",
        {},
        createElement(
          "div.compact-tags",
          {},
          compactNames.map((name) => this.renderOption(name)),
        ),
        createElement(
          "div.described-tags",
          {},
          describedNames.map((name) => this.renderOption(name)),
        ),
      ),
    );
    if (focusKey) {
      const buttons = [...this.element.querySelectorAll("button")];
      buttons.find((button) => button.dataset.focusKey === focusKey)?.focus();
    }
  }

  renderSubmitButton() {
    const nSelected = this.selectedTags.size;
    return createElement(
      "button.primary",
      { "data-focus-key": "submit", onclick: () => this.submitSelection(), disabled: !nSelected },
      nSelected ? `Answer with ${formatCount(nSelected, "tag")} ` : "Tick its tags ",
      renderKey("Enter"),
    );
  }

  /** Create the button of the tag `name`. Only a top tag has a `probability` and a `rank`. */
  renderOption(name, probability, rank) {
    const { shortcut, term, description } = app.tags.get(name);
    const isTopTag = probability !== undefined;
    const attributes = {
      "data-focus-key": `tag:${name}`,
      "aria-pressed": this.isMultiSelect && String(this.selectedTags.has(name)),
      onclick: (event) => this.chooseTag(name, event.shiftKey),
    };
    const button = createElement(
      "button.tag-option",
      attributes,
      createElement(
        "span.shortcuts",
        {},
        isTopTag && renderKey(String(rank + 1)),
        shortcut && renderKey(shortcut.toUpperCase()),
      ),
      renderTagChip(name),
      createElement(
        "span.description",
        {},
        term && [createElement("b", {}, term), " "],
        createElement("bdi", {}, description),
      ),
    );
    if (isTopTag) {
      const percent = probability < 0.01 ? "<1%" : `${Math.round(100 * probability)}%`;
      button.append(createElement("span.probability", {}, percent));
      button.style.setProperty("--probability", `${100 * probability}%`);
    }
    return button;
  }

  /** Submit the tag `name`, or toggle it if `isShiftPressed` or in multi-select mode. */
  chooseTag(name, isShiftPressed) {
    if (!isShiftPressed && !this.isMultiSelect) {
      this.onSubmit([name]);
      return;
    }
    this.isMultiSelect = true;
    if (this.selectedTags.has(name)) this.selectedTags.delete(name);
    else this.selectedTags.add(name);
    this.renderOptions();
  }

  /** Submit the selected tags or, outside multi-select mode, the most probable tag. */
  submitSelection() {
    if (this.selectedTags.size) this.onSubmit([...this.selectedTags]);
    else if (!this.isMultiSelect && this.topTags.length) this.onSubmit([this.topTags[0][0]]);
  }

  /** Handle a keydown `event`, and return whether it was handled. Auto-repeat submits nothing. */
  handleKey(event) {
    const key = getShortcutKey(event);
    const tagName = /^[1-3]$/.test(key) ? this.topTags[key - 1]?.[0] : findTagByShortcut(key);
    if (event.key === "+") {
      openTagDialog();
    } else if (tagName) {
      if (!event.repeat) this.chooseTag(tagName, event.shiftKey);
    } else if (key === "Enter" && !isControlEvent(event)) {
      if (!event.repeat) this.submitSelection();
    } else if (key === "Escape" && this.isMultiSelect) {
      this.setMultiSelect(false);
    } else {
      return false;
    }
    return true;
  }
}
