"""The annotation log: every answer and withdrawal that a model was given.

Entries are never changed or removed, so merging two logs is a set union. An entry lists the entries
that its author had seen and meant to replace. Those that nothing replaces are the heads of their
target. Heads with different tags were made independently, and are a conflict.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple, Self

from bmmm._util.errors import InputError
from bmmm.io.archive import compute_content_id
from bmmm.text.corpus import Corpus
from bmmm.universal.annotation.answers import (
    SHORT_ID_LENGTH,
    AllowedTags,
    AnnotationTarget,
    AnswerRecord,
    Answers,
    SentenceKey,
    SentenceWords,
    TokenTarget,
    get_target_word,
    sort_distinct,
)
from bmmm.universal.annotation.sentence_matching import (
    SimilarSentenceIndex,
    align_revision,
    is_positional_id,
    pair_sentence_ids,
)
from bmmm.universal.annotation.tagset import TagSet, get_tag_key
from bmmm.universal.annotation.tagset_history import TagSetHistory
lazy from bmmm.universal.annotation.update_rules import plan_changes


class LogEntry(NamedTuple):
    """An answer or a withdrawal.

    Attributes:
        id: A hash of the entry and of the log that it was added to.
        target: The word or the token.
        tags: The tags, under the names that they had then. A withdrawal has none.
        replaces: The ids of the entries for `target` that it supersedes.
        generation: A Lamport timestamp: one more than that of any entry that its author had.
        origin: Its source, such as a file's name.
        tag_set_ids: The heads of the tag set's history when it was made.
        is_text_label: Whether it is a tag that a text's file has, and not a correction.
        is_rerun: Whether a save added it, to choose between two runs of a script or a command.
        export_id: For an edit of an output, the `AnnotationLog.export_id` of that output, or "?"
            if it had none.
        content_id: For a text's own label, or an edit with a known `export_id`, a hash of all the
            answers in its file.
    """

    id: str
    target: AnnotationTarget
    tags: AllowedTags
    replaces: tuple[str, ...]
    generation: int
    origin: str
    tag_set_ids: tuple[str, ...]
    is_text_label: bool = False
    is_rerun: bool = False
    export_id: str = ""
    content_id: str = ""


def _sort_entries(entries: Iterable[LogEntry]) -> list[LogEntry]:
    """Sort `entries` by generation and id. Two passes are faster than one that compares tuples."""
    return sorted(sorted(entries, key=attrgetter("id")), key=attrgetter("generation"))


class Conflict(NamedTuple):
    """Different answers for one target, none of which was given in knowledge of the others.

    Attributes:
        target: The word or the token.
        alternatives: The tags of each answer.
        origins: The source of each answer.
    """

    target: AnnotationTarget
    alternatives: tuple[AllowedTags, ...]
    origins: tuple[str, ...]

    @property
    def word(self) -> str:
        """The word of `target`."""
        return get_target_word(self.target)

    def __str__(self) -> str:
        subject = self.word
        if isinstance(self.target, TokenTarget):
            sentence_name = self.target.sentence_id or f"{' '.join(self.target.sentence)!r:.60}"
            subject += f" (word {self.target.position + 1} of sentence {sentence_name})"
        answers = zip(self.alternatives, self.origins, strict=True)
        return f"{subject}: " + " or ".join(f"{', '.join(tags)} ({name})" for tags, name in answers)


class LogChange(NamedTuple):
    """The content of a `LogEntry` that is about to be added."""

    target: AnnotationTarget
    tags: AllowedTags
    replaced: Sequence[LogEntry] = ()
    is_text_label: bool = False
    is_rerun: bool = False
    export_id: str = ""
    content_id: str = ""


def _align_token(token: TokenTarget, old_sentences: Iterable[SentenceKey]) -> list[TokenTarget]:
    """Return `token` in each of the (id, words) `old_sentences` that an edit turns into its own."""
    return [
        TokenTarget(sentence_id, sentence, old_position)
        for sentence_id, sentence in old_sentences
        if sentence != token.sentence
        for old_position, position in align_revision(sentence, token.sentence).items()
        if position == token.position
    ]


class AnnotationLog:
    """An immutable set of `LogEntry`, with the history of the tag set.

    Attributes:
        entries: The entries by id, oldest first.
        tag_set_history: The changes to the tag set.
    """

    def __init__(
        self,
        entries: Mapping[str, LogEntry] = frozendict(),
        tag_set_history: TagSetHistory | None = None,
    ) -> None:
        self.entries = entries
        self.tag_set_history = tag_set_history or TagSetHistory()
        self._resolved_tags: dict[tuple[AllowedTags, tuple[str, ...]], AllowedTags] = {}
        self._similar_sentences: dict[SentenceWords, list[SentenceKey]] = {}

    # Queries

    @cached_property
    def _histories(self) -> dict[AnnotationTarget, tuple[LogEntry, ...]]:
        histories: dict[AnnotationTarget, tuple[LogEntry, ...]] = {}
        for entry in self.entries.values():
            histories[entry.target] = (*histories.get(entry.target, ()), entry)
        return histories

    @cached_property
    def _checksum(self) -> int:
        """A hash of the set of entries."""
        return sum(int(key, 16) for key in chain(self.entries, self.tag_set_history.entries))

    @property
    def _generation(self) -> int:
        return max(map(attrgetter("generation"), self.entries.values()), default=0)

    @property
    def export_id(self) -> str:
        """The generation and a hash of this state of the log, as in "12-3fa90c1e"."""
        return f"{self._generation}-{compute_content_id(self._checksum)[:SHORT_ID_LENGTH]}"

    @cached_property
    def tag_set(self) -> TagSet:
        """The current tag set. It keeps a removed tag if someone used it without knowing that."""
        history = self.tag_set_history
        usages = {
            (entry.tags, entry.tag_set_ids)
            for entry in self.entries.values()
            if entry.id not in history.deactivated_ids
        }
        used_tags = {tag for usage in usages for tag in history.apply_renames(*usage)}
        return history.merge_heads(sorted(used_tags))

    def get_current_tags(self, entry: LogEntry) -> AllowedTags:
        """Return the tags of `entry` under their current names."""
        key = (entry.tags, entry.tag_set_ids)
        if key not in self._resolved_tags:
            tags = self.tag_set_history.apply_renames(*key)
            matches = [match for tag in tags if (match := self.tag_set.find_tag(tag))]
            self._resolved_tags[key] = sort_distinct(matches if len(matches) == len(tags) else tags)
        return self._resolved_tags[key]

    def find_renamed_tag(self, name: str) -> str:
        """Return the current name of the tag that was once called `name`, or else `name`."""
        if not self.tag_set.find_tag(name):
            history = self.tag_set_history
            for old_name in (key for entry in history.entries.values() for key in entry.renames):
                if get_tag_key(old_name) == get_tag_key(name):
                    return self.tag_set.find_tag(*history.apply_renames([old_name], ())) or name
        return name

    def is_active(self, entry: LogEntry) -> bool:
        """Return whether all the tags of `entry` are in the tag set. A withdrawal is active."""
        return all(map(self.tag_set.tag_ids.__contains__, self.get_current_tags(entry)))

    def get_history(self, target: AnnotationTarget) -> list[LogEntry]:
        """Return the entries for `target`, oldest first."""
        return _sort_entries(self._histories.get(target, ()))

    def get_heads(self, target: AnnotationTarget) -> Sequence[LogEntry]:
        """Return the entries for `target` that nothing replaces, oldest first."""
        history = self._histories.get(target, ())
        if len(history) < 2:
            return history
        replaced_ids = {entry_id for entry in history for entry_id in entry.replaces}
        # Copies of one file may have been taught to several models. To replace what one of them
        # gave is to replace it in all, unless that copy has been edited since.
        replaced_contents = {
            (entry.content_id, entry.export_id, entry.tags)
            for entry in history
            if entry.content_id and entry.id in replaced_ids
        }
        origins = [entry.origin for entry in history]
        return [
            entry
            for entry in self.get_history(target)
            if entry.id not in replaced_ids
            and (
                (entry.content_id, entry.export_id, entry.tags) not in replaced_contents
                or origins.count(entry.origin) > 1
            )
        ]

    def _unite_tags(self, entries: Iterable[LogEntry]) -> AllowedTags:
        return sort_distinct(chain.from_iterable(map(self.get_current_tags, entries)))

    def _get_active_tags(self, target: AnnotationTarget) -> AllowedTags:
        return self._unite_tags(filter(self.is_active, self.get_heads(target)))

    @cached_property
    def _sentence_index(self) -> dict[str | SentenceWords, list[SentenceKey]]:
        """The id and the words of each sentence that has an entry, keyed by either of them."""
        index: dict[str | SentenceWords, list[SentenceKey]] = {}
        targets = (target for target in self._histories if isinstance(target, TokenTarget))
        for sentence_id, sentence in dict.fromkeys(key[:2] for key in targets):
            index.setdefault(sentence, []).append((sentence_id, sentence))
            if sentence_id:
                index.setdefault(sentence_id, []).append((sentence_id, sentence))
        return index

    def find_copies(self, token: TokenTarget) -> list[TokenTarget]:
        """Return the same position in each logged sentence that has the words of `token`'s."""
        sentences = self._sentence_index.get(token.sentence, ())
        return [TokenTarget(*sentence, token.position) for sentence in sentences]

    def find_renumbered_sentences(self, sentences: Iterable[SentenceKey]) -> dict[SentenceKey, str]:
        """Return the logged id of each of a text's `sentences` that has another id in this log.

        Line numbers shift, a TSV output has no ids, and other formats respell them.
        """
        all_ids = set()
        new_ids: dict[SentenceWords, list[str]] = {}
        for sentence_id, words in dict.fromkeys(sentences):
            all_ids.add(sentence_id)
            if words in self._sentence_index:
                new_ids.setdefault(words, []).append(sentence_id)
        return {
            (new_id, words): old_id
            for words, sentence_ids in new_ids.items()
            for old_id, new_id in pair_sentence_ids(
                [key for key, _ in self._sentence_index[words] if key], sentence_ids
            )
            # A sheet that lacks the old line may only have been trimmed of it.
            if old_id != new_id and (old_id in all_ids or not is_positional_id(old_id))
        }

    def find_revisions(self, token: TokenTarget) -> list[TokenTarget]:
        """Return `token` in each logged sentence that has its id, and has been edited since."""
        return _align_token(token, self._sentence_index.get(token.sentence_id, ()))

    @cached_property
    def _similar_sentence_index(self) -> SimilarSentenceIndex:
        sentences = (key for key in self._sentence_index if not isinstance(key, str))
        return SimilarSentenceIndex(Corpus(sentences))

    def find_similar_tokens(self, token: TokenTarget) -> list[TokenTarget]:
        """Return `token` in each similar logged sentence that has no id, or only a line number.

        Their labels apply to `token` only in a text that lacks those sentences. The log does not
        know the text, so the caller needs other evidence of that.
        """
        if not self._sentence_index:
            return []
        if token.sentence not in self._similar_sentences:
            index = self._similar_sentence_index
            pairs = sorted(index.iter_similar_pairs(Corpus([token.sentence])), reverse=True)
            self._similar_sentences[token.sentence] = [
                key
                for _, _, sentence_index in pairs
                for key in self._sentence_index[tuple(index.corpus[sentence_index])]
                if is_positional_id(key[0])
            ]
        return _align_token(token, self._similar_sentences[token.sentence])

    def find_applicable_targets(self, target: AnnotationTarget) -> Sequence[AnnotationTarget]:
        """Return the targets whose answers decide the tags of `target`."""
        if isinstance(target, str) or self._get_active_tags(target):
            return [target]
        return list(filter(self._get_active_tags, self.find_copies(target))) or list(
            filter(self._get_active_tags, self.find_revisions(target))
        )

    def get_tags(self, target: AnnotationTarget) -> AllowedTags:
        """Return a word's answer, or the label that applies to a token. A conflict is a union."""
        targets = self.find_applicable_targets(target)
        return sort_distinct(chain.from_iterable(map(self._get_active_tags, targets)))

    @cached_property
    def answers(self) -> Answers:
        """The current answers."""
        active: dict[AnnotationTarget, AllowedTags] = {}
        inactive: dict[AnnotationTarget, AllowedTags] = {}
        is_in_tag_set = cache(frozenset(self.tag_set.names).issuperset)
        for target, history in self._histories.items():
            for entry in history if len(history) == 1 else self.get_heads(target):
                tags = self.get_current_tags(entry)
                group = active if is_in_tag_set(tags) else inactive
                group[target] = sort_distinct(group[target] + tags) if target in group else tags
        return Answers(active, Answers(inactive))

    def get_competing_heads(self, target: AnnotationTarget) -> list[LogEntry]:
        """Return the active heads of `target`, and those of the same token with no sentence id."""
        heads = list(self.get_heads(target))
        if isinstance(target, TokenTarget) and target.sentence_id:
            heads += self.get_heads(TokenTarget("", target.sentence, target.position))
        return list(filter(self.is_active, heads))

    @cached_property
    def conflicts(self) -> list[Conflict]:
        """The unresolved conflicts, sorted by word."""
        tokens = (target for target in self._histories if isinstance(target, TokenTarget))
        has_mixed_ids = len({bool(token.sentence_id) for token in tokens}) > 1
        conflicts = []
        for target, history in self._histories.items():
            if (len(history) > 1 or has_mixed_ids) and self._get_active_tags(target):
                origins = {
                    self.get_current_tags(entry): entry.origin
                    for entry in self.get_competing_heads(target)
                    if entry.tags
                }
                if len(origins) > 1:
                    alternatives = tuple(sorted(origins))
                    sources = tuple(origins[tags] for tags in alternatives)
                    conflicts.append(Conflict(target, alternatives, sources))
        return sorted(conflicts, key=lambda conflict: (conflict.word, str(conflict.target)))

    def __bool__(self) -> bool:
        return bool(self.entries or self.tag_set_history.entries)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, AnnotationLog):
            return NotImplemented
        return not self.subtract(other) and not other.subtract(self)

    def __hash__(self) -> int:
        return hash(self._checksum)

    def __reduce__(self) -> tuple[Any, ...]:
        return AnnotationLog.from_state, (self.to_state(),)

    def __repr__(self) -> str:
        return f"<AnnotationLog: {len(self.entries):,} entries>"

    # Set operations

    def subtract(self, other: AnnotationLog) -> AnnotationLog:
        """Return the entries that `other` lacks. The result is only for merging or saving."""
        entries = {key: entry for key, entry in self.entries.items() if key not in other.entries}
        return AnnotationLog(entries, self.tag_set_history.subtract(other.tag_set_history))

    def truncate_entries(self, n_entries: int) -> AnnotationLog:
        """Return the log with only its `n_entries` oldest entries, and its current tag set."""
        return AnnotationLog(dict(islice(self.entries.items(), n_entries)), self.tag_set_history)

    def merge(self, other: AnnotationLog) -> AnnotationLog:
        """Return the union with `other`, which is this object if `other` adds nothing."""
        if not (addition := other.subtract(self)):
            return self
        if not self.subtract(other):
            return other
        history = self.tag_set_history.merge(addition.tag_set_history)
        entries = _sort_entries([*self.entries.values(), *addition.entries.values()])
        return AnnotationLog({entry.id: entry for entry in entries}, history)

    # Answers

    def append_changes(self, changes: Iterable[LogChange], origin: str) -> AnnotationLog:
        """Return the log with an entry from `origin` for each of `changes`."""
        tag_set_ids = self.tag_set_history.head_ids
        histories = dict(self._histories)
        entries = dict(self.entries)
        checksum = self._checksum
        source_id = compute_content_id(checksum, origin)
        hash_sentence = cache(compute_content_id)
        generation = self._generation + 1
        for target, tags, replaced, is_text_label, is_rerun, export_id, content_id in changes:
            history = histories.get(target, ())
            key = target if isinstance(target, str) else (hash_sentence(*target[:2]), target[2])
            entry = LogEntry(
                compute_content_id(source_id, key, tags),
                target,
                tags,
                tuple(sorted(entry.id for entry in replaced)) if replaced else (),
                generation,
                origin,
                tag_set_ids,
                is_text_label,
                is_rerun,
                export_id,
                content_id,
            )
            if entry.id not in entries:
                entries[entry.id] = entry
                histories[target] = (*history, entry)
                checksum += int(entry.id, 16)
        if len(entries) == len(self.entries):
            return self
        log = AnnotationLog(entries, self.tag_set_history)
        vars(log).update(_histories=histories, _checksum=checksum)  # Fill the cached properties.
        return log

    @cached_property
    def _words_by_casefold(self) -> dict[str, list[str]]:
        words: dict[str, list[str]] = {}
        for target in self._histories:
            if isinstance(target, str):
                words.setdefault(target.casefold(), []).append(target)
        return words

    def find_variants(self, target: AnnotationTarget) -> Sequence[AnnotationTarget]:
        """Return the logged targets that a row for `target` in an export may stand for."""
        if isinstance(target, str):
            return self._words_by_casefold.get(target.casefold(), ())
        tokens = [*self.find_copies(target), *self.find_revisions(target)]
        return list(filter(self._histories.__contains__, tokens))

    def has_recorded(self, target: AnnotationTarget, tags: Iterable[str]) -> bool:
        """Return whether an export of this log, at any time, could have given `target` `tags`."""
        targets = self.find_variants(target)
        if not targets and isinstance(target, TokenTarget):
            targets = self.find_similar_tokens(target)
        entries = [entry for key in targets for entry in self._histories.get(key, ())]
        return all(any(self.has_tag(entry, tag) for entry in entries) for tag in tags)

    def is_edited_since_learnt(self, token: TokenTarget, tag: str) -> bool:
        """Return whether `token` was learnt from a text's file, and never had that file's `tag`."""
        histories = map(self.get_history, self.find_applicable_targets(token))
        is_learnt = any(entry.is_text_label for entry in chain.from_iterable(histories))
        return is_learnt and not self.has_recorded(token, [self.find_renamed_tag(tag)])

    def has_tag(self, entry: LogEntry, tag: str) -> bool:
        """Return whether `entry` has `tag`, under any name that it has had."""
        names = self.tag_set_history.collect_names(entry.tags, entry.tag_set_ids)
        return get_tag_key(tag) in map(get_tag_key, names)

    def record_answers(
        self, records: Iterable[AnswerRecord], origin: str, *, is_file: bool = False
    ) -> AnnotationLog:
        """Return the log with an entry for each of `records` that changes something.

        A record replaces its target's answer. If it has `exported_tags`, it replaces only those,
        and conflicts with any other answer. Records with the same target are united.

        Args:
            records: The answers of one source. Their tags must be in `tag_set`.
            origin: The name of the source.
            is_file: Whether the source is a file. If a text is taught again, its unchanged labels
                do not replace the corrections that were made in between, and nor do the old edits
                of a sheet.
        """
        return self.append_changes(plan_changes(self, list(records), origin, is_file), origin)

    def record_inactive_answers(self, answers: Answers, origin: str) -> AnnotationLog:
        """Return the log with `answers`, whose tags need not be in `tag_set`. None is replaced."""
        changes = [
            LogChange(target, tags)
            for target, tags in answers.to_target_dict().items()
            if tags not in map(self.get_current_tags, self.get_heads(target))
        ]
        log = self.append_changes(changes, origin)
        return log._record_tag_set(self.tag_set) if changes else self

    # The tag set

    def _record_tag_set(
        self, tag_set: TagSet, renames: Mapping[str, str] = frozendict()
    ) -> AnnotationLog:
        history = self.tag_set_history
        removed_usages = {
            usage
            for usage in {(entry.tags, entry.tag_set_ids) for entry in self.entries.values()}
            for tag in history.apply_renames(*usage)
            if not tag_set.find_tag(renames.get(tag, tag))
        }
        deactivated_ids = [
            entry.id
            for entry in self.entries.values()
            if (entry.tags, entry.tag_set_ids) in removed_usages
        ]
        return AnnotationLog(self.entries, history.append_entry(tag_set, renames, deactivated_ids))

    def replace_tags(self, names: Iterable[str]) -> AnnotationLog:
        """Return the log with the tag set `names`. Answers with other tags become inactive."""
        tag_set = TagSet.from_names(names, self.tag_set)
        return self if tag_set == self.tag_set else self._record_tag_set(tag_set)

    def add_tag(self, name: str, description: str = "") -> AnnotationLog:
        """Return the log with the tag `name`, which may exist already, and its `description`."""
        tag_set = TagSet.from_names([*self.tag_set.names, name], self.tag_set)
        tag_set = tag_set.describe_tag(name, description)
        return self if tag_set == self.tag_set else self._record_tag_set(tag_set)

    def remove_tag(self, name: str) -> AnnotationLog:
        """Return the log without the tag `name`. The answers that use it become inactive."""
        self._check_tags_exist([name])
        return self.replace_tags(tag for tag in self.tag_set.names if tag != name)

    def rename_tags(self, new_names: Mapping[str, str]) -> AnnotationLog:
        """Return the log with tags renamed by `new_names`. Tags with the same name are merged."""
        self._check_tags_exist(new_names)
        renames = {name: new_name for name, new_name in new_names.items() if name != new_name}
        return self._record_tag_set(self.tag_set.rename_tags(renames), renames) if renames else self

    def _check_tags_exist(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.tag_set.tag_ids:
                raise InputError(f"there is no tag {name!r:.40}")

    # Serialization

    def to_state(self) -> dict[str, Any]:
        """Return the log as JSON values, which do not depend on the order of merging."""
        sentence_indices: dict[SentenceKey, int] = {}
        context_indices: dict[tuple[Any, ...], int] = {}
        rows = []
        for entry in _sort_entries(self.entries.values()):
            entry_id, target, tags, replaces, generation = entry[:5]
            saved_target: Any = target
            if isinstance(target, TokenTarget):
                sentence_index = sentence_indices.setdefault(target[:2], len(sentence_indices))
                saved_target = (sentence_index, target.position)
            context_index = context_indices.setdefault(entry[5:], len(context_indices))
            rows.append((entry_id, saved_target, tags, replaces, generation, context_index))
        return {
            "entries": rows,
            "sentences": list(sentence_indices),
            "contexts": list(context_indices),
            "tag_sets": self.tag_set_history.to_state(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Restore the result of `to_state`."""
        sentences = [(sentence_id, tuple(words)) for sentence_id, words in state["sentences"]]
        contexts = [(origin, tuple(ids), *flags) for origin, ids, *flags in state["contexts"]]
        entries = {}
        for entry_id, target, tags, replaces, generation, context_index in state["entries"]:
            int(entry_id, 16)  # Raises if the id is corrupt.
            if not isinstance(target, str):
                sentence_index, position = target
                sentence_id, sentence = sentences[sentence_index]
                target = TokenTarget(sentence_id, sentence, position)
                if position not in range(len(sentence)):
                    raise ValueError(f"entry {entry_id} has the invalid position {position}")
            entries[entry_id] = LogEntry(
                entry_id, target, tuple(tags), tuple(replaces), generation, *contexts[context_index]
            )
        return cls(entries, TagSetHistory.from_state(state["tag_sets"]))
