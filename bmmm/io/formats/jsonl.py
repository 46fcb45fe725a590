"""JSON Lines: one object per line, with a field that is a text or a list of tokens."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from typing import Any, override

from bmmm._util.errors import InputError
from bmmm.io.formats.base import N_SAMPLE_LINES, FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence, split_paragraph
from bmmm.io.formats.table import ID_COLUMN_NAMES, REFERENCE_COLUMN_NAMES, TEXT_COLUMN_NAMES

MAX_SENTENCE_LENGTH = 1_000  # A text with more characters is split into sentences.
# The start of an object, which may be in an array, or a whole array of strings.
_FIRST_RECORD = re.compile(r'\[?\s*\{\s*"[^"\n]*"\s*:|\["[^"\n]*",.*"\]\s*(\n|$)')


class JsonLinesFormat(DocumentFormat):
    """JSON Lines. The `text_column` option is the name or number of the field with the text."""

    name = "jsonl"
    supported_options = ("text_column",)
    may_be_tokenized = True
    text_field = ""

    def __str__(self) -> str:
        return f"jsonl (field {self.text_field})"

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        return bool(_FIRST_RECORD.match(head.text))

    @override
    def extract_sentences(self, lines: Iterator[str]) -> Iterator[DocumentSentence]:
        records = (
            (line_number, self._parse_record(line, line_number))
            for line_number, line in enumerate(lines, 1)
            if line.strip()
        )
        sample = list(islice(records, N_SAMPLE_LINES))
        if sample:
            self.text_field = self._select_text_field([record for _, record in sample])
        # Any records before the first that has the field are metadata.
        for line_number, record in dropwhile(
            lambda item: self.text_field not in item[1], chain(sample, records)
        ):
            if self.text_field not in record and self._find_sentence_fields(record):
                raise self.create_error(line_number, f"there is no field {self.text_field!r}")
            value = record.get(self.text_field) or ""
            sentence_id = self._get_record_id(record) or str(line_number)
            if isinstance(value, list) and all(isinstance(word, str) for word in value):
                yield DocumentSentence(sentence_id, " ".join(value), value)
            elif not isinstance(value, str):
                message = f"the field {self.text_field!r} is neither text nor a list of tokens"
                raise self.create_error(line_number, message)
            elif len(value) > MAX_SENTENCE_LENGTH or "\n" in value.strip():
                yield from split_paragraph(sentence_id, value)
            else:
                yield DocumentSentence(sentence_id, value)

    def _parse_record(self, line: str, line_number: int) -> dict[str, Any]:
        """Parse `line` as an object. An array becomes the field `tokens`."""
        try:
            record = json.loads(line)
        except ValueError, RecursionError:
            record = None
        if isinstance(record, list):
            return {"tokens": record}
        if not isinstance(record, dict):
            raise self.create_error(line_number, "JSON Lines needs one complete object per line")
        return record

    def _find_sentence_fields(self, record: dict[str, Any]) -> list[str]:
        """Return the fields of `record`, other than ids, that have a list or a spaced string."""
        return [
            name
            for name, value in record.items()
            if name.lower() not in (*ID_COLUMN_NAMES, *REFERENCE_COLUMN_NAMES[:2])
            or (name == "verse" and not str(value)[-1:].isdecimal())
            if isinstance(value, list) or (isinstance(value, str) and " " in value)
        ]

    def _select_text_field(self, records: list[dict[str, Any]]) -> str:
        """Select by `text_column`, or by a conventional name, or the only field with spaces."""
        text_column = self.read_options.text_column
        largest_record = max(records, key=len)
        names = list(dict.fromkeys(chain(largest_record, *records)))
        if isinstance(text_column, int) and text_column <= len(names):
            return names[text_column - 1]
        if text_column is not None:
            self.check_selection("text column", str(text_column), names)
            return str(text_column)
        for conventional_name in (*TEXT_COLUMN_NAMES, "tokens"):
            for name in names:
                if name.lower() == conventional_name:
                    return name
        sentence_counts = Counter(
            name
            for record in records
            for name in self._find_sentence_fields(record)
            if isinstance(record[name], str)
        )
        max_count = max(sentence_counts.values(), default=0)
        candidates = [name for name, count in sentence_counts.items() if 2 * count >= max_count]
        if len(candidates) != 1:
            raise InputError(
                f"{self.file_name} has the fields {', '.join(names)}: "
                "choose the text with --text-column"
            )
        return candidates[0]

    def _get_record_id(self, record: dict[str, Any]) -> str:
        """Return the verse reference or id of `record`, or "" if it has neither."""
        if all(name in record for name in REFERENCE_COLUMN_NAMES) and self.text_field != "verse":
            return "{book} {chapter}:{verse}".format_map(record)
        for name in ID_COLUMN_NAMES:
            if name in record and name != self.text_field:
                return str(record[name])
        return ""
