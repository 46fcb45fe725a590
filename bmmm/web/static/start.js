// The start page: choosing files, a preview of what was read, the fit's progress, recent work.
"use strict";

const STATUS_POLL_MS = 100;
const UPLOAD_CHUNK_BYTES = 1 << 20;
const BYTES_PER_MEGABYTE = 1 << 20;
const SLOW_START_SECONDS = 6;
const MAX_LISTED_FILES = 5;

/** The latest result of `Launcher.get_status` in launcher.py. */
let launcherStatus = null;
/** The values that the user chose, by the name of their reading option. */
let readOptions = {};
let pendingTask = Promise.resolve();

/** Show the running task in the top bar, where it moves no control. */
function showActivity(message) {
  getElement("activity").textContent = message;
  getElement("chooser").ariaBusy = message ? "true" : null;
}

/** Show the result of `OpeningProgress.to_json` in progress.py, or hide it if it is null. */
function showProgress(progress) {
  getElement("progress-card").hidden = !progress;
  if (!progress) return;
  const { steps, seconds } = progress;
  // The elements are reused, so that a bar without a value keeps moving.
  const list = getElement("progress-steps");
  const isFinishing = steps.every(([, fraction]) => fraction === 1);
  const rows = isFinishing ? [...steps, ["Learning from the evidence", 0]] : steps;
  while (list.childElementCount > rows.length) list.lastChild.remove();
  for (const [index, [label, fraction]] of rows.entries()) {
    const item =
      list.children[index] ??
      list.appendChild(
        createElement("label", {}, createElement("span"), createElement("progress")),
      );
    const [text, bar] = item.children;
    if (text.textContent !== label) text.textContent = label;
    item.classList.toggle("muted", fraction === 1);
    if (fraction) bar.value = fraction;
    else bar.removeAttribute("value");
  }
  getElement("progress-time").textContent = `${formatCount(seconds, "second")} so far.`;
  getElement("progress-hint").hidden = seconds < SLOW_START_SECONDS;
}

function showStartError(message) {
  const element = getElement("start-error");
  element.hidden = !message;
  element.textContent = message;
  if (message) element.scrollIntoView({ block: "nearest" });
}

/** Run the async function `task` after the earlier ones, and show its error. */
function runTask(task) {
  pendingTask = pendingTask.then(async () => {
    showStartError("");
    await task().catch((error) => showStartError(error.message));
    showActivity("");
  });
}

/** Replace the files that have `role`: "text", "translation" or "dictionary". */
async function uploadFiles(role, files) {
  const { maxUploadBytes } = launcherStatus;
  for (const { name, size } of files) {
    if (size > maxUploadBytes)
      throw new Error(`${name} is larger than ${maxUploadBytes / BYTES_PER_MEGABYTE} MB.`);
  }
  getElement("preview").hidden = true;
  await sendRequest("clear_uploads", { role });
  if (role === "text") readOptions = {};
  try {
    for (const file of files) await uploadFile(role, file);
  } catch (error) {
    await sendRequest("clear_uploads", { role });
    await updatePreview();
    throw error;
  }
  await updatePreview();
}

async function uploadFile(role, file) {
  showActivity(`Copying ${file.name}…`);
  let offset = 0;
  do {
    const bytes = await file
      .slice(offset, offset + UPLOAD_CHUNK_BYTES)
      .arrayBuffer()
      .catch(() => {
        throw new Error(`${file.name} could not be read. If it is a folder, choose its files.`);
      });
    const query = new URLSearchParams({ role, name: file.name, offset });
    await sendRequest(`upload?${query}`, new Blob([bytes]));
    offset += UPLOAD_CHUNK_BYTES;
  } while (offset < file.size);
}

/** Create the control of a reading option: a list of its `values`, or else a box for letters. */
function renderChoice({ name, label, values, selected }) {
  const onchange = ({ target }) => {
    readOptions[name] = target.value;
    runTask(updatePreview);
  };
  const options = values?.map((value) =>
    createElement("option", { value, selected: value === selected }, value || "automatic"),
  );
  const title = "Characters such as ' or : that are letters in this orthography";
  const control = values
    ? createElement("select", { name, onchange }, options)
    : createElement("input", { name, onchange, title, value: selected, placeholder: "automatic" });
  return createElement("label", {}, label, " ", control);
}

/** Read the uploaded files, and show what they hold or why they cannot be read. */
async function updatePreview() {
  showActivity("Reading…");
  getElement("open-text").disabled = true;
  const { files, choices, error, preview } = await fetchJson("preview", { readOptions });
  for (const [role, names] of Object.entries(files)) {
    getElement(`${role}-names`).textContent =
      names.length > MAX_LISTED_FILES
        ? `${names[0]} and ${formatCount(names.length - 1, "other file")}`
        : names.join(", ");
    getElement(`clear-${role}`).hidden = !names.length;
  }
  getElement("optional-files").hidden = !files.text.length;
  setChildren(getElement("choices"), choices.map(renderChoice));
  getElement("preview").hidden = !preview;
  showStartError(error);
  if (!preview) return;
  const text = new TaggedText(preview.text);
  if (preview.tags) text.setTags(preview.tags);
  setChildren(
    getElement("preview-facts"),
    preview.facts.map((fact) => createElement("li", {}, fact)),
    preview.notices.map((notice) => createElement("li.warning", {}, notice)),
  );
  setChildren(
    getElement("preview-sentences"),
    text.references.map((_, index) =>
      renderSentence(text, index, { focusToken: text.sentenceOffsets[index] }),
    ),
  );
  getElement("continue-label").hidden = !preview.hasEarlierWork;
  getElement("open-text").disabled = false;
  getElement("open-text").scrollIntoView({ block: "nearest" });
}

/** Show the progress of the text that is opening, and go to the workbench when it is open. */
async function waitForWorkbench() {
  getElement("chooser").hidden = true;
  try {
    while (true) {
      launcherStatus = await fetchJson("status");
      if (!launcherStatus.progress) break;
      showProgress(launcherStatus.progress);
      await new Promise((resolve) => setTimeout(resolve, STATUS_POLL_MS));
    }
  } finally {
    getElement("chooser").hidden = launcherStatus?.isOpen;
    if (!launcherStatus?.isOpen) showProgress(null);
  }
  if (launcherStatus.isOpen) location.reload();
  else showStatus();
}

function openText(actionName, fields) {
  runTask(async () => {
    // The second click of a double click is queued behind the first.
    if (launcherStatus.isOpen) return;
    showActivity("Reading…");
    await sendRequest(actionName, fields);
    showActivity("");
    await waitForWorkbench();
  });
}

function showStatus() {
  const { recentProjects, maxUploadBytes, workDirectory, errorMessage } = launcherStatus;
  getElement("upload-limit").textContent = `${maxUploadBytes / BYTES_PER_MEGABYTE} MB`;
  getElement("work-directory").textContent = workDirectory;
  getElement("recent").hidden = !recentProjects.length;
  const items = recentProjects.map(({ title, modelPath }) =>
    createElement(
      "li",
      {},
      createElement(
        "button.link",
        { onclick: () => openText("open_recent", { modelPath }) },
        renderIsolated(title),
      ),
      " ",
      createElement("bdi.muted", {}, modelPath),
    ),
  );
  setChildren(getElement("recent-projects"), items);
  showStartError(errorMessage);
}

for (const role of ["text", "translation", "dictionary"]) {
  getElement(`${role}-files`).onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) runTask(() => uploadFiles(role, files));
  };
  getElement(`clear-${role}`).onclick = () => runTask(() => uploadFiles(role, []));
}
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  const role = event.target.closest("[data-role]")?.dataset.role ?? "text";
  const files = [...event.dataTransfer.files].slice(0, role === "dictionary" ? 1 : undefined);
  if (files.length) runTask(() => uploadFiles(role, files));
});
getElement("open-text").onclick = () =>
  openText("open_uploads", { readOptions, isContinued: getElement("continue-work").checked });
getElement("quit").onclick = () => quitServer().catch((error) => showStartError(error.message));
runTask(waitForWorkbench);
