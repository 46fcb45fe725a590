"""The undo history of a workbench session."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby, islice
from operator import attrgetter
from typing import Literal

from bmmm._util.errors import InputError
from bmmm.universal.annotation.answers import AllowedTags, AnnotationTarget
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.web.payloads import JsonObject
from bmmm.web.project import ORIGIN_PREFIX
from bmmm.web.targets import TargetLocator
from bmmm.web.view import SkippedTargets

MAX_RECENT_ACTIONS = 30

type ActionType = Literal["word", "token", "skip", "tag"]
type TagsByTarget = Mapping[AnnotationTarget, AllowedTags]


@dataclass(frozen=True)
class UserAction:
    """An action that the user can undo.

    Attributes:
        id: A serial number, from 1.
        tab_id: The browser tab that sent the action, or None if an earlier session recorded it.
        type: Whether it answered a word, labeled tokens, skipped a question or added a tag.
        tags: The tags that it assigned or added.
        description: `TargetLocator.describe_target` for its first target.
        old_tags: The tags of its targets before it.
        new_tags: Their tags after it.
    """

    id: int
    tab_id: str | None
    type: ActionType
    tags: Sequence[str]
    description: JsonObject = field(default_factory=dict)
    old_tags: TagsByTarget = frozendict()
    new_tags: TagsByTarget = frozendict()

    @property
    def word_id(self) -> int | None:
        """The canonical id of its first word, if the corpus has that."""
        return self.description.get("wordId")

    def to_json(self) -> JsonObject:
        """Return the fields that the page shows."""
        new_tags = next(iter(self.new_tags.values()), ())
        return self.description | {
            "id": self.id,
            "tabId": self.tab_id,
            "type": self.type,
            "tags": self.tags,
            "nTokens": len(self.new_tags) if self.type == "token" else 0,
            "isConflict": bool(self.tags and new_tags) and set(new_tags) > set(self.tags),
        }


class ActionHistory:
    """The actions that can be undone, oldest first. `locator` describes their targets."""

    def __init__(self, locator: TargetLocator) -> None:
        self._locator = locator
        self._actions: list[UserAction] = []
        self._action_ids = count(1)

    @property
    def skipped_targets(self) -> SkippedTargets:
        """The words and the tokens that have been skipped."""
        skips = [action.description for action in self._actions if action.type == "skip"]
        return SkippedTargets(
            {skip["wordId"] for skip in skips if not skip["isToken"]},
            {skip["tokenIndex"] for skip in skips if skip["isToken"]},
        )

    def list_recent_actions(self) -> list[JsonObject]:
        """Return the JSON of up to `MAX_RECENT_ACTIONS` actions, the latest first."""
        return [action.to_json() for action in reversed(self._actions[-MAX_RECENT_ACTIONS:])]

    def _append_action(self, action: UserAction) -> UserAction:
        self._actions.append(action)
        return action

    def add_answer(
        self, tab_id: str | None, tags: Sequence[str], old_tags: TagsByTarget, log: AnnotationLog
    ) -> UserAction:
        """Add the action that gave `tags` to the targets in `old_tags`, and resulted in `log`."""
        description = self._locator.describe_target(next(iter(old_tags)))
        new_tags = {target: log.get_tags(target) for target in old_tags}
        action_type: ActionType = "token" if description["isToken"] else "word"
        action_id = next(self._action_ids)
        return self._append_action(
            UserAction(action_id, tab_id, action_type, tags, description, old_tags, new_tags)
        )

    def add_skip(self, tab_id: str, target: AnnotationTarget) -> UserAction:
        """Add the action that skipped the question on `target`."""
        description = self._locator.describe_target(target)
        return self._append_action(
            UserAction(next(self._action_ids), tab_id, "skip", (), description)
        )

    def add_new_tag(self, tab_id: str, name: str) -> UserAction:
        """Add the action that created the tag `name`."""
        return self._append_action(UserAction(next(self._action_ids), tab_id, "tag", [name]))

    def restore_answers(self, log: AnnotationLog) -> None:
        """Add the latest answers that earlier sessions recorded in `log`."""
        own_entries = (
            entry
            for entry in reversed(list(log.entries.values()))
            if entry.origin.startswith(ORIGIN_PREFIX) and entry == log.get_history(entry.target)[-1]
        )
        # The entries of one action have one generation.
        groups = (list(group) for _, group in groupby(own_entries, attrgetter("generation")))
        answer_groups = (group[::-1] for group in groups if group[-1].tags)
        for group in reversed(list(islice(answer_groups, MAX_RECENT_ACTIONS))):
            old_tags = {}
            for entry in group:
                earlier_entries = log.get_history(entry.target)[-2:-1]
                old_tags[entry.target] = sum(map(log.get_current_tags, earlier_entries), ())
            self.add_answer(None, log.get_current_tags(group[0]), old_tags, log)

    def find_action(self, tab_id: str, action_id: int | None) -> UserAction:
        """Return the action `action_id`, or if that is None, the last from `tab_id`."""
        for action in reversed(self._actions):
            if (action.tab_id == tab_id) if action_id is None else (action.id == action_id):
                return action
        raise InputError("there is nothing to undo")

    def remove_action(self, action: UserAction) -> None:
        """Remove `action`, which must be in the history."""
        self._actions.remove(action)

    def remove_skips(self) -> None:
        """Remove every action that skipped a question."""
        self._actions = [action for action in self._actions if action.type != "skip"]

    def remove_actions_with_tag(self, name: str) -> None:
        """Remove every action that assigned or replaced the tag `name`."""
        self._actions = [
            action
            for action in self._actions
            if not any(name in tags for tags in (action.tags, *action.old_tags.values()))
        ]
