"""The files that the start page uploads: their preview, and the project that they become."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from bmmm._util.errors import InputError
from bmmm._util.validation import check_choice, reject_parameter
from bmmm.io.archive import compute_content_id
from bmmm.io.corpus_reader import read_corpus
from bmmm.io.formats import FORMATS
from bmmm.io.formats.base import SelectionError
from bmmm.io.input_files import get_suffix
from bmmm.io.output_files import MODEL_SUFFIX, open_atomic_output
from bmmm.models.serialization import read_model_state
from bmmm.text.corpus import Corpus
from bmmm.universal.storage import is_same_language
from bmmm.web.downloads import strip_compression_suffix
from bmmm.web.messages import CHOICE_LABELS, collect_notices, replace_option_names
from bmmm.web.payloads import JsonObject
from bmmm.web.preview import encode_preview
from bmmm.web.project import Project, find_model_path, read_project

MAX_UPLOAD_BYTES = 200 << 20
ROLES = ("text", "translation", "dictionary")
ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1256", "mac-roman")
# No file has a tier or a column of this name, so selecting it makes a reader list those it has.
_ABSENT_NAME = "\0"
# The reason that a file with one of these suffixes is not a text.
_WRONG_ROLE_REASONS = frozendict(
    {
        MODEL_SUFFIX: "a model: choose its text first, and then add it as the dictionary",
        ".lift": "a dictionary: choose a text first, and then add it as the dictionary",
    }
)


class UploadArea:
    """A temporary directory for the chosen files. Those that are opened go to `work_directory`."""

    def __init__(self, work_directory: Path) -> None:
        self.work_directory = work_directory
        self._directory: tempfile.TemporaryDirectory[str] | None = None
        self._paths: dict[str, list[Path]] = {role: [] for role in ROLES}
        self._listed_values: dict[tuple[str, ...], list[str]] = {}
        # The directory of earlier work on the text that was last previewed.
        self._earlier_directory: Path | None = None

    def close(self) -> None:
        """Delete the temporary directory."""
        if self._directory:
            self._directory.cleanup()

    def clear_files(self, role: str) -> None:
        """Delete the files that have `role`, one of `ROLES`."""
        check_choice("role", role, ROLES)
        for path in self._paths[role]:
            path.unlink(missing_ok=True)
        self._paths[role] = []
        self._listed_values.clear()
        self._earlier_directory = None

    def write_chunk(self, role: str, name: str, offset: int, content: bytes) -> None:
        """Write `content` at `offset`, the current end, of the file `name` that has `role`."""
        check_choice("role", role, ROLES)
        if name in ("", ".", "..") or set(name) & set("/\\:\0"):
            reject_parameter("name", name, "a file name without '/', '\\' or ':'")
        self._directory = self._directory or tempfile.TemporaryDirectory(prefix="bmmm-")
        path = Path(self._directory.name, role, name)
        if not offset and path in self._paths[role]:
            raise InputError(f"a file named {name} has been chosen already")
        try:
            path.parent.mkdir(exist_ok=True)
            if offset + len(content) > MAX_UPLOAD_BYTES:
                raise InputError(f"{name} is larger than {MAX_UPLOAD_BYTES >> 20} MB")
            if not offset:
                self._paths[role].append(path)
            elif path not in self._paths[role] or path.stat().st_size != offset:
                raise InputError(f"{name} was not copied completely: choose it again")
            with open(path, "ab") as file:
                file.write(content)
        except InputError, OSError:
            self.clear_files(role)
            raise

    def _build_project(
        self, paths: Mapping[str, list[Path]], choices: Mapping[str, str]
    ) -> Project:
        """Return the project that has these `paths` for each role."""
        for name in choices:
            check_choice("option", name, CHOICE_LABELS)
        options: dict[str, Any] = {name: value for name, value in choices.items() if value}
        text_paths = list(map(str, paths["text"]))
        translation_path = next(iter(paths["translation"]), None)
        if len(paths["translation"]) > 1:  # Such as the books of a Bible.
            translation_path = paths["translation"][0].parent
        return Project(
            find_model_path(text_paths),
            text_paths,
            is_fitted_on_open=True,
            translation_path=str(translation_path) if translation_path else None,
            dictionary_path=next(map(str, paths["dictionary"]), None),
            options={"tokenize": "text", **options},
        )

    def _list_values(self, option: str, choices: Mapping[str, str]) -> list[str]:
        """Return the tiers or columns that the first text has for the reading `option`."""
        fixed = {name: choices[name] for name in ("encoding", "tier") if choices.get(name)}
        key = (option, *fixed.values())
        if key not in self._listed_values:
            keywords: dict[str, Any] = fixed | {option: _ABSENT_NAME}
            self._listed_values[key] = []
            with suppress(InputError):
                try:
                    read_corpus(self._paths["text"][0], **keywords)
                except SelectionError as error:
                    self._listed_values[key] = list(error.choices)
        return self._listed_values[key]

    def _find_earlier_directory(self, corpus: Corpus) -> Path | None:
        """Return the directory of the latest model for a text of this name and this language."""
        model_paths = [
            model_path
            for directory in self.work_directory.glob("*/")
            for path in self._paths["text"]
            if (model_path := directory / f"{path.name}{MODEL_SUFFIX}").exists()
        ]
        for model_path in sorted(model_paths, key=os.path.getmtime, reverse=True):
            with suppress(InputError):  # Opening a damaged model reports the damage.
                words = read_model_state(model_path)["vocabulary"]["words"]
                if not is_same_language(words, corpus.words):
                    continue
            return model_path.parent
        return None

    def _format_message(self, message: str) -> str:
        """Return `message` with the names that the user sees, for files and for options."""
        assert self._directory
        directory = re.escape(os.path.join(self._directory.name, ""))
        pattern = f"{directory}(({'|'.join(ROLES)}){re.escape(os.sep)})?"
        return replace_option_names(re.sub(pattern, "", message))

    def preview_files(self, choices: Mapping[str, str]) -> JsonObject:
        """Read the files with the options `choices`, and describe the result or the error."""
        files = {role: [path.name for path in paths] for role, paths in self._paths.items()}
        result: JsonObject = {"files": files, "choices": [], "error": "", "preview": None}
        if not self._paths["text"]:
            return result
        with collect_notices([]):
            values = {
                option: self._list_values(option, choices)
                for option in ("tier", "text_column", "tag_tier", "gloss_tier")
            }
        notices: list[str] = []
        offers_letters = False
        try:
            for path in self._paths["text"]:
                if reason := _WRONG_ROLE_REASONS.get(get_suffix(path)):
                    raise InputError(f"{path.name} is {reason}")
            with collect_notices(notices):
                inputs = read_project(self._build_project(self._paths, choices))
                preview = encode_preview(inputs)
        except InputError as error:
            result["error"] = self._format_message(str(error))
        else:
            self._earlier_directory = self._find_earlier_directory(inputs.corpus)
            result["preview"] = preview | {
                "notices": list(map(self._format_message, notices)),
                "hasEarlierWork": self._earlier_directory is not None,
            }
            values["translation_tier"] = list(inputs.corpus.translations)
            offers_letters = bool(inputs.corpus.read_options.tokenize)
        messages = " ".join([result["error"], *map(self._format_message, notices)])
        for name, names in (("encoding", ENCODINGS), ("format", FORMATS)):
            if f"“{CHOICE_LABELS[name]}”" in messages or choices.get(name):
                values[name] = list(names)
        for name, label in CHOICE_LABELS.items():
            selected = choices.get(name, "")
            choice: JsonObject = {"name": name, "label": label, "selected": selected}
            if name == "letters":
                if offers_letters or selected:
                    result["choices"].append(choice)
            elif len(values.get(name, ())) > 1 or selected:
                choice["values"] = list(dict.fromkeys(["", *values.get(name, ()), selected]))
                result["choices"].append(choice)
        return result

    def _choose_new_directory(self) -> Path:
        stem = Path(strip_compression_suffix(self._paths["text"][0])).stem
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        candidates = (self.work_directory / name for name in names)
        return next(path for path in candidates if not any(path.glob(f"*{MODEL_SUFFIX}")))

    def create_project(self, choices: Mapping[str, str], is_continued: bool) -> Project:
        """Copy the files into the work directory, and return their project.

        Args:
            choices: The reading options.
            is_continued: Whether to use the earlier work that the last preview found.
        """
        if not self._paths["text"]:
            raise InputError("choose a text first")
        directory = (is_continued and self._earlier_directory) or self._choose_new_directory()
        # A translation is read by its directory, which must not hold an earlier one's other files.
        translation_id = compute_content_id([path.name for path in self._paths["translation"]])
        role_directories = {
            "text": directory,
            "translation": directory / f"translation-{translation_id:.6}",
            "dictionary": directory / "dictionary",
        }
        copies: dict[str, list[Path]] = {role: [] for role in ROLES}
        for role, role_directory in role_directories.items():
            for path in self._paths[role]:
                role_directory.mkdir(parents=True, exist_ok=True)
                copies[role].append(role_directory / path.name)
                with open(path, "rb") as source, open_atomic_output(copies[role][-1]) as copy:
                    shutil.copyfileobj(source, copy)
        return self._build_project(copies, choices)
