"""Access control, request validation, and the `bmmm serve` process."""

import errno
import http.client
import mimetypes
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
from web_browser import wait_until

import bmmm
from bmmm.universal.annotation.journal import Journal
from bmmm.web import open_pages
from bmmm.web.server import MAX_REQUEST_BYTES, create_app

VALID_ANSWER = {"tabId": "", "wordId": 0, "tags": ["X"]}


@pytest.fixture
def client(workbench, launcher):
    return create_app(launcher, "secret", "token").test_client()


def test_requests_without_secret_are_forbidden(client, workbench):
    for path in ("/", "/text", "/wrong/text", "/secre/", "/é/", "/static/dom.js"):
        assert client.get(path).status_code == 403, path
    assert client.post("/wrong/answer_word", json=VALID_ANSWER).status_code == 403
    assert workbench.get_state()["nAnsweredWords"] == 0


def test_requests_with_foreign_host_header_are_forbidden(client):
    for host in ("example.invalid", "127.0.0.1.example.invalid:80", ""):
        assert client.get("/secret/text", headers={"Host": host}).status_code == 403, host


def test_authorized_response_has_security_headers(client):
    response = client.get("/secret/state", headers={"Host": "127.0.0.1:8000"})
    assert response.status_code == 200
    assert response.headers["Referrer-Policy"] == "no-referrer"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_one_time_token_redirects_once(client):
    assert client.get("/token").location == "/secret/"
    assert client.get("/token").status_code == 403


def test_invalid_actions_are_rejected_without_side_effects(client, workbench, model_path):
    invalid_tag_names = ("", "a,b", "noun", "_", "7", "x" * 41)
    for action, fields, expected_status in [
        ("answer_word", {"wordId": 0}, 400),
        ("answer_word", {"wordId": "0", "tags": ["X"]}, 400),
        ("answer_word", {"wordId": 0, "tags": [["X"]]}, 400),
        ("answer_word", {"wordId": 0, "tags": ["X"], "unknown": 1}, 400),
        ("answer_word", {"wordId": -1, "tags": ["X"]}, 409),
        ("answer_word", {"wordId": 0, "tags": ["NOPE"]}, 409),
        ("label_tokens", {"tokenIndices": [0, 10**9], "tags": ["X"]}, 409),
        ("label_tokens", {"tokenIndices": [], "tags": ["X"]}, 409),
        ("revise_answer", {"entryId": "0", "tags": [], "seenTags": []}, 409),
        ("remove_tag", {"name": "NOPE"}, 409),
        *(("add_tag", {"name": name, "description": ""}, 409) for name in invalid_tag_names),
        ("add_tag", {"name": "IDEO", "description": "x" * 201}, 409),
        ("undo_action", {}, 409),
        ("close", {}, 404),
    ]:
        response = client.post(f"/secret/{action}", json={"tabId": "", **fields})
        assert response.status_code == expected_status, (action, fields)
    assert workbench.get_state()["revision"] == 0
    assert not Journal(model_path).path.exists()


def test_answer_is_not_acknowledged_when_disk_is_full(client, workbench, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Journal, "append_entries", raise_disk_full)
    response = client.post("/secret/answer_word", json=VALID_ANSWER)
    assert response.status_code == 409
    assert response.json == {"error": "No space left on device"}
    assert not workbench.wait_for_model().answers


def test_action_from_page_of_another_session_is_rejected(client, workbench):
    response = client.post("/secret/answer_word", json=VALID_ANSWER, headers={"Session-Id": "old"})
    assert "closed in another tab" in response.json["error"]
    assert not workbench.wait_for_model().answers


def test_mime_types_do_not_depend_on_system_table(client, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_: ("text/plain", None))
    expected = {
        "": "text/html",
        "static/dom.js": "text/javascript",
        "static/common.css": "text/css",
    }
    for path, mime_type in expected.items():
        with client.get(f"/secret/{path}") as response:
            assert response.mimetype == mime_type


def test_start_page_server_rejects_large_body_unread_and_quits(start_server_process):
    server = start_server_process("--no-browser")
    address = urlsplit(server.url)
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    headers = {"Content-Length": str(MAX_REQUEST_BYTES + 1)}
    connection.request("POST", f"{address.path}upload", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()
    assert b"Open a text" in server.send_request("")
    server.send_request("quit", b"{}")
    server.process.communicate(timeout=30)
    assert server.process.returncode == 0


WINDOWED_LAUNCHER = """
import signal, sys, webbrowser
import bmmm.cli, bmmm.web.open_pages
bmmm.web.open_pages.CLOSE_DELAY_SECONDS = 1
webbrowser.open = lambda url: print(url, file=sys.__stdout__, flush=True)
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.stdin = sys.stdout = sys.stderr = None  # As under pythonw.
bmmm.cli.launch_workbench()
"""


def test_windowed_launcher_shows_error_in_page_and_stops_with_it(browser, tmp_path):
    command = [sys.executable, "-c", WINDOWED_LAUNCHER, tmp_path / "missing.eaf"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = browser.open_url(process.stdout.readline(), "#start-error")
            assert page.get_text("#start-error").startswith("missing.eaf could not be opened")
            page.assert_no_errors()
            page.driver.get("about:blank")
            page.record_errors()
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_server_stops_only_after_its_last_page_closes(monkeypatch):
    monkeypatch.setattr(open_pages, "CLOSE_DELAY_SECONDS", 0.05)
    pages = open_pages.OpenPages()
    has_stopped = threading.Event()
    pages.on_last_close = has_stopped.set
    pages.open_page("first")
    pages.open_page("second")
    pages.close_page("first")
    assert not has_stopped.wait(0.15)
    pages.close_page("second")
    assert has_stopped.wait(30)


def test_serve_rejects_translation_that_is_out_of_step(
    run_cli, model_path, text_path, translation_path, write_file
):
    lines = translation_path.read_text().splitlines(keepends=True)
    shifted_path = write_file("shifted.txt", "".join(lines[100:] + lines[:100]))
    arguments = [model_path, text_path, "--format", "text", "--translation", shifted_path]
    run_cli("serve", *arguments, "--no-browser", expected_error="does not match the text")


def test_serve_rejects_port_in_use(run_cli, model_path, text_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        expected_error = f"port {port} is in use"
        run_cli("serve", model_path, text_path, "--port", port, expected_error=expected_error)


def test_serve_prints_secret_url_and_hides_it_from_browser_command(
    start_server_process, model_path, text_path, write_file, tmp_path
):
    script = f"#!{sys.executable}\nimport sys\nopen('url.txt', 'w').write(sys.argv[1])\n"
    fake_browser = write_file("browser", script)
    fake_browser.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    environment = {**os.environ, "BROWSER": str(fake_browser)}
    server = start_server_process(
        model_path, text_path, "--port", port, env=environment, cwd=tmp_path
    )
    assert re.fullmatch(rf"http://127\.0\.0\.1:{port}/[\w-]{{32}}/", server.url)
    url_path = tmp_path / "url.txt"
    browser_url = urlsplit(wait_until(lambda: url_path.exists() and url_path.read_text()))
    assert browser_url.port == port
    assert browser_url.path not in server.url


def test_serve_preserves_conllu_columns_and_saves_on_sigint(
    start_server_process, run_cli, model_path, text_path, tmp_path
):
    conllu_path = tmp_path / "text.conllu"
    run_cli("tag", model_path, text_path, "-o", conllu_path)
    conllu_path.write_text(conllu_path.read_text().replace("\tGoogle\t_\t", "\tGoogle\tlemma\t"))
    server = start_server_process(model_path, conllu_path, "--no-browser")
    server.post_action("label_tokens", tokenIndices=[0], tags=["INTJ"])
    assert "\tGoogle\tlemma\tINTJ\t" in server.send_request("download/text-tagged.conllu").decode()

    server.post_action("label_tokens", tokenIndices=[1], tags=["SYM"])
    assert server.stop_with_signal(signal.SIGINT) == 0
    assert bmmm.load(model_path).answers.n_tokens == 2
