// DOM helpers for every page. The user's text enters a page only as text nodes, never as HTML.
"use strict";

const MAX_WORD_LENGTH = 60;
const MAX_SHOW_ALL_ITEMS = 30000;
const CONTROL_PICTURES_START = 0x2400;

const getElement = (id) => document.getElementById(id);
const formatNumber = (value) => value.toLocaleString("en");
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Create an HTML element.
 *
 * @param {string} selector The tag name and CSS classes, as "tag.class.class".
 * @param {object} attributes A name that starts with "on" is an event handler. Values that are
 *   false, null or undefined are omitted.
 * @param children As for `setChildren`.
 */
function createElement(selector, attributes = {}, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const element = document.createElement(tagName);
  if (classNames.length) element.className = classNames.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  setChildren(element, ...children);
  return element;
}

/** Set the children of `element` to nodes and strings. Flatten arrays, and skip falsy values. */
function setChildren(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) element.append(child);
  }
}

/** Truncate `word` to `MAX_WORD_LENGTH`, and replace control characters with visible symbols. */
function sanitizeWord(word) {
  if (word.length > MAX_WORD_LENGTH) {
    // Drop a whole code point, so that no surrogate pair is split.
    const codePoints = [...word.slice(0, MAX_WORD_LENGTH + 1)].slice(0, -1);
    word = `${codePoints.join("")}…`;
  }
  return word.replace(/[\0-\x1f]/g, (character) =>
    String.fromCharCode(CONTROL_PICTURES_START + character.charCodeAt(0)),
  );
}

/** Create an element for `word`, isolated from the direction of the surrounding text. */
function renderIsolated(word) {
  return createElement("bdi", {}, sanitizeWord(word));
}

/** Call `onChange` whenever the user changes one of the inputs and selects in `controls`. */
function bindControls(controls, onChange) {
  for (const control of controls)
    control[control.matches("select") ? "onchange" : "oninput"] = onChange;
}

function renderLinkButton(label, onclick) {
  return createElement("button.link", { onclick }, label);
}

/**
 * Fill a list one page at a time, when the user scrolls near its end or asks for more.
 *
 * @param {Element} list The scrolling container.
 * @param {Array} items
 * @param {function} renderItem Returns the element of an item.
 * @param {{pageSize: number, offerShowAll?: boolean}} options
 * @returns {function} Appends the next page.
 */
function paginateList(list, items, renderItem, { pageSize, offerShowAll = false }) {
  let nRendered = 0;
  const remainingLabel = createElement("span.muted");
  const footer = createElement(
    "div.pagination",
    {},
    remainingLabel,
    createElement("button", { onclick: () => appendAndFocus(pageSize) }, "Show more"),
    offerShowAll &&
      items.length <= MAX_SHOW_ALL_ITEMS &&
      createElement("button", { onclick: () => appendAndFocus(items.length) }, "Show all"),
  );

  function appendItems(count) {
    const elements = items.slice(nRendered, nRendered + count).map(renderItem);
    for (const element of elements) footer.before(element);
    nRendered += elements.length;
    remainingLabel.textContent = `${formatNumber(items.length - nRendered)} more`;
    if (nRendered === items.length) footer.remove();
    return elements;
  }

  function appendAndFocus(count) {
    const [firstElement] = appendItems(count);
    if (!firstElement) return;
    if (!firstElement.hasAttribute("tabindex")) firstElement.tabIndex = -1;
    firstElement.focus({ preventScroll: true });
  }

  setChildren(list, footer);
  list.scrollTop = 0;
  appendItems(pageSize);
  list.onscroll = () => {
    const isNearEnd = list.scrollTop + 2 * list.clientHeight > list.scrollHeight;
    if (footer.isConnected && isNearEnd) appendItems(pageSize);
  };
  return () => appendItems(pageSize);
}

/**
 * Make every dialog close on a click on its close button or its backdrop.
 *
 * If a double click opens a dialog, the dialog ignores the second click.
 */
function setUpDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    let isNewlyOpened = true;
    dialog.addEventListener("close", () => {
      isNewlyOpened = true;
    });
    dialog.addEventListener("mousedown", (event) => {
      if (event.detail < 2) isNewlyOpened = false;
      else if (isNewlyOpened) event.preventDefault();
    });
    const handleDialogClick = (event) => {
      if (isNewlyOpened && event.detail > 1) {
        event.preventDefault();
        event.stopPropagation();
      } else if (event.target === dialog || event.target.closest(".close")) {
        dialog.close();
      }
    };
    dialog.addEventListener("click", handleDialogClick, { capture: true });
  }
}
