"""Record the sources that `UniversalModel.teach` accepts in an annotation log."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from bmmm._util.errors import InputError, warn_user
from bmmm.io.archive import compute_content_id
from bmmm.io.input_files import PathLike
from bmmm.models.base import Model
from bmmm.models.serialization import is_model_file, load
from bmmm.text.corpus import Corpus
from bmmm.text.upos import UPOS
from bmmm.universal.annotation.answers import AnswerRecord, Answers, TokenTarget
from bmmm.universal.annotation.baselines import LearntRows
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.annotation.readers import AnnotationSource, read_answers
from bmmm.universal.annotation.tagset import CONVENTIONAL_NAMES, TagSet, get_tag_key

if TYPE_CHECKING:
    from bmmm.universal.model import UniversalModel

PYTHON_ORIGIN = "Python"
# A text is in its own tag set if this fraction of its labels, and two distinct ones, are unknown.
MIN_OWN_LABEL_FRACTION = 0.2
MAX_LISTED_CONFLICTS = 10


def _is_upos_majority(names: Sequence[str]) -> bool:
    return 2 * sum(name in UPOS for name in names) > len(names)


def _select_spellings(label_counts: Counter[str]) -> list[str]:
    """Return the most frequent spelling of each label as a valid tag name, most frequent first."""
    spellings: dict[str, str] = {}
    for label, _ in sorted(label_counts.items(), key=lambda item: (-item[1], item[0])):
        spellings.setdefault(get_tag_key(label), " ".join(label.replace("|", "/").split()))
    return list(spellings.values())


def _has_own_tags(labels: Sequence[str], tag_set: TagSet) -> bool:
    """Return whether too many `labels` are outside `tag_set` to be typos."""
    unknown_counts = Counter(
        {label: count for label, count in Counter(labels).items() if not tag_set.find_tag(label)}
    )
    is_frequent = unknown_counts.total() >= MIN_OWN_LABEL_FRACTION * len(labels)
    return is_frequent and len(_select_spellings(unknown_counts)) > 1


def adopt_text_tags(log: AnnotationLog, labels: Sequence[str], is_requested: bool) -> AnnotationLog:
    """Return `log` with a tag set that covers a text's `labels`, unless they seem to be typos.

    The text's tags replace UPOS, except for the tags that answers use. They extend any other set.

    Args:
        log: The current log.
        labels: The tag of each labeled token.
        is_requested: Whether the user asked for the text's tag set, so that nothing is a typo.
    """
    tag_set = log.tag_set
    label_counts = Counter(labels)
    spellings = _select_spellings(label_counts)
    new_tags = [name for name in spellings if not tag_set.find_tag(name)]
    has_own_tags = _has_own_tags(labels, tag_set)
    if not (is_requested or has_own_tags or not _is_upos_majority(tag_set.names)) or not labels:
        return log
    if tag_set.names == tuple(UPOS) and not _is_upos_majority(labels):
        keys = set(map(get_tag_key, spellings))
        kept_tags = log.answers.tags
        if keys.isdisjoint(CONVENTIONAL_NAMES["PUNCT"]):
            kept_tags.add("PUNCT")
        kept_names = [name for name in UPOS if name in kept_tags and get_tag_key(name) not in keys]
        return log.replace_tags([*spellings, *kept_names])
    if new_tags:
        warn_user(f"the text adds to the tag set: {', '.join(new_tags):.300}")
    return log.replace_tags([*tag_set.names, *new_tags])


def _get_file_origin(path: PathLike, records: Sequence[AnswerRecord]) -> str:
    """Return a file's name. A sheet from bmmm also gets a hash, since many have the same name."""
    name = os.path.basename(path)
    if all(record.exported_tags is None for record in records):
        return name
    return f"{name} #{compute_content_id(os.path.realpath(path)):.6}"


def _repeats_word_answer(record: AnswerRecord, log: AnnotationLog) -> bool:
    """Return whether `record` is a token that bmmm tagged with its word's answer, now or past."""
    if not (record.is_unedited and isinstance(record.target, TokenTarget)):
        return False
    word = record.target.word
    return any(log.has_recorded(form, record.tags) for form in {word, word.lower(), word.title()})


def _rename_tags(records: list[AnswerRecord], log: AnnotationLog) -> list[AnswerRecord]:
    """Return the `records` of a file, whose tags may have been renamed in `log`, with new names."""
    rename_tag = cache(log.find_renamed_tag)
    if all(rename_tag(tag) == tag for record in records for tag in record.tags):
        return records
    return [record._replace(tags=tuple(map(rename_tag, record.tags))) for record in records]


def _iter_form_withdrawals(
    records: Sequence[AnswerRecord], log: AnnotationLog, model: UniversalModel
) -> Iterator[AnswerRecord]:
    """Extend the withdrawal of each word that has no answer to the form whose answer it shares."""
    targets = {record.target for record in records}
    for record in records:
        if isinstance(word := record.target, str) and not record.tags and not log.get_tags(word):
            forms = [str(form) for form in log.find_variants(word) if form not in targets]
            word_id, *form_ids = model.word_table.look_up_words([word, *forms]).normalized_ids
            for form, form_id in zip(forms, form_ids, strict=True):
                if form_id == word_id:
                    yield AnswerRecord(form, ())


def read_source_log(source: AnnotationSource | Model) -> AnnotationLog | None:
    """Return the log of `source` if it is a model or a model's path, or else None."""
    if isinstance(source, str | os.PathLike) and is_model_file(source):
        source = load(source)
    if not isinstance(source, Model):
        return None
    if not isinstance(log := getattr(source, "log", None), AnnotationLog):
        raise InputError(
            f"{source.loaded_from or 'the source'} is a {source.method} model, which has no answers"
        )
    return log


def record_source(
    log: AnnotationLog,
    source: AnnotationSource,
    model: UniversalModel,
    encoding: str = "utf-8",
    *,
    adopt_tags: bool | None = None,
    learn: LearntRows | None = None,
) -> AnnotationLog:
    """Return `log` with the answers of `source`.

    Args:
        log: The log to extend.
        source: A source other than a model.
        model: The model that is being taught, whose guesses are not answers.
        encoding: The encoding of `source`, if it is a file.
        adopt_tags: Whether a labeled text's tags join the tag set. By default they do, unless
            they seem to be typos.
        learn: As for `UniversalModel.teach`.
    """
    records = read_answers(source, model, log.tag_set, encoding, learn)
    records = [record for record in records if not _repeats_word_answer(record, log)]
    is_file = isinstance(source, str | os.PathLike)
    if is_file or isinstance(source, Corpus):
        records = _rename_tags(records, log)
    else:
        records += list(_iter_form_withdrawals(records, log, model))
    origin = PYTHON_ORIGIN
    if isinstance(source, str | os.PathLike):
        origin = _get_file_origin(source, records)
    elif isinstance(source, Corpus) and source.sources:
        origin = ", ".join(map(os.path.basename, source.sources))
    if adopt_tags is not False and (is_file or isinstance(source, Corpus)):
        own_records = [record for record in records if record.exported_tags is None]
        labels = [tag for record in own_records for tag in record.tags]
        is_word_list = all(isinstance(record.target, str) for record in own_records)
        if is_word_list and not _has_own_tags(labels, log.tag_set):
            labels = []  # Its few unknown tags are typos, whereas a dictionary has its own set.
        log = adopt_text_tags(log, labels, is_requested=bool(adopt_tags))
        # Another model's answers were checked against its tag set, so they are not typos.
        exported_tags = dict.fromkeys(
            tag
            for record in records
            if record.is_unedited and not log.has_recorded(record.target, record.tags)
            for tag in record.tags
            if not log.tag_set.find_tag(tag)
        )
        log = log.replace_tags([*log.tag_set.names, *exported_tags])
    log = log.record_answers(records, origin, is_file=is_file or bool(adopt_tags))
    if isinstance(source, Answers) and source.aside:
        log = log.record_inactive_answers(source.aside, origin)
    return log


def warn_of_inactive_answers(old_log: AnnotationLog, new_log: AnnotationLog) -> None:
    """Warn of the answers that are active in `old_log` and inactive in `new_log`."""
    if old_log.tag_set == new_log.tag_set or not (inactive := new_log.answers.aside):
        return
    removed_tags = {
        tag
        for target, tags in inactive.to_target_dict().items()
        for tag in set(tags).intersection(old_log.get_tags(target))
        if not new_log.tag_set.find_tag(tag)
    }
    if removed_tags:
        warn_user(
            f"the answers with {', '.join(sorted(removed_tags)):.200} are set aside until those "
            "tags are in the tag set again: to keep them active, rename the tags first"
        )


def warn_of_conflicts(old_log: AnnotationLog, new_log: AnnotationLog) -> None:
    """List the conflicts of `new_log` that `old_log` does not have."""
    old_conflicts = set(old_log.conflicts)
    if conflicts := [conflict for conflict in new_log.conflicts if conflict not in old_conflicts]:
        listed = "; ".join(map(str, conflicts[:MAX_LISTED_CONFLICTS]))
        if len(conflicts) > MAX_LISTED_CONFLICTS:
            listed += f"; and {len(conflicts) - MAX_LISTED_CONFLICTS:,} more"
        warn_user(f"conflicting answers are kept, and are asked first: {listed}")
