"""Write tags into a Toolbox text, changing only its tag lines and the widths of its columns."""

from collections.abc import Sequence

from bmmm.io.formats.documents import TaggedToken
from bmmm.io.formats.interlinear import PLACEHOLDER
from bmmm.io.formats.toolbox_columns import WidthFunction, is_lexical, list_rows
from bmmm.io.formats.toolbox_fields import Field
from bmmm.io.formats.toolbox_tags import RECORD_MARKER, UnitTags, format_record, list_token_keys
from bmmm.io.formats.toolbox_text import AlignedBlock, FieldBlock, MarkerRoles, ToolboxSentence

_DEFAULT_TAG_MARKER = "ps"
_NOTE_MARKERS = ("n", "cm", "com")  # Prefixes.


def _get_last_line_index(field: Field) -> int:
    """Return the index of the last non-blank line of `field`."""
    offsets = (offset for offset, line in enumerate(field.lines) if line.strip(" \t\v\f"))
    return field.line_index + max(offsets, default=0)


class ToolboxWriter:
    """Collects the edits to a file.

    Args:
        roles: The file's markers.
        measures: The possible units of its columns, in order of preference.
    """

    def __init__(self, roles: MarkerRoles, measures: Sequence[WidthFunction]) -> None:
        # By line index: the lines that replace it, and the lines that are added after it.
        self._replacements: dict[int, list[str]] = {}
        self._insertions: dict[int, list[str]] = {}
        self._roles = roles
        self._measures = measures

    def annotate_sentence(self, sentence: ToolboxSentence, tokens: Sequence[TaggedToken]) -> None:
        """Write the tags of the `tokens` of `sentence`, and record them."""
        words = [token.word for token in tokens]
        keys = list_token_keys(words)
        old_record = sentence.read_record()
        record = dict(old_record)
        for block, aligned_block, units in sentence.iter_aligned_blocks(
            words, self._roles, self._measures
        ):
            if aligned_block.tags is None:
                continue
            cells = list(aligned_block.tags)
            for unit in units:
                UnitTags(aligned_block.bundle, unit, cells).write_tags(tokens, keys, record)
            if cells != aligned_block.tags:
                self._write_block(block, aligned_block, cells)
        if record != old_record:
            self._write_record(sentence, {key: record[key] for key in keys if key in record})

    def apply_edits(self, lines: Sequence[str], line_ends: Sequence[str]) -> str:
        """Return the edited text of the file that has these `lines` and `line_ends`."""
        parts = []
        for index, (line, line_end) in enumerate(zip(lines, line_ends, strict=True)):
            if new_lines := self._replacements.get(index, [line]) + self._insertions.get(index, []):
                parts.append((line_end or line_ends[0] or "\n").join(new_lines) + line_end)
        return "".join(parts)

    def _replace_field(self, field: Field, rows: Sequence[str]) -> None:
        """Replace the value of `field` with `rows`, keeping its trailing white space."""
        old_rows = list_rows(field)
        if list(rows) == [row.rstrip(" \t") for row in old_rows]:
            return
        lines = list(rows)
        for index, old_row in enumerate(old_rows[: len(lines)]):
            lines[index] += old_row[len(old_row.rstrip(" \t")) :]
        if lines:
            lines[0] = field.prefix + ("" if field.prefix[-1].isspace() else " ") + lines[0]
        for line_index in range(field.line_index, _get_last_line_index(field) + 1):
            self._replacements[line_index] = []
        self._replacements[field.line_index] = lines

    def _list_other_tiers(self, block: FieldBlock) -> list[Field]:
        """Return the fields of the bundle that have no role, such as a second gloss line."""
        fields = list(block.preceding_fields)
        last_line_index = _get_last_line_index(block.text)
        for field in block.following_fields.values():
            if field.line_index != last_line_index + 1:  # A blank line ends the bundle.
                break
            last_line_index = _get_last_line_index(field)
            if field.marker not in self._roles and not field.marker.startswith(_NOTE_MARKERS):
                fields.append(field)
        return fields

    def _match_tiers(
        self, block: FieldBlock, aligned_block: AlignedBlock
    ) -> list[tuple[Field, list[str]]]:
        """Return the gloss line and each other line that is aligned with the bundle, with cells."""
        bundle = aligned_block.bundle
        tiers = []
        if (field := block.following_fields.get(self._roles.glosses)) and aligned_block.glosses:
            tiers.append((field, aligned_block.glosses))
        for field in self._list_other_tiers(block) if bundle.is_aligned else ():
            cells = bundle.split_cells(field)
            if cells and bundle.is_aligned and sum(map(bool, cells)) > 1:
                tiers.append((field, cells))
            bundle.is_aligned = True
        return tiers

    def _write_block(
        self, block: FieldBlock, aligned_block: AlignedBlock, cells: list[str]
    ) -> None:
        bundle = aligned_block.bundle
        for word_index, word in enumerate(bundle.words):
            indices = bundle.get_column_indices(word_index)
            is_needed = is_lexical(word) or bundle.is_first_on_line(word_index)
            if is_needed and not any(cells[index] for index in indices):
                cells[indices[0]] = PLACEHOLDER
        tiers = self._match_tiers(block, aligned_block)
        word_rows, morpheme_rows, tag_rows, *other_rows = bundle.render_rows(
            cells, [tier_cells for _, tier_cells in tiers]
        )
        changes = [(block.text, word_rows)]
        changes += ((field, rows) for (field, _), rows in zip(tiers, other_rows, strict=True))
        if field := block.following_fields.get(self._roles.morphemes):
            changes.append((field, morpheme_rows))
        if field := block.following_fields.get(self._roles.tags):
            changes.append((field, tag_rows))
        else:
            tag_rows[0] = f"\\{self._roles.tags or _DEFAULT_TAG_MARKER} {tag_rows[0]}"
            self._insertions[max(_get_last_line_index(field) for field, _ in changes)] = tag_rows
        for field, rows in changes:
            if rows:
                self._replace_field(field, rows)

    def _write_record(self, sentence: ToolboxSentence, record: dict[str, str]) -> None:
        value = format_record(record)
        for index, field in enumerate(sentence.record_fields):
            self._replace_field(field, [] if index else [value])
        if not sentence.record_fields:
            block = sentence.blocks[-1]
            fields = [block.text, *self._list_other_tiers(block)]
            fields += (
                field for field in block.following_fields.values() if field.marker in self._roles
            )
            line_index = max(map(_get_last_line_index, fields))
            self._insertions.setdefault(line_index, []).append(f"\\{RECORD_MARKER} {value}")
