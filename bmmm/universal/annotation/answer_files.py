"""Read the answers in a file. Of a file that bmmm wrote, only the user's changes are answers."""

import logging
import os
from collections.abc import Container, Iterable, Iterator
from functools import cache
from itertools import compress

from bmmm._util.errors import InputError
from bmmm.io.detection import ChunkReader, detect_format
from bmmm.io.dictionary_entries import WordListEntry, normalize_tag, split_tags
from bmmm.io.formats.conllu import SOURCE_STATUS, ConlluFormat, TagRecord
from bmmm.io.input_files import PathLike, get_display_name, read_lines
from bmmm.io.spreadsheets import is_workbook
from bmmm.io.word_lists import find_dictionary_reader
from bmmm.text.corpus import NO_TAG, Corpus
from bmmm.text.counts import normalize_nfc
from bmmm.text.read_options import ReadOptions
from bmmm.universal.annotation.answers import (
    AnswerRecord,
    SentenceKey,
    TokenTarget,
    compute_token_id,
    get_target_word,
)
from bmmm.universal.annotation.baselines import Baseline, LearntRows, find_baseline
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.annotation.returned_sheets import (
    MIN_WORD_LIST_DISTINCT_FRACTION,
    ReturnedSheet,
    read_column_file,
    read_returned_sheets,
)
from bmmm.universal.annotation.sentence_matching import get_sentence_words
from bmmm.universal.annotation.spreadsheets import SKIP_MARKER, TOKEN_CELL
lazy from bmmm.universal.annotation.readers import read_tagged_corpus
lazy from bmmm.universal.model import UniversalModel

logger = logging.getLogger("bmmm.io.answers")  # Commands print the summaries under `bmmm.io`.

# The formats whose tags only `read_corpus` reads.
_ANNOTATED_FORMATS = ("flextext", "elan", "toolbox", "jsonl", ConlluFormat.name)
_CLDF_TEXT_COLUMN = "Analyzed_Word"


class _TagParser:
    """Splits cells into tags, and never splits one of `tag_names`."""

    def __init__(self, tag_names: Iterable[str]) -> None:
        self._names = set(map(normalize_tag, tag_names))
        self._casefolded_names = set(map(str.casefold, self._names))
        self.parse_cell = cache(self._parse_cell)

    def _parse_cell(self, cell: str) -> tuple[str, ...]:
        if cell in ("", NO_TAG, SKIP_MARKER):
            return ()
        return tuple(split_tags(cell, self._casefolded_names))

    def _get_keys(self, cell: str) -> set[str]:
        # Case matters only between two tags of the set, such as `adj` and `Adj`.
        tags = self.parse_cell(cell)
        return {tag if self._has_case_variant(tag) else tag.casefold() for tag in tags}

    def _has_case_variant(self, tag: str) -> bool:
        return sum(name.casefold() == tag.casefold() for name in self._names) > 1

    def is_same_answer(self, first_cell: str, second_cell: str) -> bool:
        """Return whether two cells have the same tags, in any order."""
        return first_cell == second_cell or self._get_keys(first_cell) == self._get_keys(
            second_cell
        )


def _iter_changes(
    sheet: ReturnedSheet, baseline: Baseline, tag_names: Iterable[str]
) -> Iterator[AnswerRecord]:
    """Yield the rows of an export that were edited or confirmed, or were exported as answers."""
    exported_names = {guess for guess in baseline.guesses if guess and ", " not in guess}
    parser = _TagParser({*tag_names, *exported_names})
    confirmed_indices = sheet.find_confirmed_rows()
    rows = zip(sheet.targets, sheet.cells, baseline.answers, baseline.guesses, strict=True)
    for index, (target, cell, answer, guess) in enumerate(rows):
        exported_tags = parser.parse_cell(answer)
        tags = parser.parse_cell(cell)
        is_unedited = baseline.is_prefilled and bool(answer) and parser.is_same_answer(cell, answer)
        if is_unedited:
            tags = exported_tags
            is_answer = index in confirmed_indices or "confirmed" not in sheet.columns
        elif tags:
            is_edited = bool(answer) or not parser.is_same_answer(cell, guess)
            is_answer = is_edited or index in confirmed_indices
        else:
            is_answer = bool(answer) and cell != SKIP_MARKER  # An emptied cell withdraws it.
        if is_answer:
            location = sheet.get_location(index)
            yield AnswerRecord(
                target, tags, location, exported_tags, is_unedited, baseline.export_id
            )


def _iter_listed_answers(sheet: ReturnedSheet, tag_names: Iterable[str]) -> Iterator[AnswerRecord]:
    """Yield every tagged row of the user's own word list."""
    parser = _TagParser(tag_names)
    for index, (target, cell) in enumerate(zip(sheet.targets, sheet.cells, strict=True)):
        if tags := parser.parse_cell(cell):
            yield AnswerRecord(target, tags, sheet.get_location(index))


def _convert_entries(entries: Iterable[WordListEntry], name: str) -> list[AnswerRecord]:
    """Return a record for each word of the dictionary `name`, without unchanged guesses."""
    records: dict[str, AnswerRecord] = {}
    for line_number, spelling, tag, exported_tags, is_guess in entries:
        word = normalize_nfc(spelling)
        if not is_guess and tag != SKIP_MARKER:
            new_record = AnswerRecord(word, (), f"{name}, line {line_number}", exported_tags)
            record = records.get(word, new_record)
            records[word] = record._replace(tags=(*record.tags, tag))
    return [
        record._replace(is_unedited=set(record.tags) == set(record.exported_tags))
        if record.exported_tags
        else record
        for record in records.values()
    ]


def _is_annotated_text(path: PathLike, encoding: str) -> bool:
    """Return whether `path` is a text in a format that has its own tag layer."""
    if is_workbook(path):
        return False
    for _, head, _ in ChunkReader([path], ReadOptions(encoding=encoding)).iter_heads():
        try:
            format_name = detect_format(head).name
        except InputError:  # The file is an ambiguous table, and so it may be a word list.
            return False
        return format_name in _ANNOTATED_FORMATS or _CLDF_TEXT_COLUMN in head.text.split("\n")[0]
    return False


def _is_token_label(record: AnswerRecord, log: AnnotationLog, labels: Container[object]) -> bool:
    """Return whether a dictionary's `record` is unedited, and was exported from token `labels`."""
    word = get_target_word(record.target).casefold()
    tags = map(log.find_renamed_tag, record.tags)
    return record.is_unedited and all((word, tag) in labels for tag in tags)


def _drop_token_labels(records: list[AnswerRecord], log: AnnotationLog) -> list[AnswerRecord]:
    """Remove the entries that a lexicon has because `log` labels their tokens."""
    if not any(record.is_unedited for record in records):
        return records
    labels = {
        (entry.target.word.casefold(), tag)
        for entry in log.entries.values()
        if isinstance(entry.target, TokenTarget)
        for tag in log.get_current_tags(entry)
    }
    return [record for record in records if not _is_token_label(record, log, labels)]


def _restore_sentence_ids(
    records: list[AnswerRecord], sentences: Iterable[SentenceKey], log: AnnotationLog
) -> list[AnswerRecord]:
    """Give the tokens of `records`, from an output that has `sentences`, their ids in `log`."""
    old_ids = log.find_renumbered_sentences(sentences)
    return [
        record._replace(target=target._replace(sentence_id=old_ids[target[:2]]))
        if isinstance(target := record.target, TokenTarget) and target[:2] in old_ids
        else record
        for record in records
    ]


def _mark_conllu_edits(
    records: list[AnswerRecord], corpus: Corpus, path: PathLike, encoding: str
) -> None:
    """Give the edits of bmmm's tags, among the labels of `corpus`, the exported tags in MISC."""
    tags = corpus.confirmed_tags
    misc_fields = read_column_file(read_lines(path, encoding), get_display_name(path)).cells
    if tags is None or len(misc_fields) != corpus.n_tokens:  # CoNLL-U Plus has other layouts.
        return
    is_labeled = (tags.ids != tags.word_ids.get(NO_TAG, -1)).tolist()
    for index, misc in enumerate(compress(misc_fields, is_labeled)):
        record = records[index]
        (status, name, _), _ = TagRecord.split_misc(misc)
        if not record.is_unedited and status not in ("", SOURCE_STATUS):
            exported_tags = () if status == "Guess" else (name,)
            records[index] = record._replace(exported_tags=exported_tags, is_text_label=True)


def _read_labeled_text(path: PathLike, model: UniversalModel, encoding: str) -> list[AnswerRecord]:
    corpus = model.read(path, encoding=encoding)
    records = list(read_tagged_corpus(corpus))
    is_conllu_output = (
        corpus.read_options.format == ConlluFormat.name and corpus.is_guess is not None
    )
    if is_conllu_output:
        _mark_conllu_edits(records, corpus, path, encoding)
    if not (is_conllu_output or any(record.is_unedited for record in records)):
        return records
    words = (get_sentence_words(corpus, index) for index in range(len(corpus)))
    return _restore_sentence_ids(records, zip(corpus.sentence_ids, words, strict=True), model.log)


def _resolve_token_cells(sheet: ReturnedSheet, log: AnnotationLog) -> None:
    """Replace the target of each question on one token of `log` with that token."""
    matches = [isinstance(cell, str) and TOKEN_CELL.fullmatch(cell) for cell in sheet.targets]
    if not any(matches):
        return
    logged_targets = (entry.target for entry in log.entries.values())
    tokens = {compute_token_id(key): key for key in logged_targets if isinstance(key, TokenTarget)}
    sheet.targets = targets = list(sheet.targets)
    for index, match in enumerate(matches):
        if match and sheet.cells[index] not in ("", SKIP_MARKER):
            if match[1] not in tokens:
                raise InputError(
                    f"{sheet.get_location(index)}: the model has no label for the token "
                    f"{match[0]!r:.60}: teach this sheet to the model that asked it"
                )
            targets[index] = tokens[match[1]]


def _check_is_unsorted(sheet: ReturnedSheet) -> None:
    """Reject an exported `sheet` that was read as a word list, but has a row for each token."""
    n_distinct = len(set(sheet.targets))
    if not sheet.is_export and n_distinct < MIN_WORD_LIST_DISTINCT_FRACTION * len(sheet.targets):
        raise InputError(
            f"{sheet.name} is a tagged text without its sentence breaks, so its tokens cannot be "
            "located: restore its rows, or correct an xlsx or CSV output, which may be sorted"
        )


def read_answer_file(
    path: PathLike,
    model: UniversalModel,
    tag_names: Iterable[str],
    encoding: str = "utf-8",
    learn: LearntRows | None = None,
) -> list[AnswerRecord]:
    """Return the answers in a word list, a dictionary, a sheet or a labeled text.

    Args:
        path: The file.
        model: The model that is being taught. Its tags identify guesses that a file does not mark.
        tag_names: The tags that are being taught. A cell that equals one is not split.
        encoding: The encoding of a text file that is neither UTF-8 nor marked as UTF-16.
        learn: As for `UniversalModel.teach`.
    """
    name = get_display_name(path)
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        raise InputError(f"answers must come from a regular file, not from {name}")
    empty_message = f"{name} is empty, or no word in it has a class or tag yet"
    if read_dictionary := find_dictionary_reader(path):
        if not (entries := list(read_dictionary(path, encoding))):
            raise InputError(empty_message)
        return _drop_token_labels(_convert_entries(entries, name), model.log)
    if _is_annotated_text(path, encoding):
        return _read_labeled_text(path, model, encoding)

    sheets = read_returned_sheets(path, model, encoding)
    tag_names = list(tag_names)
    records: list[AnswerRecord] = []
    for sheet in sheets:
        _resolve_token_cells(sheet, model.log)
        if baseline := find_baseline(sheet, path, model, learn):
            if not sheet.is_plain_text:
                _check_is_unsorted(sheet)
            changes = list(_iter_changes(sheet, baseline, tag_names))
            n_edits = sum(not record.is_unedited for record in changes)
            logger.info(
                f"read {sheet.name} as bmmm's own output: "
                f"{n_edits:,} of {len(sheet.cells):,} rows are changed or confirmed"
            )
            sentences = (key[:2] for key in sheet.targets if isinstance(key, TokenTarget))
            records += _restore_sentence_ids(changes, sentences, model.log)
        elif sheet.is_plain_text:
            return _read_labeled_text(path, model, encoding)
        else:
            records += _iter_listed_answers(sheet, tag_names)
    if not records and not any(any(sheet.cells) for sheet in sheets):
        raise InputError(empty_message)
    return records
