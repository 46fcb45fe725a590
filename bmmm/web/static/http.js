// Requests to the server, for the start page and the workbench.
"use strict";

/** A browser rejects a larger body in a request that may outlive its page. */
const MAX_KEEPALIVE_CHARACTERS = 16000;
/** A page that still runs this long after `beforeunload`, as after a download, is open again. */
const REOPEN_DELAY_MILLISECONDS = 2000;
const SERVER_STOPPED_MESSAGE =
  "The workbench has stopped. The answers that you gave before are safe. " +
  "To go on, start it again.";

/** The id of the session whose text the page shows. The server rejects any other's requests. */
let sessionId = "";

/** POST `body`, a Blob or JSON, or GET if there is none. Throw an error with a user's message. */
async function sendRequest(path, body) {
  const options = { headers: { "Session-Id": sessionId } };
  if (body instanceof Blob) {
    Object.assign(options, { method: "POST", body });
  } else if (body) {
    const json = JSON.stringify(body);
    options.headers["Content-Type"] = "application/json";
    const keepalive = json.length <= MAX_KEEPALIVE_CHARACTERS;
    Object.assign(options, { method: "POST", body: json, keepalive });
  }
  const response = await fetch(path, options).catch(() => null);
  if (response?.ok) return response;
  // A restarted server has a new secret, so it answers 403.
  if (!response || response.status === 403) throw new Error(SERVER_STOPPED_MESSAGE);
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The workbench could not do that (error ${response.status}).`);
}

async function fetchJson(path, body) {
  const response = await sendRequest(path, body);
  return response.json();
}

/** Tell the server when this page opens and closes. See open_pages.py. */
function reportPageLifetime() {
  let pageId;
  const reportEvent = (path) => sendRequest(path, { pageId }).catch(() => {});
  addEventListener("pageshow", () => {
    pageId = String(Math.random());
    reportEvent("open_page");
  });
  addEventListener("pagehide", () => reportEvent("close_page"));
  // Firefox drops about a quarter of the requests that start in `pagehide`, including beacons.
  addEventListener("beforeunload", ({ defaultPrevented }) => {
    if (defaultPrevented) return;
    reportEvent("close_page");
    setTimeout(() => reportEvent("open_page"), REOPEN_DELAY_MILLISECONDS);
  });
}

/** Stop the server, and replace the page with a confirmation. */
async function quitServer() {
  await sendRequest("quit", {});
  const message = "The workbench has stopped, and your answers are saved. You can close this page.";
  setChildren(document.querySelector("main"), createElement("p.card", {}, message));
  document.querySelector(".top-bar").hidden = true;
}

reportPageLifetime();
