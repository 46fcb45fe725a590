"""The example table of a CLDF dataset: interlinear sentences, in columns with standard names."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import override
lazy from difflib import SequenceMatcher

from bmmm._util.errors import InputError
from bmmm.io.dialects import MAX_TITLE_ROWS, Dialect
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence
from bmmm.text.counts import normalize_nfc
from bmmm.text.tokenizer import tokenize

TEXT_COLUMN = "primary_text"
ANALYSIS_COLUMN = "analyzed_word"
TAG_COLUMN = "part_of_speech"
GLOSS_COLUMN = "gloss"
TRANSLATION_COLUMN = "translated_text"

_HEADER = re.compile(r'(?:^|[,;\t]) *"?(?:primary[_ ]text|analyzed[_ ]word)"? *(?:$|[,;\t])', re.I)
_MORPHEME_BOUNDARY = re.compile("[-=]")
_AFFIX_TAG = re.compile("suf|pref|[sp]fx|affix|infix|circumfix|deriv|infl|clit", re.I)
_LEXICAL_GLOSS = re.compile(r"(?:^|\.)[^\W\dA-Z_]{2}")
_ANALYSIS_PUNCTUATION = re.compile("[-=.,!?]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_N_CACHED_ANALYSES = 1 << 13

type _Record = dict[str, str]  # A row's cells, by column name.


def _normalize_name(column_name: str) -> str:
    return "_".join(column_name.lower().split())


def _find_header_line(head: FileHead) -> int | None:
    """Return the index of the header in `head.all_lines`, which title rows may precede."""
    lines = head.all_lines[:MAX_TITLE_ROWS]
    return next((index for index, line in enumerate(lines) if _HEADER.search(line)), None)


@lru_cache(_N_CACHED_ANALYSES)
def _select_stem_tag(tag: str, analysis: str, gloss: str) -> str:
    """Return the stem's part of a `tag` such as `pref-v-suf`, which has a part for each morph."""
    tags = _MORPHEME_BOUNDARY.split(tag)
    morphs = _MORPHEME_BOUNDARY.split(analysis)
    if len(tags) == 1 or len(tags) != len(morphs):
        return tag
    glosses = _MORPHEME_BOUNDARY.split(gloss) + [""] * len(tags)

    def score_morph(index: int) -> tuple[bool, bool, int]:
        is_affix = not tags[index] or _AFFIX_TAG.search(tags[index])
        return not is_affix, bool(_LEXICAL_GLOSS.search(glosses[index])), len(morphs[index])

    return tags[max(range(len(tags)), key=score_morph)]


def _align_analyses(strings: Sequence[str], analyses: Sequence[str]) -> dict[int, int]:
    """Map indices in the text's space-separated `strings` to indices in `analyses`."""
    string_indices = [index for index, text in enumerate(strings) if _LETTER_OR_DIGIT.search(text)]
    indices = [index for index, text in enumerate(analyses) if _LETTER_OR_DIGIT.search(text)]
    if len(string_indices) == len(indices):
        return dict(zip(string_indices, indices, strict=True))
    matcher = SequenceMatcher(
        a=["".join(_LETTER_OR_DIGIT.findall(strings[index])).lower() for index in string_indices],
        b=["".join(_LETTER_OR_DIGIT.findall(analyses[index])).lower() for index in indices],
    )
    alignment: dict[int, int] = {}
    for _, start, end, other_start, other_end in matcher.get_opcodes():
        if end - start == other_end - other_start:
            alignment |= dict(zip(string_indices[start:end], indices[other_start:], strict=False))
    return alignment


def _split_punctuation(string: str, letters: str, analysis: str) -> tuple[str, str, str]:
    """Split `string` into punctuation, a word and punctuation. `letters` are not punctuation."""
    if string.isalpha():
        return "", string, ""
    # A mark such as an apostrophe is a letter if the word's `analysis` has it too.
    letters += _ANALYSIS_PUNCTUATION.sub("", analysis)
    word_indices = [
        index for index, character in enumerate(string) if unicodedata.category(character)[0] != "P"
    ]
    start = word_indices[0]
    end = word_indices[-1] + 1
    start -= start > 0 and string[start - 1] in letters
    end += end < len(string) and string[end] in letters
    return string[:start], string[start:end], string[end:]


class CldfFormat(DocumentFormat):
    """A CLDF `ExampleTable`. The `tier` option is a `Language_ID`.

    The tokens are the words of `Primary_Text` as written. `Analyzed_Word` determines which tag and
    gloss each has. A row that only translates another row is merged into it.
    """

    name = "cldf"
    supported_options = ("text_column", "tier", "tag_tier", "gloss_tier")

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        header_index = _find_header_line(head)
        if header_index is None:
            raise InputError(f"{head.name} is not a CLDF example table: it has no Primary_Text")
        self._header_line_number = header_index + 1
        delimiter = max(",;\t", key=head.all_lines[header_index].count)
        self._dialect = Dialect(delimiter, is_quoted=True)
        self._text_column = TEXT_COLUMN
        self._tag_column = _normalize_name(self.read_options.tag_tier or TAG_COLUMN)
        self._gloss_column = _normalize_name(self.read_options.gloss_tier or GLOSS_COLUMN)

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        index = _find_header_line(head)
        return index is not None and len(re.split("[,;\t]", head.all_lines[index])) > 1

    def _select_columns(self, names: list[str]) -> None:
        """Set the text column, and check that the selected columns are among `names`."""
        options = self.read_options
        if isinstance(options.text_column, int):
            numbers = [str(number) for number in range(1, len(names) + 1)]
            self.check_selection("text column", str(options.text_column), numbers)
            self._text_column = names[options.text_column - 1]
        elif options.text_column or TEXT_COLUMN not in names:
            self._text_column = _normalize_name(options.text_column or ANALYSIS_COLUMN)
        for selection in filter(None, (self._text_column, options.tag_tier, options.gloss_tier)):
            self.check_selection("column", _normalize_name(selection), names)

    def _iter_records(self, lines: Iterator[str]) -> Iterator[_Record]:
        names: list[str] = []
        # The cells are not stripped, because a leading tab stands for a word with no tag.
        for line_number, cells in self._dialect.parse_raw_rows(lines, self.file_name):
            if line_number < self._header_line_number or not "".join(cells).strip():
                continue
            if not names:
                names = list(map(_normalize_name, cells))
                self._select_columns(names)
                continue
            if "".join(cells[len(names) :]).strip():
                message = f"found {len(cells)} columns, expected {len(names)}"
                raise self.create_error(line_number, message)
            record = dict(zip(names, cells, strict=False))
            record["id"] = record.get("id", "").strip() or str(line_number)
            yield record

    def _select_language(self, records: list[_Record]) -> list[_Record]:
        """Return the `records` of the language that `tier` names, or of the only language."""
        records_by_language: dict[str, list[_Record]] = {}
        for record in records:
            language = normalize_nfc(record.get("language_id", "").strip())
            records_by_language.setdefault(language, []).append(record)
        languages = list(filter(None, records_by_language))
        if tier := normalize_nfc(self.read_options.tier or ""):
            self.check_selection("Language_ID", tier, languages)
            return records_by_language[tier]
        if len(languages) > 1:
            raise InputError(
                f"{self.file_name} has examples in {len(languages)} languages: "
                f"choose one of {', '.join(languages):.200} with --tier"
            )
        return records

    @override
    def extract_sentences(self, lines: Iterator[str]) -> Iterator[DocumentSentence]:
        records = self._select_language(list(self._iter_records(lines)))
        translations_by_id: dict[str, dict[str, str]] = {record["id"]: {} for record in records}
        examples: list[_Record] = []
        for record in records:
            language = record.get("meta_language_id", "").strip()
            main_id = record.get("main_example_id", "").strip()
            if main_id not in translations_by_id:
                main_id = record["id"]
                if examples and record.get(TEXT_COLUMN) == examples[-1].get(TEXT_COLUMN, ""):
                    previous_languages = translations_by_id[examples[-1]["id"]]
                    if language and previous_languages and language not in previous_languages:
                        main_id = examples[-1]["id"]
            if main_id == record["id"]:
                examples.append(record)
            if translation := record.get(TRANSLATION_COLUMN, "").strip():
                translations_by_id[main_id].setdefault(language, translation)
        for record in examples:
            yield self._build_sentence(record, translations_by_id[record["id"]])

    def _build_sentence(self, record: _Record, translations: dict[str, str]) -> DocumentSentence:
        strings = record.get(self._text_column, "").split()
        sentence = DocumentSentence(record["id"], " ".join(strings))
        if self._text_column not in (TEXT_COLUMN, ANALYSIS_COLUMN):
            return sentence
        cells = [record.get(name, "") for name in (self._tag_column, self._gloss_column)]
        if not any(cells):
            return sentence._replace(translations=translations)
        cells.append(record.get(ANALYSIS_COLUMN) or "\t".join(strings))
        tags, glosses, analyses = map(_split_list, cells)
        for values in (tags, glosses):
            if len(values) > len(analyses):  # Which word has which value is unknown.
                values.clear()
            values += [""] * (len(analyses) - len(values))

        alignment = _align_analyses(strings, analyses)
        letters = self.read_options.letters or ""
        tokens: list[tuple[str, str, str]] = []
        for string_index, string in enumerate(strings):
            if (index := alignment.get(string_index)) is None:
                tokens += ((word, "", "") for word in tokenize(string, letters))
                continue
            prefix, word, suffix = _split_punctuation(string, letters, analyses[index])
            tag = _select_stem_tag(tags[index], analyses[index], glosses[index])
            if prefix:
                tokens += ((mark, "", "") for mark in tokenize(prefix))
            tokens.append((word, tag, glosses[index]))
            if suffix:
                tokens += ((mark, "", "") for mark in tokenize(suffix))
        return sentence._replace(
            words=[word for word, _, _ in tokens],
            tags=[tag for _, tag, _ in tokens],
            glosses=[gloss for _, _, gloss in tokens],
            translations=translations,
        )


def _split_list(cell: str) -> list[str]:
    r"""Split a list-valued `cell` at tabs or at `\t`, or else at spaces."""
    cell = cell.replace("\\t", "\t") if "\t" not in cell else cell
    return [value.strip() for value in cell.split("\t")] if "\t" in cell else cell.split()
