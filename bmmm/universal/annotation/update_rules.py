"""Decide which entries of a log a new answer replaces, from what its author had seen."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, partial

from bmmm._util.errors import warn_user
from bmmm.io.archive import compute_content_id
from bmmm.universal.annotation.answers import (
    AllowedTags,
    AnnotationTarget,
    AnswerRecord,
    TokenTarget,
    get_target_word,
    sort_distinct,
)
from bmmm.universal.annotation.log import AnnotationLog, LogChange, LogEntry

UNKNOWN_EXPORT_ID = "?"


def _repeats_origin(
    log: AnnotationLog, target: AnnotationTarget, tags: AllowedTags, origin: str
) -> bool:
    """Return whether `tags` are the last that `origin` gave for `target`."""
    entries = [entry for entry in log.get_history(target) if entry.origin == origin]
    return bool(entries) and log.get_current_tags(entries[-1]) == tags


def _repeats_text_label(
    log: AnnotationLog, targets: Iterable[AnnotationTarget], tags: AllowedTags
) -> bool:
    """Return whether `tags` are the last that any text's file gave for `targets`."""
    history = [entry for target in targets for entry in log.get_history(target)]
    text_labels = [log.get_current_tags(entry) for entry in history if entry.is_text_label]
    return text_labels[-1:] == [tags]


def _is_known_text_label(
    log: AnnotationLog,
    token: TokenTarget,
    tags: AllowedTags,
    origin: str,
    source_targets: Container[object],
) -> bool:
    """Return whether a text's label was learnt before, even if moved or corrected since.

    `source_targets` are the tokens that the text labels now.
    """
    if not log.entries or not (targets := log.find_applicable_targets(token)):
        return False
    if token not in targets and any(target in source_targets for target in targets):
        return False  # Those labels belong to another copy of the sentence.
    return _repeats_text_label(log, targets, tags) or _repeats_origin(log, token, tags, origin)


def _plan_answer(
    log: AnnotationLog, target: AnnotationTarget, tags: AllowedTags
) -> Iterator[LogChange]:
    """Yield the changes for an answer whose author had seen the whole log."""
    if not log.entries:  # A fast path for a large first source.
        if tags:
            yield LogChange(target, tags)
        return
    obsolete_targets: list[AnnotationTarget] = []
    if isinstance(target, TokenTarget):
        # A label without a sentence id stands for every copy of its sentence.
        obsolete_targets += (
            copy
            for copy in log.find_copies(target)
            if not (copy.sentence_id and target.sentence_id)
        )
        if not tags:
            labeled_targets = log.find_applicable_targets(target)
            obsolete_targets += labeled_targets or log.find_similar_tokens(target)
            obsolete_targets += log.find_revisions(target)
    for key in dict.fromkeys([target, *obsolete_targets]):
        new_tags = tags if key == target else ()
        # An inactive answer stays until it is withdrawn, since its tags may return.
        heads = [head for head in log.get_heads(key) if not tags or log.is_active(head)]
        if ({log.get_current_tags(head) for head in heads} - {()}) != {new_tags} - {()}:
            yield LogChange(key, new_tags, heads)


def _is_same_export(entry: LogEntry, export_id: str) -> bool:
    """Return whether `entry` may be an edit of the output that has `export_id`."""
    export_ids = {entry.export_id, export_id}
    return len(export_ids) == 1 or (UNKNOWN_EXPORT_ID in export_ids and "" not in export_ids)


def _plan_edit(log: AnnotationLog, record: AnswerRecord, origin: str) -> list[LogChange]:
    """Return the changes for `record`, whose author had seen only its `exported_tags`."""
    target = record.target
    tags = tuple(record.tags)
    exported_tags = tuple(map(log.find_renamed_tag, record.exported_tags or ()))

    def is_seen(head: LogEntry) -> bool:
        n_exported = sum(log.has_tag(head, tag) for tag in exported_tags)
        return (
            n_exported >= len(log.get_current_tags(head))
            or log.get_current_tags(head) == tags
            or (head.origin == origin and _is_same_export(head, record.export_id))
        )

    heads = log.get_competing_heads(target)
    changes = list(_plan_answer(log, target, tags)) if all(map(is_seen, heads)) else []
    # An edit that changes nothing is recorded too, so that it is known if its file returns.
    if not changes:
        seen_heads = [head for head in heads if is_seen(head) and head.target == target]
        changes = [LogChange(target, tags, seen_heads)]
    if isinstance(target, str) and record.export_id and exported_tags:
        # The word's row also stood for its case variants that had the same answer.
        for variant in log.find_variants(target):
            heads = [head for head in log.get_competing_heads(variant) if head.tags]
            is_listed = all(any(log.has_tag(head, tag) for head in heads) for tag in exported_tags)
            if variant != target and is_listed and all(map(is_seen, heads)):
                changes.append(LogChange(variant, tags, heads))
    return changes


def _estimate_export_generation(log: AnnotationLog, records: Iterable[AnswerRecord]) -> int:
    """Return a lower bound on the generation of `log` when the sheet of `records` was exported."""
    generations = [0]
    for record in records:
        for tag in record.exported_tags or ():
            entries = (entry for entry in log.get_history(record.target) if log.has_tag(entry, tag))
            generations.append(next((entry.generation for entry in entries), 0))
    return max(generations)


def _is_repeated_edit(
    log: AnnotationLog, record: AnswerRecord, origin: str, estimate_generation: Callable[[], int]
) -> bool:
    """Return whether `record` was learnt before, from its file under any name.

    `estimate_generation` is called for an output that has no export id. Its edits count as
    repeated unless its exported answers prove that it is newer.
    """

    def is_from_export(entry: LogEntry) -> bool:
        if not _is_same_export(entry, record.export_id):
            return False
        if record.export_id == UNKNOWN_EXPORT_ID:
            return entry.generation > estimate_generation()
        generation, _, _ = record.export_id.partition("-")
        return entry.export_id == record.export_id or entry.generation > int(generation)

    targets = log.find_variants(record.target)
    if record.target in targets:
        targets = [record.target]
    elif isinstance(record.target, str):
        return False
    else:  # A copy of the sentence on another line has edits of its own.
        targets = log.find_revisions(record.target)
    edits = [entry for key in targets for entry in log.get_history(key) if is_from_export(entry)]
    # If the same file has had other tags since, then the user has changed it back.
    own_edits = [entry for entry in edits if entry.origin == origin]
    return tuple(record.tags) in map(log.get_current_tags, own_edits[-1:] or edits)


def _compute_source_id(records: Iterable[AnswerRecord]) -> str:
    """Return a hash of the words and the tags of `records`, whatever their order."""
    counts = Counter((get_target_word(record.target), *record.tags) for record in records)
    return compute_content_id(sorted(counts.items()))


def _is_from_replaced_version(
    log: AnnotationLog, record: AnswerRecord, content_id: str, origin: str
) -> bool:
    """Return whether a text with `content_id` gave `record` before, under another name."""
    history = log.get_history(record.target)
    learnt_tags = [log.get_current_tags(item) for item in history if item.content_id == content_id]
    return tuple(record.tags) in learnt_tags and all(entry.origin != origin for entry in history)


def _resolve_records(log: AnnotationLog, records: Sequence[AnswerRecord]) -> list[AnswerRecord]:
    """Return a record with valid tags for each target, except for answers that `log` exported."""
    source_tags = [tag for record in records for tag in record.tags]
    valid_tags: dict[str, AllowedTags] = {}  # By `repr`, since invalid tags may be unhashable.
    resolved: dict[AnnotationTarget, AnswerRecord] = {}
    for record in records:
        target = record.target
        if record.is_unedited and log.has_recorded(target, record.tags):
            continue
        if (tags := valid_tags.get(key := repr(record.tags))) is None:
            tags = valid_tags[key] = sort_distinct(
                log.tag_set.resolve_tag(tag, record.location, source_tags) for tag in record.tags
            )
        if earlier_record := resolved.get(target):
            tags = sort_distinct([*tags, *earlier_record.tags])
            record = earlier_record if record.exported_tags is None else record
        resolved[target] = record if tags == record.tags else record._replace(tags=tags)
    return list(resolved.values())


def _warn_of_reverted_edits(
    log: AnnotationLog, records: Iterable[AnswerRecord], origin: str
) -> None:
    """List those of the repeated edits in `records` that are no longer in effect."""
    words = [
        get_target_word(record.target)
        for record in records
        if bool(tags := log.get_tags(record.target)) != bool(record.tags)
        or not set(record.tags) <= set(tags)
    ]
    if words:
        warn_user(
            f"{origin} repeats edits that were learnt and then reverted, so they are ignored (to "
            f"apply them again, make them in a new xlsx or CSV output): {', '.join(words):.300}"
        )


def plan_changes(
    log: AnnotationLog, records: Sequence[AnswerRecord], origin: str, is_file: bool
) -> Iterator[LogChange]:
    """Yield the changes that `log.record_answers` makes for the same arguments."""
    estimate_generation = cache(partial(_estimate_export_generation, log, records))
    get_content_id = cache(partial(_compute_source_id, records))
    source_targets = {record.target for record in records} if log.entries else ()
    stale_records = []
    for record in _resolve_records(log, records):
        target = record.target
        tags = tuple(record.tags)
        if record.is_unedited:
            yield LogChange(target, tags)  # It is the answer of another model.
        elif record.exported_tags is not None:
            export_id = (record.export_id or UNKNOWN_EXPORT_ID) if is_file else ""
            record = record._replace(export_id=export_id)
            if is_file and _is_repeated_edit(log, record, origin, estimate_generation):
                stale_records.append(record)
                continue
            content_id = "" if export_id in ("", UNKNOWN_EXPORT_ID) else get_content_id()
            for change in _plan_edit(log, record, origin):
                yield LogChange(*change[:3], record.is_text_label, False, export_id, content_id)
        elif not (is_file and isinstance(target, TokenTarget)):
            yield from _plan_answer(log, target, tags)
        elif _is_known_text_label(log, target, tags, origin, source_targets):
            continue
        elif log.entries and _is_from_replaced_version(log, record, get_content_id(), origin):
            stale_records.append(record)
        else:
            for change in _plan_answer(log, target, tags):
                yield LogChange(*change[:3], is_text_label=True, content_id=get_content_id())
    _warn_of_reverted_edits(log, stale_records, origin)


def _iter_restored_answers(
    log: AnnotationLog, new_log: AnnotationLog, inherited: AnnotationLog
) -> Iterator[tuple[LogEntry, list[LogEntry]]]:
    """Yield each answer of `new_log` that another run replaced in `log`, with that run's heads.

    A run that repeats an earlier one makes entries with the same ids, so merging adds nothing.
    """
    for target in dict.fromkeys(entry.target for entry in log.entries.values() if entry.is_rerun):
        heads = log.get_heads(target)
        for entry in new_log.get_heads(target):
            if entry in heads or entry.id in inherited.entries:
                continue
            if rerun_heads := [
                head
                for head in heads
                if head.is_rerun
                and head.origin == entry.origin
                and log.get_current_tags(head) != log.get_current_tags(entry)
            ]:
                yield entry, rerun_heads


def merge_rerun(
    new_log: AnnotationLog, saved: AnnotationLog, inherited: AnnotationLog
) -> AnnotationLog:
    """Merge `new_log` with what an earlier run of the same script or command has `saved`.

    An answer conflicts neither with what its own source said in that run, nor with a later
    correction of the same answer. The entries in `inherited` were loaded, and not made anew.
    """
    log = new_log.merge(saved)
    winners = list(_iter_restored_answers(log, new_log, inherited))
    for target, *_ in log.conflicts:
        heads = [head for head in log.get_heads(target) if head.tags]
        own_heads = [head for head in heads if head.id in new_log.entries]
        if len(own_heads) != 1 or len(heads) != 2:
            continue
        (new_head,) = own_heads
        (saved_head,) = (head for head in heads if head is not new_head)
        if new_head.id in saved.entries or new_head.id in inherited.entries:
            continue
        new_tags = log.get_current_tags(new_head)
        if saved_head.origin == new_head.origin:
            winner = new_head
        elif _repeats_origin(saved, target, new_tags, new_head.origin) or (
            new_head.is_text_label and _repeats_text_label(saved, [target], new_tags)
        ):
            winner = saved_head
        else:
            continue
        winners.append((winner, heads))
    changes: dict[str, list[LogChange]] = {}
    for winner, heads in winners:
        tags = log.get_current_tags(winner)
        # A correction stays an ordinary entry, which no later run replaces.
        is_rerun = winner.id in new_log.entries
        change = LogChange(
            winner.target,
            tags,
            heads,
            winner.is_text_label,
            is_rerun,
            winner.export_id,
            winner.content_id,
        )
        changes.setdefault(winner.origin, []).append(change)
    for origin in sorted(changes):
        log = log.append_changes(changes[origin], origin)
    return log
