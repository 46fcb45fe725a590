"""An annotation session: the state that the workbench page shows, and the user's actions."""

import os
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bmmm._util.errors import InputError, warn_user
from bmmm._util.validation import check_integer, reject_parameter
from bmmm.models.base import Model
from bmmm.text.counts import normalize_nfc
from bmmm.universal.annotation.answers import (
    AllowedTags,
    AnnotationTarget,
    AnswerRecord,
    sort_distinct,
)
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.model import UniversalModel
from bmmm.web.downloads import encode_download, list_downloads
from bmmm.web.history import ActionHistory, UserAction
from bmmm.web.learner import Learner
from bmmm.web.payloads import JsonObject, encode_interlinear_text, format_title
from bmmm.web.project import ORIGIN_PREFIX, ProjectInputs
from bmmm.web.references import ReferenceIndex
from bmmm.web.review import build_review_rows
from bmmm.web.targets import TargetLocator, find_canonical_ids
from bmmm.web.view import CorpusView

MAX_TAG_NAME_LENGTH = 40
MAX_TAG_DESCRIPTION_LENGTH = 200


def _get_read_only_reason(model: Model, model_path: Path) -> str:
    """Return the reason that `model` cannot accept answers, or "" if it can."""
    if not isinstance(model, UniversalModel):
        return (
            f"A {model.method} model cannot be taught. To get one that can, run: "
            "bmmm fit CORPUS --method universal -o MODEL"
        )
    if not all(os.access(path, os.W_OK) for path in (model_path, model_path.parent)):
        return (
            f"Answers could not be saved, because {model_path.name} or its directory is "
            "read-only. To teach it, copy it to a writable directory and serve the copy."
        )
    return ""


def _normalize_tag_fields(name: str, description: str) -> tuple[str, str]:
    """Validate the `name` and the `description` of a tag, and normalize their white space."""
    name = normalize_nfc(" ".join(name.split()))
    description = " ".join(description.split())
    if not 0 < len(name) <= MAX_TAG_NAME_LENGTH:
        reject_parameter("name", name, f"1 to {MAX_TAG_NAME_LENGTH} characters long")
    if not name.isprintable() or name.isdecimal() or set(name) & set(",|"):
        reject_parameter("name", name, "printable, not a number, and without ',' or '|'")
    if len(description) > MAX_TAG_DESCRIPTION_LENGTH:
        requirement = f"at most {MAX_TAG_DESCRIPTION_LENGTH} characters long"
        reject_parameter("description", description, requirement)
    return name, description


class Workbench:
    """The server's state for one model and one corpus. Its methods are thread-safe.

    Each action is in the journal when its method returns its JSON, and a `Learner` then retrains
    the model. In the actions, `tab_id` identifies the browser tab, and `word_id` and `token_index`
    refer to the corpus. `seen_tags` is the target's answer as the page showed it: the new answer
    replaces only that one, and conflicts with any other.

    Args:
        inputs: The text and its files.
        model: The model in the project's model file.
        notices: Warnings to show in the page.

    Attributes:
        id: A random id, with which a page shows that it has this session's text.
        read_only_reason: The reason that actions are rejected, or "" if they are accepted.
        corpus: The corpus that the page shows.
        references: The index of its sentence ids.
        text_payload: The corpus, encoded for the page.
        downloads: The files that can be exported, by name.
        view: The latest model's predictions for the corpus.
    """

    def __init__(self, inputs: ProjectInputs, model: Model, notices: Sequence[str] = ()) -> None:
        corpus = inputs.corpus
        self.id = secrets.token_hex(8)
        self._project = inputs.project
        self._model_path = Path(inputs.project.model_path).resolve()
        self.read_only_reason = _get_read_only_reason(model, self._model_path)
        self.corpus = corpus
        self.references = ReferenceIndex(corpus)
        self._locator = TargetLocator(corpus, find_canonical_ids(model, corpus))
        self.text_payload = encode_interlinear_text(
            corpus, np.arange(len(corpus)), inputs.free_translations
        ) | {
            "title": format_title(corpus),
            "canonicalIds": self._locator.canonical_ids.tolist(),
            "books": self.references.list_books(),
        }
        self.downloads = {item.name: item for item in list_downloads(corpus, inputs.can_reread)}
        self.view = CorpusView.from_model(model, corpus, self._locator.canonical_ids)
        self._initial_accuracy = self.view.estimated_accuracy
        self._notices = notices
        self._learner = Learner(self._model_path, model, self._update_view)
        self._lock = self._learner.condition
        self._history = ActionHistory(self._locator)
        self._tab_numbers: dict[str, int] = {}
        self._view_version = 0
        self._tag_changes: JsonObject | None = None
        # The words of recent actions, which `_tag_changes` does not list as side effects.
        self._edited_word_ids: set[int] = set()

    def start_learner(self) -> None:
        """Select the first questions, and start to learn from actions."""
        if self.read_only_reason:
            warn_user(self.read_only_reason)
            return
        self._history.restore_answers(self._learner.log)
        self.view.update_questions(self._history.skipped_targets)
        self._learner.start_thread()

    def close(self) -> None:
        """Save every answer in the model file."""
        self._learner.stop_thread()
        if self._learner.error_message:
            warn_user(self._learner.error_message)

    # Queries

    def get_state(self, known_revision: int | None = None) -> JsonObject:
        """Return all but the text and its tags, or {} if `known_revision` is still the latest."""
        learner = self._learner
        with self._lock:
            if known_revision == learner.revision:
                return {}
            skipped = self._history.skipped_targets
            # The counts are the trained model's, for which they are cached.
            model = self.view.model
            trained_log = model.log if isinstance(model, UniversalModel) else learner.log
            tag_set = learner.log.tag_set
            return {
                "sessionId": self.id,
                "revision": learner.revision,
                "viewVersion": self._view_version,
                "logVersion": learner.log_version,
                "modelName": self._model_path.name,
                "modelPath": str(self._model_path),
                "readOnlyReason": self.read_only_reason,
                "errorMessage": learner.error_message,
                "notices": self._notices,
                "isLearning": learner.is_learning,
                "accuracy": self.view.estimated_accuracy,
                "initialAccuracy": self._initial_accuracy,
                "tagChanges": self._tag_changes,
                "nAnsweredWords": len(trained_log.answers),
                "nLabeledTokens": trained_log.answers.n_tokens,
                "nConflicts": len(trained_log.conflicts),
                "nSkippedQuestions": len(skipped.word_ids) + len(skipped.token_indices),
                "tagDescriptions": [
                    (name, tag_set.descriptions.get(name, "")) for name in tag_set.names
                ],
                "recentActions": self._history.list_recent_actions(),
                "questions": [
                    question
                    for question in self.view.questions
                    if not skipped.has_question(question)
                    and list(self._get_answer_tags(question)) == question["answerTags"]
                ],
            }

    def describe_token(self, token_index: int) -> JsonObject:
        """Return `CorpusView.describe_token`, with the user's tags for the token and its word."""
        target = self._locator.get_token_target(self._learner.log, token_index)
        details = self.view.describe_token(token_index)
        with self._lock:
            return details | {
                "wordTags": self._get_word_tags(details["wordId"]),
                "tokenTags": self._learner.log.get_tags(target),
            }

    def list_answers(self) -> list[JsonObject]:
        """Return the rows of the Review view."""
        return build_review_rows(self._learner.log, self._locator)

    def wait_for_model(self) -> Model:
        """Return a model that is trained on every answer so far, even if it could not be saved."""
        with self._lock:
            self._learner.wait_for_updates()
            log = self._learner.log
        model = self.view.model
        return model.apply_log(log) if isinstance(model, UniversalModel) else model

    def export_file(self, name: str) -> bytes:
        """Return the content of the download `name`, from a model that has every answer so far."""
        model = self.wait_for_model()
        return encode_download(
            self.downloads[name], model, self.corpus, self._project.read_keywords
        )

    def _get_word_tags(self, word_id: int) -> AllowedTags:
        return self._locator.get_word_tags(self._learner.log, word_id)

    def _get_answer_tags(self, question: JsonObject) -> AllowedTags:
        """Return the user's current tags for the token or the word of an encoded `question`."""
        if question["tokenIndex"] is None:
            return self._get_word_tags(question["wordId"])
        log = self._learner.log
        return log.get_tags(self._locator.get_token_target(log, question["tokenIndex"]))

    # Actions

    def answer_word(
        self, tab_id: str, word_id: int, tags: Sequence[str], seen_tags: Sequence[str] | None = None
    ) -> JsonObject:
        """Assign `tags` to every form of a word, or withdraw its answer if `tags` is empty."""
        with self._lock:
            forms = self._locator.get_forms(word_id)
            answered_forms = list(filter(self._learner.log.get_tags, forms))
            if seen_tags is not None and sort_distinct(seen_tags) != self._get_word_tags(word_id):
                return self._record_answer(tab_id, (answered_forms or forms)[:1], tags, seen_tags)
            other_forms = [form for form in answered_forms if form != forms[0]]
            return self._record_answer(tab_id, forms[:1], tags, withdrawn_targets=other_forms)

    def label_tokens(
        self,
        tab_id: str,
        token_indices: Sequence[int],
        tags: Sequence[str],
        seen_tags: Sequence[str] | None = None,
    ) -> JsonObject:
        """Assign `tags` to each of `token_indices`, or withdraw their labels if `tags` is empty."""
        check_integer("len(token_indices)", len(token_indices), 1)
        targets = [
            self._locator.get_token_target(self._learner.log, index) for index in token_indices
        ]
        with self._lock:
            return self._record_answer(tab_id, targets, tags, seen_tags)

    def revise_answer(
        self, tab_id: str, entry_id: str, tags: Sequence[str], seen_tags: Sequence[str]
    ) -> JsonObject:
        """Assign `tags` to the target of the log entry `entry_id`, even one not in the corpus."""
        with self._lock:
            entries = self._learner.log.entries
            if entry_id not in entries:
                reject_parameter("entry_id", entry_id, "the id of an entry in the log")
            return self._record_answer(tab_id, [entries[entry_id].target], tags, seen_tags)

    def skip_word(self, tab_id: str, word_id: int) -> JsonObject:
        """Exclude a word from the questions for the rest of the session."""
        with self._lock:
            word, *_ = self._locator.get_forms(word_id)
            self._commit_log(self._learner.log)
            return self._history.add_skip(tab_id, word).to_json()

    def skip_token(self, tab_id: str, token_index: int) -> JsonObject:
        """Exclude the conflict on a token from the questions for the rest of the session."""
        with self._lock:
            target = self._locator.get_token_target(self._learner.log, token_index)
            self._commit_log(self._learner.log)
            return self._history.add_skip(tab_id, target).to_json()

    def restore_skipped_questions(self, tab_id: str) -> None:
        """Ask again whatever any tab has skipped."""
        with self._lock:
            self._history.remove_skips()
            self._commit_log(self._learner.log)

    def add_tag(self, tab_id: str, name: str, description: str) -> JsonObject:
        """Add the tag `name` to the tag set, with a one-line `description` that may be empty."""
        name, description = _normalize_tag_fields(name, description)
        with self._lock:
            log = self._learner.log
            if existing_name := log.tag_set.find_tag(name):
                raise InputError(f"there is already a tag {existing_name}")
            self._commit_log(log.add_tag(name, description))
            return self._history.add_new_tag(tab_id, name).to_json()

    def rename_tag(self, tab_id: str, old_name: str, name: str, description: str) -> None:
        """Give the tag `old_name` a new `name` and `description`, or merge it into that tag."""
        name, description = _normalize_tag_fields(name, description)
        with self._lock:
            log = self._learner.log
            existing_name = log.tag_set.find_tag(name)
            if existing_name not in (None, old_name, name):
                raise InputError(f"there is already a tag {existing_name}: type that to merge them")
            log = log.rename_tags({old_name: name})
            is_merge = existing_name not in (None, old_name)
            self._commit_log(log if is_merge else log.add_tag(name, description))
            if name != old_name:
                self._history.remove_actions_with_tag(old_name)

    def remove_tag(self, tab_id: str, name: str) -> None:
        """Remove the tag `name`. Its answers are inactive until it is added again."""
        with self._lock:
            self._commit_log(self._learner.log.remove_tag(name))
            self._history.remove_actions_with_tag(name)

    def undo_action(self, tab_id: str, action_id: int | None = None) -> JsonObject:
        """Revert the action `action_id`, by default the last from `tab_id`.

        Returns:
            The action's JSON, with the `question` that it may have answered or skipped.
        """
        with self._lock:
            action = self._history.find_action(tab_id, action_id)
            log = self._learner.log
            if any(log.get_tags(target) != tags for target, tags in action.new_tags.items()):
                self._history.remove_action(action)
                self._learner.revision += 1
                raise InputError("that answer has been changed since, so it was not reverted")
            if action.type == "tag":
                (name,) = action.tags
                if name in log.answers.tags:
                    raise InputError(f"the tag {name} is in use: change those answers first")
                log = log.remove_tag(name)
            records = [AnswerRecord(target, tags) for target, tags in action.old_tags.items()]
            self._commit_log(log.record_answers(records, self._format_origin(tab_id)))
            self._history.remove_action(action)
            if action.word_id is not None:
                self._edited_word_ids.add(action.word_id)
            question = self._rebuild_question(action)
            if question:
                question |= {"answerTags": self._get_answer_tags(question), "alternatives": ()}
            return action.to_json() | {"question": question, "isConflict": False}

    def _rebuild_question(self, action: UserAction) -> JsonObject | None:
        """Return the question on the target of `action`. Only a conflict on a token is asked."""
        if action.word_id is None:
            return None
        if not action.description["isToken"]:
            return self.view.build_question(action.word_id)
        token_index = action.description["tokenIndex"]
        was_asked = len(action.old_tags) <= 1 and all(
            len(tags) > 1 for tags in action.old_tags.values()
        )
        return (
            self.view.build_token_question(token_index)
            if was_asked and token_index is not None
            else None
        )

    def _format_origin(self, tab_id: str) -> str:
        tab_number = self._tab_numbers.setdefault(tab_id, len(self._tab_numbers) + 1)
        tab_name = f", tab {tab_number}" if tab_number > 1 else ""
        return f"{ORIGIN_PREFIX}, {time.strftime('%Y-%m-%d %H:%M:%S')}{tab_name}"

    def _record_answer(
        self,
        tab_id: str,
        targets: Sequence[AnnotationTarget],
        tags: Sequence[str],
        seen_tags: Sequence[str] | None = None,
        withdrawn_targets: Sequence[AnnotationTarget] = (),
    ) -> JsonObject:
        """Assign `tags` to `targets`, and withdraw `withdrawn_targets`, as one action."""
        log = self._learner.log
        for tag in tags:
            if tag not in log.tag_set.names:
                reject_parameter("tag", tag, "in the model's tag set")
        old_tags = {target: log.get_tags(target) for target in (*targets, *withdrawn_targets)}
        replaced_tags = None
        if seen_tags is not None and sort_distinct(seen_tags) != old_tags[targets[0]]:
            if not tags:
                raise InputError("that answer has been changed since, so it was not withdrawn")
            # The log would ignore tags that equal those that were shown.
            replaced_tags = () if set(seen_tags) == set(tags) else seen_tags
        records = [AnswerRecord(target, tags, exported_tags=replaced_tags) for target in targets]
        records += [AnswerRecord(target, ()) for target in withdrawn_targets]
        self._commit_log(log.record_answers(records, self._format_origin(tab_id)))
        action = self._history.add_answer(tab_id, tags, old_tags, self._learner.log)
        if action.word_id is not None:
            self._edited_word_ids.add(action.word_id)
        return action.to_json()

    def _commit_log(self, log: AnnotationLog) -> None:
        if self.read_only_reason or self._learner.is_closing:
            raise InputError(self.read_only_reason or "the workbench is stopping")
        self._learner.commit_log(log)

    def _update_view(self) -> None:
        """Retag the corpus if the model is new, and select questions. The learner calls this."""
        with self._lock:
            if self._learner.is_closing:
                return
            skipped = self._history.skipped_targets
            edited_ids = set(self._edited_word_ids)
            model = self._learner.model
        if model is self.view.model:
            self.view.update_questions(skipped)
        else:
            view = CorpusView.from_model(model, self.corpus, self._locator.canonical_ids)
            view.update_questions(skipped)
            tag_changes = view.summarize_changes(self.view, edited_ids)
            with self._lock:
                self.view = view
                self._tag_changes = tag_changes
                self._view_version += 1
        with self._lock:
            if isinstance(model, UniversalModel) and model.log is self._learner.log:
                self._edited_word_ids.clear()
