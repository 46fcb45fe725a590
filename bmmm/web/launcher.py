"""Opening a project in the background, for the start page, and the list of recent projects."""

import json
import logging
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import platformdirs

from bmmm._util.errors import InputError, warn_user
from bmmm._util.progress import observe_progress
from bmmm.io.output_files import open_atomic_output
from bmmm.io.output_records import get_cache_directory
from bmmm.web.messages import EXPECTED_ERRORS, collect_notices, describe_error, replace_option_names
from bmmm.web.open_pages import OpenPages
from bmmm.web.payloads import JsonObject, format_file_names
from bmmm.web.progress import OpeningProgress
from bmmm.web.project import Project, ProjectInputs, prepare_model, read_project
from bmmm.web.session import Workbench
from bmmm.web.uploads import MAX_UPLOAD_BYTES, UploadArea

MAX_RECENT_PROJECTS = 10

logger = logging.getLogger(__name__)


def _get_work_directory() -> Path:
    return Path(os.environ.get("BMMM_WORK_DIR") or platformdirs.user_documents_path() / "bmmm")


def _get_recent_projects_path() -> Path:
    return get_cache_directory() / "recent-projects.json"


def read_recent_projects() -> list[Project]:
    """Return the recently opened projects whose files still exist, the latest first."""
    with suppress(OSError, ValueError, TypeError):
        records = json.loads(_get_recent_projects_path().read_bytes())
        projects = [Project(**record) for record in records]
        return [
            project
            for project in projects
            if all(map(os.path.exists, [project.model_path, *project.text_paths]))
        ]
    return []


def _add_recent_project(project: Project) -> None:
    """Put `project` first in the list of recent projects, if that can be written."""
    project = replace(
        project,
        model_path=os.path.abspath(project.model_path),
        text_paths=[os.path.abspath(path) for path in project.text_paths],
        translation_path=project.translation_path and os.path.abspath(project.translation_path),
        dictionary_path=None,  # The model has learnt it.
    )
    others = [other for other in read_recent_projects() if other.model_path != project.model_path]
    records = [asdict(recent) for recent in [project, *others][:MAX_RECENT_PROJECTS]]
    path = _get_recent_projects_path()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomic_output(path) as file:
            file.write(json.dumps(records).encode())


class Launcher:
    """The server's state: a `Workbench`, or the progress toward one.

    Attributes:
        workbench: The open session, or None.
        uploads: The files that the start page has chosen.
        pages: The browser's pages.
        lock: Serializes the start page's requests.
    """

    def __init__(self) -> None:
        self.workbench: Workbench | None = None
        self.uploads = UploadArea(_get_work_directory())
        self.pages = OpenPages()
        self.lock = threading.Lock()
        self._progress: OpeningProgress | None = None
        self._error_message = ""

    def get_status(self) -> JsonObject:
        """Return the progress of opening a project, and the rest of the start page's state."""
        progress = self._progress  # Before the result, because the thread sets that first.
        return {
            "progress": progress and progress.to_json(),
            "isOpen": self.workbench is not None,
            "errorMessage": self._error_message,
            "maxUploadBytes": MAX_UPLOAD_BYTES,
            "workDirectory": str(self.uploads.work_directory),
            "recentProjects": [
                {"title": format_file_names(project.text_paths), "modelPath": project.model_path}
                for project in read_recent_projects()
            ],
        }

    def report_failure(self, paths: Sequence[str], error: Exception) -> None:
        """Show in the start page that `error` kept the files at `paths` from being opened."""
        title = format_file_names(paths)
        self._error_message = f"{title} could not be opened: {describe_error(error)}"

    def _check_is_idle(self) -> None:
        if self._progress or self.workbench:
            raise InputError("a text is open already: reload this page")

    def open_project(self, project: Project, is_previewed: bool = False) -> None:
        """Read `project` and open it. If it may need a fit, the rest happens in a thread.

        If it `is_previewed`, the user has seen the notices from reading it.
        """
        self._check_is_idle()
        self._error_message = ""
        progress = OpeningProgress()
        progress.report_step("Reading the text")
        notices: list[str] = []
        with collect_notices([] if is_previewed else notices):
            inputs = read_project(project)
        arguments = (inputs, notices, progress)
        if project.is_fitted_on_open:
            self._progress = progress
            threading.Thread(target=self._start_in_thread, args=arguments, daemon=True).start()
        else:
            self._start_workbench(*arguments)

    def _start_workbench(
        self, inputs: ProjectInputs, notices: list[str], progress: OpeningProgress
    ) -> None:
        with collect_notices(notices), observe_progress(progress.report_bar):
            model = prepare_model(inputs, progress.report_step)
        for notice in notices:
            warn_user(notice)
        if inputs.project.is_fitted_on_open and model is inputs.model:
            notices = []  # The page showed them when the model was fitted.
        progress.report_step("Choosing the first questions")
        directory = os.path.join(os.path.dirname(os.path.abspath(inputs.project.model_path)), "")
        notices = [replace_option_names(notice.replace(directory, "")) for notice in notices]
        workbench = Workbench(inputs, model, notices)
        workbench.start_learner()
        _add_recent_project(inputs.project)
        self.workbench = workbench

    def _start_in_thread(
        self, inputs: ProjectInputs, notices: list[str], progress: OpeningProgress
    ) -> None:
        try:
            self._start_workbench(inputs, notices, progress)
        except Exception as error:  # The page must show any failure.
            if isinstance(error, EXPECTED_ERRORS):
                logger.error("bmmm: error: %s", describe_error(error))
            else:
                logger.exception("the fit failed")
            self.report_failure(inputs.project.text_paths, error)
        finally:
            self._progress = None

    def open_uploads(self, choices: Mapping[str, str], is_continued: bool) -> None:
        """Open the uploaded files. `UploadArea.create_project` documents the parameters."""
        self._check_is_idle()
        self.open_project(self.uploads.create_project(choices, is_continued), is_previewed=True)

    def open_recent(self, model_path: str) -> None:
        """Open the recent project whose model is `model_path`."""
        for project in read_recent_projects():
            if project.model_path == model_path:
                return self.open_project(project)
        raise InputError(f"{model_path} or its text has been moved or deleted")

    def close(self) -> None:
        """Save and close the open session, if there is one, and forget the uploaded files."""
        if self.workbench:
            self.workbench.close()
            self.workbench = None
        self.uploads.close()
        self.uploads = UploadArea(self.uploads.work_directory)
