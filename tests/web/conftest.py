"""Corpora, browsers and servers for the tests of the workbench and the report."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import urllib.request

import pytest
from web_browser import BrowserPage
from werkzeug.serving import make_server

import bmmm
from bmmm.web.launcher import Launcher
from bmmm.web.project import Project
from bmmm.web.server import HOST, create_app

SERVER_TIMEOUT_SECONDS = 60

RTL_SENTENCE = ["Google", "קנתה", "את", "New", "York", "Times", "אתמול", "בבוקר", "."]
LTR_SENTENCE = ["he", "said", "שלום", "עולם", "to", "them", "."]
MARKUP_SENTENCE = [
    "<script>window.injected=1</script>",
    "</script><img/src=x/onerror=window.injected=1>",
    "<!--",
    "$x^$",
    "{{7*7}}",
    "__proto__",
]
UNICODE_SENTENCE = [
    "İstanbul",
    "Straße",
    "שָׁלוֹם",
    "كَتَبَ",
    "don’t",
    "ΟΔΟΣ",
    "Irmak",
    "ışık",
    "काम",
    "कम",
]
LONG_SENTENCE = ["longest", *["on", "and"] * 40]
EDGE_CASE_SENTENCES = [RTL_SENTENCE, LTR_SENTENCE, MARKUP_SENTENCE, UNICODE_SENTENCE, LONG_SENTENCE]


@pytest.fixture(scope="session")
def markup_sentence():
    return MARKUP_SENTENCE


@pytest.fixture(scope="session")
def edge_case_corpus(toy_corpus):
    """Return `EDGE_CASE_SENTENCES` followed by the toy corpus."""
    corpus = bmmm.Corpus([*EDGE_CASE_SENTENCES, *toy_corpus])
    markup_tags = [["<b>$^$"] * len(sentence) for sentence in EDGE_CASE_SENTENCES]
    corpus.tags = bmmm.Corpus([*markup_tags, *toy_corpus.tags])
    return corpus


@pytest.fixture(scope="session")
def universal_model(edge_case_corpus):
    return bmmm.fit(edge_case_corpus, method="universal")


@pytest.fixture
def model_path(universal_model, tmp_path):
    path = tmp_path / "m.bmmm"
    universal_model.save(path)
    return path


@pytest.fixture
def text_path(edge_case_corpus, write_file):
    lines = [" ".join(sentence) + "\n" for sentence in edge_case_corpus]
    return write_file("text.txt", "".join(lines))


@pytest.fixture
def translation_path(edge_case_corpus, write_file):
    lines = [
        f"<i>line</i> {index + 1} {' '.join(word[::-1] for word in sentence)}\n"
        for index, sentence in enumerate(edge_case_corpus)
    ]
    return write_file("english.txt", "".join(lines))


@pytest.fixture(autouse=True)
def work_directory(tmp_path, monkeypatch):
    directory = tmp_path / "work"
    monkeypatch.setenv("BMMM_WORK_DIR", str(directory))
    return directory


@pytest.fixture
def write_flextext(write_file, toy_corpus):
    """Return a function that writes a glossed FLEx text, with tags in its first 20 sentences."""
    own_tags = {"DET": "art", "ADJ": "adj", "NOUN": "n", "VERB": "v", "ADP": "prep"}

    def render_word(word, tag, is_tagged):
        if tag == "PUNCT":
            return f'<word><item type="punct" lang="qaa">{word}</item></word>'
        gloss = f"{word[::-1]}-PST" if tag == "VERB" else word[::-1]
        category = f'<item type="pos" lang="en">{own_tags[tag]}</item>' * is_tagged
        return (
            f'<word><item type="txt" lang="qaa">{word}</item>'
            f'<item type="gls" lang="en">{gloss}</item>{category}</word>'
        )

    def write_sentences(n_sentences=200):
        phrases = []
        for index in range(n_sentences):
            tokens = zip(toy_corpus[index], toy_corpus.tags[index], strict=True)
            words = "".join(render_word(word, tag, index < 20) for word, tag in tokens)
            phrases.append(
                f'<phrase><item type="segnum" lang="en">{index + 1}</item><words>{words}</words>'
                f'<item type="gls" lang="en">Free translation {index + 1}.</item>'
                f'<item type="gls" lang="fr">Traduction libre {index + 1}.</item></phrase>\n'
            )
        return write_file(
            "story.flextext",
            '<?xml version="1.0" encoding="utf-8"?>\n<document version="2"><interlinear-text>'
            f"<paragraphs><paragraph><phrases>\n{''.join(phrases)}</phrases></paragraph>"
            "</paragraphs></interlinear-text></document>",
        )

    return write_sentences


@pytest.fixture
def launcher():
    launcher = Launcher()
    yield launcher
    launcher.close()


@pytest.fixture
def url(launcher):
    """Serve `launcher` from a thread, which starts much faster than `bmmm serve`."""
    server = make_server(HOST, 0, create_app(launcher, "secret"), threaded=True)
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
    thread.start()
    yield f"http://{HOST}:{server.port}/secret/"
    server.shutdown()
    thread.join()


@pytest.fixture
def start_workbench(launcher, model_path, text_path):
    """Return a function that closes any open `Workbench`, and starts one on `model_path`."""

    def start_session(text=text_path, translation=None, **options):
        launcher.close()
        translation = translation and str(translation)
        project = Project(str(model_path), [str(text)], False, translation, options=options)
        launcher.open_project(project)
        return launcher.workbench

    return start_session


@pytest.fixture
def workbench(start_workbench):
    return start_workbench()


class ServerProcess:
    """A `bmmm serve` subprocess, and a client for it."""

    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()

    def send_request(self, path, body=None):
        request = urllib.request.Request(
            self.url + path, body, {"Content-Type": "application/json"}
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=SERVER_TIMEOUT_SECONDS) as response:
            return response.read()

    def post_action(self, name, **fields):
        self.send_request(name, json.dumps({"tabId": "test", **fields}).encode())

    def stop_with_signal(self, signal_number):
        """Send the signal, wait for the process to exit, and return its exit status."""
        self.process.send_signal(signal_number)
        self.process.communicate(timeout=SERVER_TIMEOUT_SECONDS)
        return self.process.returncode


@pytest.fixture
def start_server_process():
    """Return a function that starts `bmmm serve` with its arguments and `Popen` options."""
    processes = []
    # A shell starts background jobs with SIGINT ignored, which the server would inherit.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)

    def start_process(*arguments, **options):
        command = [sys.executable, "-m", "bmmm", "serve", *map(str, arguments)]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
        server = ServerProcess(processes[-1])
        assert server.url.startswith("http://127.0.0.1:")
        return server

    yield start_process
    signal.signal(signal.SIGINT, previous_handler)
    for process in processes:
        if process.returncode is None:
            process.kill()
            process.communicate()


def find_executable(environment_variable, *names):
    """Return the path in `environment_variable`, or else the first of `names` on PATH, or skip."""
    for path in (os.environ.get(environment_variable), *map(shutil.which, names)):
        if path:
            return path
    pytest.skip(f"{names[0]} is not on PATH, and {environment_variable} is not set")


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    download_directory = tmp_path_factory.mktemp("downloads")
    options = webdriver.ChromeOptions()
    options.binary_location = find_executable("BMMM_CHROMIUM", "chromium")
    for flag in ("headless", "disable-gpu", "disable-component-update", "window-size=1300,900"):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    preferences = {"download.default_directory": str(download_directory)}
    options.add_experimental_option("prefs", preferences)
    service = webdriver.ChromeService(find_executable("BMMM_CHROMEDRIVER", "chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield BrowserPage(driver, download_directory)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    download_directory = tmp_path_factory.mktemp("downloads")
    options = webdriver.FirefoxOptions()
    options.binary_location = find_executable("BMMM_FIREFOX", "firefox-esr", "firefox")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(download_directory))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    service = webdriver.FirefoxService(find_executable("BMMM_GECKODRIVER", "geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1300, 900)
        yield BrowserPage(driver, download_directory)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    """Run the test in each browser, and assert afterwards that the page had no errors."""
    page = request.getfixturevalue(request.param)
    yield page
    page.assert_no_errors()
