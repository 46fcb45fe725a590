// Rendering of tags, tokens and sentences for both pages.
"use strict";

/** A tag whose confidence is below this percentage is shown as uncertain. */
const CONFIDENCE_THRESHOLD = 60;
/** The number of tokens shown on each side of the focus token of a long sentence. */
const CONTEXT_TOKENS = 20;
const MAX_UNTRUNCATED_TOKENS = 2 * CONTEXT_TOKENS + 5;
const MAX_GROUP_TOKENS = 4;
const GOLDEN_ANGLE_DEGREES = 137.508;

// Related universal tags have similar hues, and null is gray.
// prettier-ignore
const TAG_HUES = new Map(Object.entries({
  NOUN: 255, PROPN: 285, PRON: 220, DET: 195, NUM: 175, ADJ: 145, ADV: 115, VERB: 25, AUX: 55,
  ADP: 85, CCONJ: 320, SCONJ: 345, PART: 5, INTJ: 300, PUNCT: null, SYM: null, X: null,
}));

/** Mark and color `element` for a tag. One outside `TAG_HUES` gets `label` golden angles. */
function applyTagColor(element, tagName, label) {
  const hue = TAG_HUES.has(tagName) ? TAG_HUES.get(tagName) : (label * GOLDEN_ANGLE_DEGREES) % 360;
  element.dataset.label = label;
  element.style.setProperty("--hue", hue ?? 0);
  element.style.setProperty("--chroma-scale", hue === null ? 0 : 1);
}

/** Create the colored chip of the tag `tagName`, whose class index is `label`. */
function renderChip(tagName, label) {
  const chip = createElement("bdi.chip", {}, sanitizeWord(tagName));
  applyTagColor(chip, tagName, label);
  return chip;
}

/** Create the chip of a word's tag in `text`. */
function renderWordChip(text, wordId) {
  const label = text.wordLabels[wordId];
  return renderChip(text.tagNames[label], label);
}

/** Return the base direction of a line, from its corpus's direction and those of its words. */
function chooseLineDirection(corpusDirection, wordDirections) {
  const nRtl = wordDirections.filter((direction) => direction === "rtl").length;
  const nLtr = wordDirections.filter((direction) => direction === "ltr").length;
  if (corpusDirection === "rtl") return nRtl > 0 || nLtr === 0 ? "rtl" : "ltr";
  const endsRtl = nRtl > 1 && wordDirections.findLast(Boolean) === "rtl";
  return nRtl > nLtr || (endsRtl && 3 * nRtl > nLtr) ? "rtl" : "ltr";
}

/**
 * Create the paragraph for the tokens of `text` from index `start` to `stop`, exclusive.
 *
 * The browser's bidirectional algorithm treats an inline-block token as neutral, so this function
 * wraps each run of the opposite direction in an element of its own.
 *
 * @param {function} renderColumn Returns the element for (tokenIndex, direction).
 */
function renderTokenLine(text, start, stop, renderColumn) {
  const words = Array.from(text.wordIds.subarray(start, stop), (wordId) => text.words[wordId]);
  const wordDirections = words.map(detectDirection);
  const lineDirection = chooseLineDirection(text.direction, wordDirections);
  const oppositeDirection = lineDirection === "rtl" ? "ltr" : "rtl";
  const line = createElement("p.token-line", { dir: lineDirection });
  let container = line;
  let group = null;
  let previousDirection = "";
  for (const [position, word] of words.entries()) {
    const wordDirection = wordDirections[position];
    const isInOppositeRun = container !== line;
    let isOpposite = wordDirection === oppositeDirection;
    if (!wordDirection && previousDirection === oppositeDirection) {
      // A neutral token continues the run if it is a number, or if the run goes on after it.
      const nextDirection = wordDirections.slice(position).find(Boolean);
      isOpposite = nextDirection === oppositeDirection || (isInOppositeRun && /^\p{N}/u.test(word));
    }
    const space = position > 0 && !text.noSpaceAfter?.[start + position - 1] ? " " : "";
    if (isOpposite !== isInOppositeRun) {
      line.append(space);
      container = isOpposite
        ? line.appendChild(createElement("span", { dir: oppositeDirection }))
        : line;
      group = null;
    } else if (space) {
      container.append(space);
    }
    // A group does not wrap, which keeps punctuation on the same line as its word.
    const isBetweenWords = wordDirection && wordDirections[position - 1];
    if (!group || space || isBetweenWords || group.childElementCount >= MAX_GROUP_TOKENS) {
      group = container.appendChild(createElement("span.token-group"));
    }
    group.append(renderColumn(start + position, isOpposite ? oppositeDirection : lineDirection));
    previousDirection = wordDirection || previousDirection;
  }
  return line;
}

/** Update a token's `element` to show its current tag, confidence and status in `text`. */
function updateToken(element, text) {
  const tokenIndex = Number(element.dataset.tokenIndex);
  const label = text.tokenLabels[tokenIndex];
  const tagName = text.tagNames[label];
  const status = text.tokenStatuses?.[tokenIndex] ?? TokenStatus.PREDICTED;
  const confidence = text.tokenConfidences?.[tokenIndex];
  const isUncertain = confidence < CONFIDENCE_THRESHOLD;
  const isSourceTagged = status === TokenStatus.SOURCE_TAGGED;
  const isUserTagged = status !== TokenStatus.PREDICTED && !isSourceTagged;
  const isLabeled = status === TokenStatus.TOKEN_LABELED;
  // A sentence is easier to read without the labels of obvious punctuation.
  const isLabelHidden =
    /^punct?$/i.test(tagName) &&
    !isUncertain &&
    !isLabeled &&
    /^\p{P}+$/u.test(element.firstChild.textContent);
  applyTagColor(element, tagName, label);
  element.lastChild.textContent = isLabelHidden ? "" : sanitizeWord(tagName);
  element.classList.toggle("label-hidden", isLabelHidden);
  element.classList.toggle("uncertain", isUncertain);
  element.classList.toggle("user-tagged", isUserTagged);
  element.classList.toggle("source-tagged", isSourceTagged);
  element.classList.toggle("guessed", status === TokenStatus.PREDICTED && confidence >= 0);
  if (isSourceTagged) {
    element.title = `${tagName}: the tag in your file`;
  } else if (isUserTagged) {
    element.title = `${tagName}: your answer for this ${isLabeled ? "token" : "word"}`;
  } else if (text.tokenConfidences) {
    element.title = `${tagName}, ${confidence}% sure`;
  }
}

/** Create a token's column: its word, its gloss if `text` has glosses, and its tag if it has tags. */
function renderToken(text, tokenIndex, direction, isHighlighted) {
  const word = sanitizeWord(text.words[text.wordIds[tokenIndex]]);
  const token = createElement(
    "span.token",
    { "data-token-index": tokenIndex },
    createElement(isHighlighted ? "mark.word" : "span.word", { dir: direction }, word),
    text.glossIds &&
      createElement("bdi.gloss", {}, sanitizeWord(text.glossNames[text.glossIds[tokenIndex]])),
    createElement("bdi.label"),
  );
  if (text.tokenLabels) updateToken(token, text);
  return token;
}

/** Create the reference of a sentence. It is a button if there is an `onclick` handler. */
function renderReference(text, sentenceIndex, onclick) {
  const reference = renderIsolated(text.references[sentenceIndex]);
  if (!onclick) return createElement("span.reference", {}, reference);
  const attributes = { title: "Read on from here", tabindex: -1, onclick };
  return createElement("button.reference", attributes, reference);
}

/** Create the paragraph for a `translation`, with the words in `glosses` in bold. */
function renderTranslation(translation, glosses) {
  const foldedGlosses = new Set(glosses.map(foldCase));
  const fragments = translation
    .split(/([\p{L}\p{M}]+)/u)
    .map((fragment) =>
      foldedGlosses.has(foldCase(fragment)) ? createElement("b", {}, fragment) : fragment,
    );
  return createElement("p.translation", { dir: detectDirection(translation) || "auto" }, fragments);
}

function renderEllipsis() {
  return createElement("span.ellipsis", { title: "The sentence goes on" }, "…");
}

/**
 * Create the element for a sentence, with its reference and translation.
 *
 * @param {TaggedText} text
 * @param {number} sentenceIndex
 * @param {object} [options]
 * @param {number} [options.focusToken] A long sentence is truncated around this token.
 * @param {number[]} [options.tokenRange] The sentence is truncated to this [start, stop).
 * @param {number[]} [options.highlightedTokens]
 * @param {string[]} [options.glosses] The words to emphasize in the translation.
 * @param {function} [options.onReferenceClick] Makes the reference a button. Gets a token index.
 */
function renderSentence(text, sentenceIndex, options = {}) {
  const { focusToken, highlightedTokens = [], glosses = [], onReferenceClick } = options;
  const sentenceStart = text.sentenceOffsets[sentenceIndex];
  const sentenceStop = text.sentenceOffsets[sentenceIndex + 1];
  let { tokenRange = [0, Infinity] } = options;
  if (focusToken !== undefined && sentenceStop - sentenceStart > MAX_UNTRUNCATED_TOKENS) {
    tokenRange = [focusToken - CONTEXT_TOKENS, focusToken + CONTEXT_TOKENS + 1];
  }
  const start = Math.max(sentenceStart, tokenRange[0]);
  const stop = Math.min(sentenceStop, tokenRange[1]);

  const line = renderTokenLine(text, start, stop, (tokenIndex, direction) =>
    renderToken(text, tokenIndex, direction, highlightedTokens.includes(tokenIndex)),
  );
  if (start > sentenceStart) line.prepend(renderEllipsis(), " ");
  if (stop < sentenceStop) line.append(" ", renderEllipsis());

  const onclick = onReferenceClick && (() => onReferenceClick(focusToken ?? sentenceStart));
  const translations = (text.translations?.[sentenceIndex] ?? "").split("\n").filter(Boolean);
  return createElement(
    "div.sentence",
    { dir: text.direction },
    renderReference(text, sentenceIndex, onclick),
    createElement(
      "div",
      {},
      line,
      translations.map((translation) => renderTranslation(translation, glosses)),
    ),
  );
}

/** Create a token's sentence, with the token highlighted. `options` go to `renderSentence`. */
function renderExample(text, tokenIndex, options) {
  return renderSentence(text, text.findSentence(tokenIndex), {
    focusToken: tokenIndex,
    highlightedTokens: [tokenIndex],
    ...options,
  });
}
