"""Measure the workbench's latency in a browser: start-up, answer to next question, and search.

    python benchmarks/workbench.py NEW_TESTAMENT LARGE_CORPUS [--translation FILE]

It needs chromium and chromedriver on PATH. Start-up times exclude the launch of the browser. Key
latencies run from the keydown event to the end of the frame that shows the result.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import BMMM_COMMAND, print_header, print_row
from selenium import webdriver
from selenium.common import JavascriptException
from selenium.webdriver.support.wait import WebDriverWait

import bmmm

N_STARTS = 5
N_ANSWERS = 60
TIMEOUT_SECONDS = 120
# The shorter interval leaves the model no time to finish retraining between answers.
ANSWER_INTERVALS_SECONDS = (1, 0.1)
START_TARGET_SECONDS = 3
FIRST_START_TARGET_SECONDS = 6
KEY_TARGET_SECONDS = 0.1
QUERIES = ("the", "e", "government", "STRASSE", "-ing", "un-", "don’t", ",", "New York", "zzzz")
# Each view's name, the id of its search box, and that of the element which counts the results.
SEARCH_VIEWS = (("words", "search", "search-status"), ("concordance", "kwic-search", "kwic-status"))

# Records the milliseconds from each keydown to the painted change of the element with a given id.
RECORD_LATENCIES_SCRIPT = """
window.latencies = [];
let pendingKeyTime = null;
addEventListener("keydown", (event) => (pendingKeyTime = event.timeStamp), { capture: true });
new MutationObserver(() => {
  if (pendingKeyTime === null) return;
  const keyTime = pendingKeyTime;
  pendingKeyTime = null;
  const recordLatency = () => latencies.push(performance.now() - keyTime);
  requestAnimationFrame(() => setTimeout(recordLatency));
}).observe(document.getElementById(arguments[0]), { childList: true });
"""
HAS_QUESTION_SCRIPT = 'return Boolean(document.querySelector("#question-heading bdi"))'
# Records the milliseconds from each keydown until the server has acknowledged the answer.
RECORD_SAVES_SCRIPT = """
window.saveLatencies = [];
addEventListener("keydown", ({ timeStamp }) =>
  lastQueuedAction.then(() => saveLatencies.push(performance.now() - timeStamp)),
);
"""
WAIT_FOR_LATENCY_SCRIPT = """
const resolve = arguments[0];
const pollLatency = () =>
  latencies.length ? resolve(latencies.pop()) : setTimeout(pollLatency, 5);
pollLatency();
"""


def launch_chromium() -> webdriver.Chrome:
    """Start a headless Chromium."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-component-update", "window-size=1366,900"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def wait_for_script(browser: webdriver.Chrome, script: str) -> None:
    """Poll until `script` returns a true value."""
    wait = WebDriverWait(browser, TIMEOUT_SECONDS, 0.02, [JavascriptException])
    wait.until(lambda _: browser.execute_script(script))


@contextmanager
def open_workbench(browser: webdriver.Chrome, arguments: Sequence[object]) -> Iterator[float]:
    """Run `bmmm serve` with `arguments`, and yield the seconds until the first question appears."""
    command = [*BMMM_COMMAND, "serve", *map(str, arguments), "--no-browser"]
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            browser.get(server.stdout.readline().decode().strip())
            wait_for_script(browser, HAS_QUESTION_SCRIPT)
            yield time.perf_counter() - start_time
        finally:
            browser.get("about:blank")
            server.terminate()
            server.wait(TIMEOUT_SECONDS)


def measure_key_latency(browser: webdriver.Chrome, key: str) -> float:
    """Press `key`, and return the seconds that `RECORD_LATENCIES_SCRIPT` records."""
    webdriver.ActionChains(browser).send_keys(key).perform()
    return browser.execute_async_script(WAIT_FOR_LATENCY_SCRIPT) / 1000


def print_percentiles(description: str, seconds: list[float], target_seconds: float) -> None:
    """Print a row with the median, 95th percentile and maximum of `seconds`."""
    percentiles = [f"{value:.3f}" for value in np.percentile(seconds, [50, 95, 100])]
    print_row(description, len(seconds), *percentiles, target_seconds)


def measure_start_up(
    browser: webdriver.Chrome, arguments: Sequence[object], description: str, n_runs: int
) -> None:
    """Print the start-up times of `bmmm serve` with `arguments`."""
    start_times = []
    for _ in range(n_runs):
        with open_workbench(browser, arguments) as seconds:
            start_times.append(seconds)
    print_percentiles(description, start_times, START_TARGET_SECONDS)


def measure_answers(browser: webdriver.Chrome, arguments: Sequence[object], n_answers: int) -> None:
    """Print the latencies from an answer to the next question. The answers change the model."""
    with open_workbench(browser, arguments):
        browser.execute_script(RECORD_LATENCIES_SCRIPT, "question-heading")
        browser.execute_script(RECORD_SAVES_SCRIPT)
        for interval in ANSWER_INTERVALS_SECONDS:
            latencies = []
            for _ in range(n_answers):
                time.sleep(interval)
                latencies.append(measure_key_latency(browser, "1"))
            description = f"answer to next question, {interval} s apart"
            print_percentiles(description, latencies, KEY_TARGET_SECONDS)
            saves = browser.execute_async_script(
                "lastQueuedAction.then(() => arguments[0](saveLatencies.splice(0)))"
            )
            description = f"answer to its being on disk, {interval} s apart"
            print_percentiles(description, [save / 1000 for save in saves], KEY_TARGET_SECONDS)


def measure_first_start(
    browser: webdriver.Chrome, text_path: str, translation_path: str | None, n_runs: int
) -> None:
    """Print the start-up times of `bmmm serve TEXT` on a copy of `text_path` with no model."""
    options = ["--translation", translation_path] if translation_path else []
    start_times = []
    for _ in range(n_runs):
        with (
            tempfile.TemporaryDirectory() as directory,
            open_workbench(browser, [shutil.copy(text_path, directory), *options]) as seconds,
        ):
            start_times.append(seconds)
    description = "command to first question, with no model"
    if translation_path:
        description += ", with a translation"
    print_percentiles(description, start_times, FIRST_START_TARGET_SECONDS)


def measure_search(
    browser: webdriver.Chrome, arguments: Sequence[object], corpus_name: str
) -> None:
    """Print the latencies from each key of `QUERIES` to the results, in both views that search."""
    with open_workbench(browser, arguments):
        for view_name, input_id, status_id in SEARCH_VIEWS:
            browser.refresh()
            wait_for_script(browser, "return !document.getElementById('loading')")
            browser.execute_script(f"showView('{view_name}'); focusSearch()")
            time.sleep(1)
            browser.execute_script(RECORD_LATENCIES_SCRIPT, status_id)
            latencies = []
            for query in QUERIES:
                browser.execute_script(f"document.getElementById('{input_id}').value = ''")
                latencies += [measure_key_latency(browser, key) for key in query]
            description = f"key to search results in {view_name.title()}, {corpus_name}"
            print_percentiles(description, latencies, KEY_TARGET_SECONDS)


def remove_tags(path: str, output_path: Path) -> str:
    """Return `path`, or if it has tags, which leave nothing to ask, a copy at `output_path`."""
    corpus = bmmm.read_corpus(path)
    if corpus.tags is None:
        return path
    output_path.write_text("".join(f"{' '.join(words)}\n" for words in corpus), encoding="utf-8")
    return str(output_path)


def main() -> None:
    """Parse the command line, and print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("testament", help="the corpus for start-up, answers and search")
    parser.add_argument("large_corpus", help="a second corpus for search, such as the Brown corpus")
    parser.add_argument("--translation", help="a translation of the first corpus")
    parser.add_argument("--runs", type=int, default=N_STARTS, help="start-ups for each row")
    parser.add_argument("--answers", type=int, default=N_ANSWERS, help="answers for each row")
    options = parser.parse_args()
    print_header("seconds", "runs", "median", "95%", "worst", "target")
    with tempfile.TemporaryDirectory() as directory, launch_chromium() as browser:
        os.environ["BMMM_CACHE_DIR"] = directory  # Keep these runs out of the recent work.
        options.testament = remove_tags(options.testament, Path(directory, "testament.txt"))
        options.large_corpus = remove_tags(options.large_corpus, Path(directory, "large.txt"))
        for translation_path in dict.fromkeys([None, options.translation]):
            measure_first_start(browser, options.testament, translation_path, options.runs)
        model_path = Path(directory, "model.bmmm")
        model = bmmm.fit(options.testament, method="universal", translation=options.translation)
        model.save(model_path)
        arguments = [model_path, options.testament]
        if options.translation:
            arguments += ["--translation", options.translation]
        measure_start_up(browser, arguments, "command to first question", options.runs)
        measure_search(browser, arguments, "New Testament")
        measure_answers(browser, arguments, options.answers)
        n_answers = options.answers * len(ANSWER_INTERVALS_SECONDS)
        description = f"command to first question, after {n_answers} answers"
        measure_start_up(browser, arguments, description, options.runs)

        model_path = Path(directory, "large.bmmm")
        bmmm.fit(options.large_corpus, method="universal").save(model_path)
        measure_search(browser, [model_path, options.large_corpus], "large corpus")


if __name__ == "__main__":
    main()
