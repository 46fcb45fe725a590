// The report's entry point: the search, the class dialog and the example sentences.
"use strict";

const N_EXAMPLE_SENTENCES = 12;
const N_EXAMPLE_CANDIDATES = 200;
const PREFERRED_EXAMPLE_LENGTH = 15;

const reportData = JSON.parse(getElement("report-data").textContent);
const corpusFrequencies = decodeArray(reportData.corpusFrequencies);
const reportText = new TaggedText(reportData.text);
reportText.setTags(reportData.tags);

/** Describe a word's frequencies. `nIncludedTokens` of its corpus tokens are in this file. */
function renderWordSummary(wordId, nIncludedTokens) {
  const trainingFrequency = reportText.frequencies[wordId];
  const trainingSummary = trainingFrequency
    ? `${formatCount(trainingFrequency, "time")} in the training text. `
    : "Not in the training text. ";
  if (!reportText.nTokens)
    return [trainingSummary, "To see it in sentences, make the report with a corpus."];
  const corpusFrequency = corpusFrequencies[wordId];
  return [
    trainingSummary,
    corpusFrequency ? `${formatCount(corpusFrequency, "time")} in ` : "No sentence here from ",
    createElement("bdi", {}, reportData.corpusName),
    nIncludedTokens < corpusFrequency
      ? `, of which this page holds ${formatNumber(nIncludedTokens)}.`
      : ".",
  ];
}

function createReportBrowser() {
  return new WordBrowser(reportText, {
    renderHeading: (wordId) =>
      createElement("span", {}, "class ", renderWordChip(reportText, wordId)),
    renderSummary: renderWordSummary,
  });
}

/** Connect the search input to a word browser, and to the "/" shortcut. */
function setUpSearch() {
  const input = getElement("search");
  const browser = createReportBrowser();
  getElement("word-search").append(browser.element);
  browser.showWords([]);
  browser.bindSearchInput(input);
  input.oninput = () => {
    const query = input.value.trim();
    const wordIds = query ? reportText.searchWords(query) : [];
    const status = wordIds.length ? formatCount(wordIds.length, "word") : "No word matches.";
    getElement("search-status").textContent = query ? status : "";
    browser.showWords(wordIds);
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input || getElement("class-dialog").open) return;
    event.preventDefault();
    input.focus();
  });
}

/** Create the title of the dialog for the class `label`, which contains `wordIds`. */
function renderClassTitle(label, wordIds) {
  const tagName = reportText.tagNames[label];
  const nUnseen = wordIds.filter((wordId) => !reportText.frequencies[wordId]).length;
  const wordCounts = createElement(
    "bdi",
    { dir: "ltr" },
    formatCount(wordIds.length - nUnseen, "word"),
    nUnseen > 0 && `, and ${formatNumber(nUnseen)} new in the corpus`,
  );
  const prefix = tagName === String(label) ? "Class " : `Class ${label}, `;
  return [prefix, renderChip(tagName, label), ": ", wordCounts];
}

/** Make a click on any class's chip, or on a token's class, open a dialog that lists its words. */
function setUpClassDialog() {
  const dialog = getElement("class-dialog");
  const searchInput = getElement("class-search");
  const sortOrder = getElement("class-order");
  const browser = createReportBrowser();
  let classLabel = 0;
  const isInClass = (wordId) => reportText.wordLabels[wordId] === classLabel;
  const updateList = () => {
    const query = searchInput.value.trim();
    const wordIds = query
      ? reportText.searchWords(query).filter(isInClass)
      : reportText.filterWords(isInClass);
    const { frequencies } = reportText;
    if (sortOrder.value === "least-frequent")
      wordIds.sort((first, second) => frequencies[first] - frequencies[second]);
    getElement("class-status").textContent = query ? formatCount(wordIds.length, "word") : "";
    browser.showWords(wordIds);
  };
  dialog.firstElementChild.append(browser.element);
  browser.bindSearchInput(searchInput);
  bindControls([searchInput, sortOrder], updateList);
  for (const button of document.querySelectorAll("button[data-label]")) {
    const label = Number(button.dataset.label);
    applyTagColor(button, reportText.tagNames[label], label);
  }
  addEventListener("click", ({ target }) => {
    const element = target.closest(".chip, .label")?.closest("[data-label]");
    const label = Number(element?.dataset.label);
    if (!element || (dialog.open && label === classLabel)) return;
    classLabel = label;
    searchInput.value = "";
    const title = renderClassTitle(label, reportText.filterWords(isInClass));
    setChildren(getElement("class-title"), title);
    if (!dialog.open) dialog.showModal();
    updateList();
    browser.selectedRow?.focus();
  });
}

/** Fill `container` with the early sentences whose lengths are nearest to the preferred length. */
function showExampleSentences(container) {
  const { sentenceOffsets, nSentences } = reportText;
  const measureDeviation = (index) =>
    Math.abs(sentenceOffsets[index + 1] - sentenceOffsets[index] - PREFERRED_EXAMPLE_LENGTH);
  const sentenceIndices = [...Array(Math.min(nSentences, N_EXAMPLE_CANDIDATES)).keys()]
    .sort((first, second) => measureDeviation(first) - measureDeviation(second))
    .slice(0, N_EXAMPLE_SENTENCES)
    .sort((first, second) => first - second);
  setChildren(
    container,
    sentenceIndices.map((index) =>
      renderSentence(reportText, index, { focusToken: sentenceOffsets[index] }),
    ),
  );
}

for (const cell of document.querySelectorAll("td[data-name], th.words"))
  cell.dir = reportText.direction;
setUpSearch();
setUpClassDialog();
if (getElement("examples")) showExampleSentences(getElement("examples"));
drawPlots(reportData.plots, reportText.tagNames);
setUpDialogs();
