"""The changes to a tag set, as a directed acyclic graph that copies of a model can merge."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from bmmm.io.archive import compute_content_id
from bmmm.universal.annotation.tagset import UPOS_TAG_SET, TagSet


class TagSetEntry(NamedTuple):
    """A change to the tag set.

    Attributes:
        tag_set: The new tag set.
        renames: The new name of each renamed tag.
        deactivated_ids: The log entries that its author had seen, whose tags are not in `tag_set`.
        replaces: The ids of the heads that it supersedes.
        generation: One more than the greatest among those heads.
    """

    tag_set: TagSet
    renames: Mapping[str, str]
    deactivated_ids: Sequence[str]
    replaces: Sequence[str]
    generation: int


class TagSetHistory:
    """An immutable set of `TagSetEntry`. With no entry, the tag set is UPOS.

    Attributes:
        entries: The entries by id, in a topological order that does not depend on merging.
    """

    def __init__(self, entries: Mapping[str, TagSetEntry] = frozendict()) -> None:
        self.entries = dict(sorted(entries.items(), key=lambda item: (item[1].generation, item[0])))
        self._later_renames: dict[tuple[str, ...], list[Mapping[str, str]]] = {}

    @cached_property
    def head_ids(self) -> tuple[str, ...]:
        """The entries that nothing replaces. There are several after independent changes."""
        replaced_ids = {key for entry in self.entries.values() for key in entry.replaces}
        return tuple(key for key in self.entries if key not in replaced_ids)

    @cached_property
    def deactivated_ids(self) -> frozenset[str]:
        """The log entries whose tags were removed knowingly."""
        return frozenset().union(*(entry.deactivated_ids for entry in self.entries.values()))

    def _get_later_renames(self, seen_head_ids: tuple[str, ...]) -> list[Mapping[str, str]]:
        """Return, in order, the renames that are not in the ancestry of `seen_head_ids`."""
        if seen_head_ids not in self._later_renames:
            seen_ids = set(seen_head_ids)
            renames = []
            for key, entry in reversed(self.entries.items()):
                if key in seen_ids:
                    seen_ids.update(entry.replaces)
                elif entry.renames:
                    renames.append(entry.renames)
            self._later_renames[seen_head_ids] = renames[::-1]
        return self._later_renames[seen_head_ids]

    def apply_renames(self, tags: Sequence[str], seen_head_ids: tuple[str, ...]) -> Sequence[str]:
        """Return the current names of `tags`, which were written under `seen_head_ids`."""
        for renames in self._get_later_renames(seen_head_ids):
            tags = [renames.get(tag, tag) for tag in tags]
        return tags

    def collect_names(self, tags: Sequence[str], seen_head_ids: tuple[str, ...]) -> set[str]:
        """Return every name that `tags` have had since `seen_head_ids`."""
        names = set(tags)
        for renames in self._get_later_renames(seen_head_ids):
            tags = [renames.get(tag, tag) for tag in tags]
            names.update(tags)
        return names

    def merge_heads(self, required_tags: Iterable[str]) -> TagSet:
        """Return the union of the heads' tag sets, with any of `required_tags` that it lacks."""
        tag_sets = []
        for key in self.head_ids:
            tag_set = self.entries[key].tag_set
            new_names = self.apply_renames(tag_set.names, (key,))
            tag_sets.append(tag_set.rename_tags(dict(zip(tag_set.names, new_names, strict=True))))
        return TagSet.from_union(tag_sets or [UPOS_TAG_SET], required_tags)

    def append_entry(
        self, tag_set: TagSet, renames: Mapping[str, str], deactivated_ids: Iterable[str]
    ) -> TagSetHistory:
        """Return the history with a `TagSetEntry` that has these fields and replaces the heads."""
        generation = 1 + max((entry.generation for entry in self.entries.values()), default=0)
        entry = TagSetEntry(
            tag_set, dict(renames), sorted(deactivated_ids), self.head_ids, generation
        )
        return TagSetHistory({**self.entries, compute_content_id(_encode_entry(entry)): entry})

    def merge(self, other: TagSetHistory) -> TagSetHistory:
        """Return the union with `other`."""
        return TagSetHistory(self.entries | other.entries) if other.entries else self

    def subtract(self, other: TagSetHistory) -> TagSetHistory:
        """Return the entries that `other` lacks."""
        return TagSetHistory(
            {key: entry for key, entry in self.entries.items() if key not in other.entries}
        )

    def to_state(self) -> list[dict[str, Any]]:
        """Return the entries as JSON values."""
        return [{"id": key, **_encode_entry(entry)} for key, entry in self.entries.items()]

    @classmethod
    def from_state(cls, state: Iterable[Mapping[str, Any]]) -> Self:
        """Restore the result of `to_state`."""
        entries = {}
        for saved in state:
            int(saved["id"], 16)  # Raises if the id is corrupt.
            entries[saved["id"]] = TagSetEntry(
                TagSet(tuple(saved["names"]), saved["upos_names"], saved["descriptions"]),
                *(saved[name] for name in TagSetEntry._fields[1:]),
            )
        return cls(entries)


def _encode_entry(entry: TagSetEntry) -> dict[str, Any]:
    state = entry._asdict()
    tag_set = state.pop("tag_set")
    return {
        "names": tag_set.names,
        "upos_names": dict(sorted(tag_set.upos_names.items())),
        "descriptions": dict(sorted(tag_set.descriptions.items())),
        **state,
    }
