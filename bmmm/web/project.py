"""The files of a workbench session: reading them as `fit` does, and keeping their model current."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bmmm._util.errors import InputError
from bmmm.features.alignment import Alignment
from bmmm.features.selection import FeatureDefaults, FeatureRequest
from bmmm.features.translation import read_translation
from bmmm.io.corpus_reader import require_corpus
from bmmm.io.output_files import check_output_path
from bmmm.models.base import Model
from bmmm.models.serialization import is_model_file, load, save_model
from bmmm.text.corpus import Corpus
from bmmm.text.read_options import READ_OPTION_NAMES
from bmmm.universal.annotation.answers import AnswerRecord
from bmmm.universal.model import UniversalModel
from bmmm.universal.storage import is_same_language
from bmmm.web.payloads import match_translations
lazy from bmmm.induce.fit import fit

MAX_CORPUS_TOKENS = 5_000_000
# The key of `Model.notes` that records which inputs the workbench fitted the model on.
INPUTS_NOTE = "workbench_inputs"
ORIGIN_PREFIX = "workbench"
_TRANSLATION_OPTION_NAMES = ("translation_column", "translation_tier")


@dataclass(frozen=True)
class Project:
    """What to serve. Every field is a JSON value.

    Attributes:
        model_path: The model file.
        text_paths: The text's files or directories.
        is_fitted_on_open: Whether to fit the model if it is missing or its inputs have changed.
        translation_path: A translation, or None.
        dictionary_path: A word list to teach or a model to merge with, or None.
        options: The keywords of `read_corpus`, `translation_column` and `translation_tier`.
    """

    model_path: str
    text_paths: Sequence[str]
    is_fitted_on_open: bool
    translation_path: str | None = None
    dictionary_path: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def encoding(self) -> str:
        """The encoding of the files."""
        return self.options.get("encoding", "utf-8")

    @property
    def read_keywords(self) -> dict[str, Any]:
        """The `options` for reading the text."""
        return {name: value for name, value in self.options.items() if name in READ_OPTION_NAMES}


class ProjectInputs(NamedTuple):
    """A project as it was read.

    Attributes:
        project: The project, with any translation that its model remembers.
        model: The saved model, or None if there is none yet.
        corpus: The text.
        translations: The translations that are not in `corpus.translations`.
        free_translations: For each sentence, its translations, one per line. It may be None.
        can_reread: Whether the text is in regular files that `tag_files` accepts.
    """

    project: Project
    model: Model | None
    corpus: Corpus
    translations: list[Corpus]
    free_translations: list[str] | None
    can_reread: bool


def find_model_path(text_paths: Sequence[str]) -> str:
    """Return TEXT.bmmm for the first of `text_paths` that has such a file, or else the first."""
    if not all(os.path.isfile(path) or os.path.isdir(path) for path in text_paths):
        for path in text_paths:
            if path != "-":
                os.stat(path)  # Raise the usual error for a missing file.
        raise InputError("a pipe has no directory to keep a model in: serve MODEL CORPUS instead")
    candidates = [f"{os.path.abspath(path)}.bmmm" for path in text_paths]
    return next(filter(os.path.exists, candidates), candidates[0])


def _restore_translation(project: Project, model: Model) -> Project:
    """Return `project` with the translation of the last fit, unless it has another."""
    note = model.notes.get(INPUTS_NOTE, {})
    if project.translation_path or project.options.keys() & _TRANSLATION_OPTION_NAMES:
        return project
    path = note.get("translation") and Path(project.model_path).parent / note["translation"]
    if path and not path.exists():
        return project
    options = {**note.get("translation_options", {}), **project.options}
    return replace(project, translation_path=str(path) if path else None, options=options)


def read_project(project: Project) -> ProjectInputs:
    """Load the model of `project`, and read its text and its translation as `fit` does."""
    model = None
    if not project.is_fitted_on_open or os.path.exists(project.model_path):
        model = load(project.model_path)
        if project.is_fitted_on_open:
            project = _restore_translation(project, model)
    paths: Any = [Path(path) for path in project.text_paths]
    options = {**project.options, "translation": project.translation_path}
    request = FeatureRequest.pop_options(options, paths, model.reading if model else None)
    text, alignments = request.load_inputs(paths, FeatureDefaults((), allow_empty=True), True)
    corpus = require_corpus(text)
    if corpus.n_tokens > MAX_CORPUS_TOKENS:
        raise InputError(
            f"the corpus has {corpus.n_tokens:,} tokens, and the workbench takes at most "
            f"{MAX_CORPUS_TOKENS:,}: serve a subset, and tag the full corpus with `bmmm tag`"
        )
    translations = [
        read_translation(alignment.translation, alignment.read_options)
        for alignment in alignments
        if isinstance(alignment, Alignment) and alignment.translation is not None
    ]
    # A translation that no option asked for is the right side of a `source ||| target` file.
    has_selection = bool(project.options.keys() & _TRANSLATION_OPTION_NAMES)
    is_bitext = len(translations) > bool(project.translation_path or has_selection)
    can_reread = not is_bitext and all(path.is_file() or path.is_dir() for path in paths)
    free_translations = match_translations(corpus, translations)
    return ProjectInputs(project, model, corpus, translations, free_translations, can_reread)


def _iter_content(corpus: Corpus) -> Iterator[bytes]:
    """Yield all that a fit reads from `corpus`."""
    yield json.dumps([corpus.words, corpus.glosses]).encode()
    yield corpus.ids.astype("<i8").tobytes()
    yield corpus.offsets.astype("<i8").tobytes()
    for layer in (corpus.confirmed_tags, *corpus.translations.values()):
        if layer is not None:
            yield from _iter_content(layer)


def _hash_corpora(*corpora: Corpus) -> str:
    digest = hashlib.sha256()
    for corpus in corpora:
        for block in _iter_content(corpus):
            digest.update(block)
    return digest.hexdigest()


def _teach_dictionary(model: UniversalModel, path: str, encoding: str) -> UniversalModel:
    """Teach the word list at `path`, except where the user has answered in the workbench."""
    log = model.log
    taught_model = model.teach(path, encoding=encoding)
    if is_model_file(path):
        return taught_model  # A colleague's different answers stay, as conflicts.
    for word, tags in log.answers.words.items():
        origin = log.get_history(word)[-1].origin
        if origin.startswith(ORIGIN_PREFIX) and taught_model.log.get_tags(word) != tags:
            log = log.merge(taught_model.log).record_answers([AnswerRecord(word, tags)], origin)
    return taught_model.apply_log(log)


def prepare_model(inputs: ProjectInputs, report_step: Callable[[str], None]) -> Model:
    """Return the project's model, after fitting and saving it if that is needed.

    Args:
        inputs: The result of `read_project`.
        report_step: Called with a label for each slow step after the fit, which has progress bars.
    """
    project, model, corpus, translations, *_ = inputs
    if model and not (project.is_fitted_on_open and isinstance(model, UniversalModel)):
        return model
    note = dict(model.notes.get(INPUTS_NOTE, {})) if model else {}
    text_hash = _hash_corpora(corpus, *translations)
    if model is None or note.get("text_hash") != text_hash:
        check_output_path(project.model_path, corpus.sources)
        is_continued = model is not None and is_same_language(model.words, corpus.words)
        model = fit(
            corpus,
            method="universal",
            translation=translations or None,
            init=model if is_continued else None,  # The save keeps any other under a backup name.
            use_tags=corpus.confirmed_tags is not None,
        )
        note = (note if is_continued else {}) | {"text_hash": text_hash}
    assert isinstance(model, UniversalModel)
    if project.dictionary_path:
        dictionary_hash = hashlib.sha256(Path(project.dictionary_path).read_bytes()).hexdigest()
        if note.get("dictionary_hash") != dictionary_hash:
            report_step("Learning the dictionary")
            model = _teach_dictionary(model, project.dictionary_path, project.encoding)
            note["dictionary_hash"] = dictionary_hash
    if model is inputs.model and note == model.notes.get(INPUTS_NOTE):
        return model
    note["translation"] = project.translation_path and _make_relative(
        project.translation_path, Path(project.model_path).parent
    )
    note["translation_options"] = {
        name: value for name, value in project.options.items() if name in _TRANSLATION_OPTION_NAMES
    }
    model.notes[INPUTS_NOTE] = note
    report_step("Saving the model")
    return save_model(model, project.model_path)


def _make_relative(path: str, directory: Path) -> str:
    """Return `path` relative to `directory`, or absolute if it is on another drive."""
    try:
        return os.path.relpath(path, directory)
    except ValueError:
        return os.path.abspath(path)
