"""The workbench's HTTP server, for one user on the local machine.

Every URL path starts with a secret. A cookie would be less secure, because the browser would also
send it to the host's other ports.
"""

import _thread
import inspect
import io
import logging
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from http import HTTPStatus
from pathlib import PurePath
from typing import Any, get_args, get_origin

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    redirect,
    request,
    send_file,
    send_from_directory,
)
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from bmmm._util.errors import InputError
from bmmm.io.output_files import handle_termination_signals
from bmmm.web.launcher import Launcher
from bmmm.web.messages import EXPECTED_ERRORS, describe_error
from bmmm.web.payloads import JsonObject
from bmmm.web.session import Workbench

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 4 << 20  # A larger file is uploaded in chunks.
QUIT_DELAY_SECONDS = 0.2
N_SERVER_THREADS = 6
SECRET_BYTES = 24
# While the learner runs, a request waits this long each time that it reacquires the GIL.
GIL_SWITCH_INTERVAL_SECONDS = 0.0005

# The methods of `Workbench` that the page can call with a POST request.
ACTION_NAMES = (
    "answer_word",
    "label_tokens",
    "revise_answer",
    "skip_word",
    "skip_token",
    "restore_skipped_questions",
    "add_tag",
    "rename_tag",
    "remove_tag",
    "undo_action",
)
# The parameter name and the type of each JSON field in a POST request.
REQUEST_FIELDS: frozendict[str, tuple[str, Any]] = frozendict(
    tabId=("tab_id", str),
    pageId=("page_id", str),
    actionId=("action_id", int),
    entryId=("entry_id", str),
    wordId=("word_id", int),
    tokenIndex=("token_index", int),
    tokenIndices=("token_indices", list[int]),
    tags=("tags", list[str]),
    seenTags=("seen_tags", list[str]),
    name=("name", str),
    oldName=("old_name", str),
    description=("description", str),
    role=("role", str),
    readOptions=("choices", dict[str, str]),
    isContinued=("is_continued", bool),
    modelPath=("model_path", str),
)
# The system's table may have other types, with which a browser would refuse the files.
MIME_TYPES = frozendict({".html": "text/html", ".css": "text/css", ".js": "text/javascript"})
SECURITY_HEADERS = frozendict(
    {
        "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
)


def _has_type(value: Any, expected_type: Any) -> bool:
    """Return whether the JSON `value` has `expected_type`, which may be a list or a dict type."""
    if type(value) is not (get_origin(expected_type) or expected_type):
        return False
    if not get_args(expected_type):
        return True
    items = value.values() if isinstance(value, dict) else value
    return all(_has_type(item, get_args(expected_type)[-1]) for item in items)


def _call_with_request(function: Callable[..., Any]) -> Any:
    """Call `function` with the request's JSON as keyword arguments, or abort with status 400."""
    fields = request.get_json()
    if not isinstance(fields, dict) or not all(name in REQUEST_FIELDS for name in fields):
        abort(HTTPStatus.BAD_REQUEST)
    arguments: dict[str, Any] = {}
    for field_name, value in fields.items():
        parameter_name, expected_type = REQUEST_FIELDS[field_name]
        if not _has_type(value, expected_type):
            abort(HTTPStatus.BAD_REQUEST)
        arguments[parameter_name] = value
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError:
        abort(HTTPStatus.BAD_REQUEST)
    return function(**arguments)


def _add_access_control(app: Flask, secret: str, one_time_token: str) -> None:
    """Make `app` reject requests that lack `secret` or name another host, and add headers."""
    unused_tokens = [one_time_token] if one_time_token else []

    @app.before_request
    def authorize_request() -> Any:
        # The Host header exposes DNS rebinding.
        host_name = request.headers.get("Host", "").partition(":")[0]
        if host_name in (HOST, "localhost"):
            path_prefix = request.path.split("/")[1].encode()
            if secrets.compare_digest(path_prefix, secret.encode()):
                return None
            if unused_tokens and secrets.compare_digest(path_prefix, one_time_token.encode()):
                unused_tokens.clear()
                return redirect(f"/{secret}/")
        message = "Open the whole address that `bmmm serve` printed. It is new at each start."
        return Response(message, HTTPStatus.FORBIDDEN, mimetype="text/plain")

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(SECURITY_HEADERS)
        return response


def stop_server() -> None:
    """Make `run_server` return. Any thread may call this."""
    _thread.interrupt_main(signal.SIGTERM)  # A background process may ignore SIGINT.


def _send_static_file(name: str) -> Response:
    mime_type = MIME_TYPES.get(PurePath(name).suffix)
    return send_from_directory("static", name, mimetype=mime_type)


def _create_start_routes(launcher: Launcher) -> Blueprint:
    """Return the routes of the start page."""
    routes = Blueprint("start", __name__)

    @routes.get("/")
    def get_page() -> Response:
        return _send_static_file("workbench.html" if launcher.workbench else "start.html")

    routes.add_url_rule("/static/<name>", view_func=_send_static_file)
    routes.add_url_rule("/status", view_func=launcher.get_status)

    @routes.post("/<any(open_page, close_page):name>")
    def track_page(name: str) -> JsonObject:
        return _call_with_request(getattr(launcher.pages, name)) or {}

    @routes.post("/upload")
    def upload_chunk() -> JsonObject:
        query = request.args
        offset = query.get("offset", 0, type=int)
        with launcher.lock:
            launcher.uploads.write_chunk(query["role"], query["name"], offset, request.get_data())
        return {}

    @routes.post("/<any(clear_uploads, preview, open_uploads, open_recent, close_workbench):name>")
    def perform_action(name: str) -> JsonObject:
        with launcher.lock:
            functions: dict[str, Callable[..., Any]] = {
                "clear_uploads": launcher.uploads.clear_files,
                "preview": launcher.uploads.preview_files,
                "open_uploads": launcher.open_uploads,
                "open_recent": launcher.open_recent,
                "close_workbench": launcher.close,
            }
            return _call_with_request(functions[name]) or {}

    @routes.post("/quit")
    def quit_server() -> JsonObject:
        with launcher.lock:
            launcher.close()
        threading.Timer(QUIT_DELAY_SECONDS, stop_server).start()
        return {}

    return routes


def _create_workbench_routes(launcher: Launcher) -> Blueprint:
    """Return the routes of the workbench page."""
    routes = Blueprint("workbench", __name__)

    def get_workbench() -> Workbench:
        """Return the open session, unless the page shows another text, whose ids differ."""
        workbench = launcher.workbench
        if workbench is None or request.headers.get("Session-Id", "") not in ("", workbench.id):
            raise InputError("This text has been closed in another tab. Reload the page.")
        return workbench

    @routes.get("/text")
    def get_text() -> JsonObject:
        return get_workbench().text_payload

    @routes.get("/tags")
    def get_tags() -> JsonObject:
        return get_workbench().view.tags_payload

    @routes.get("/state")
    def get_state() -> JsonObject:
        return get_workbench().get_state(request.args.get("knownRevision", type=int))

    @routes.get("/tokens/<int:token_index>")
    def get_token(token_index: int) -> JsonObject:
        return get_workbench().describe_token(token_index)

    @routes.get("/sentence")
    def find_sentence() -> JsonObject:
        references = get_workbench().references
        return {"sentenceIndex": references.find_sentence(request.args["reference"])}

    @routes.get("/answers")
    def list_answers() -> list[JsonObject]:
        return get_workbench().list_answers()

    @routes.post(f"/<any{ACTION_NAMES}:name>")
    def perform_action(name: str) -> JsonObject:
        workbench = get_workbench()
        return {"action": _call_with_request(getattr(workbench, name)), **workbench.get_state()}

    @routes.get("/downloads")
    def list_downloads() -> list[JsonObject]:
        downloads = get_workbench().downloads.values()
        return [
            {"name": name, "label": label, "group": group} for name, label, group, *_ in downloads
        ]

    @routes.get("/download/<name>")
    def download_file(name: str) -> Response:
        workbench = get_workbench()
        if name not in workbench.downloads:
            abort(HTTPStatus.NOT_FOUND)
        content = io.BytesIO(workbench.export_file(name))
        return send_file(content, "application/octet-stream", True, download_name=name)

    return routes


def create_app(launcher: Launcher, secret: str, one_time_token: str = "") -> Flask:
    """Create the WSGI application.

    Args:
        launcher: The state to serve.
        secret: The first path segment of every URL.
        one_time_token: A path that redirects to the secret one, once. "" disables it.
    """
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _add_access_control(app, secret, one_time_token)

    @app.errorhandler(Exception)
    def handle_error(error: Exception) -> Any:
        if isinstance(error, HTTPException):
            return error
        if isinstance(error, EXPECTED_ERRORS):
            return {"error": describe_error(error)}, HTTPStatus.CONFLICT
        app.logger.exception("%s failed", request.endpoint)
        return {"error": describe_error(error)}, HTTPStatus.INTERNAL_SERVER_ERROR

    for routes in (_create_start_routes(launcher), _create_workbench_routes(launcher)):
        app.register_blueprint(routes, url_prefix=f"/{secret}")
    return app


def open_listener(port: int) -> socket.socket:
    """Return a socket that listens on `port` of the loopback interface. 0 selects a free port."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"port {port} is in use or not permitted: choose another, or omit --port"
        ) from error


def run_server(
    launcher: Launcher,
    listener: socket.socket,
    announce_url: Callable[[str], None],
    open_browser: bool = True,
) -> None:
    """Serve requests until a termination signal, or until the page quits.

    Args:
        launcher: The state to serve.
        listener: The result of `open_listener`.
        announce_url: Called with the secret URL before the first request is served.
        open_browser: Whether to open the page in the default browser.
    """
    secret = secrets.token_urlsafe(SECRET_BYTES)
    # Other users can read the browser's command line, so it must not contain the secret.
    one_time_token = secrets.token_urlsafe(SECRET_BYTES) if open_browser else ""
    origin = f"http://{HOST}:{listener.getsockname()[1]}"
    app = create_app(launcher, secret, one_time_token)
    server = create_server(
        app,
        sockets=[listener],
        threads=N_SERVER_THREADS,
        max_request_body_size=MAX_REQUEST_BYTES,
        # Waitress would spool a large body to a temporary file, which fails if the disk is full.
        inbuf_overflow=sys.maxsize,
        outbuf_overflow=sys.maxsize,
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)
    with handle_termination_signals():
        announce_url(f"{origin}/{secret}/")
        if open_browser:
            browser_url = f"{origin}/{one_time_token}"
            threading.Thread(target=webbrowser.open, args=[browser_url], daemon=True).start()
        server.run()
