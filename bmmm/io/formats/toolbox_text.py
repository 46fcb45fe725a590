"""The structure of a Toolbox text: its markers' roles, its sentences and their bundles."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from bmmm.io.formats.toolbox_columns import Bundle, WidthFunction
from bmmm.io.formats.toolbox_fields import Field, remove_styles
from bmmm.io.formats.toolbox_tags import RECORD_MARKER, Unit, iter_units, parse_record
from bmmm.text.counts import normalize_nfc

_TRANSLATION_MARKER = re.compile(r"(?:f|ft|tf)[-_](?P<language>\w+)|f[enr]?|ft\w*|tf")
_EXAMPLE_TRANSLATION_MARKER = re.compile(r"x[enrp](?P<language>)")
_N_SAMPLE_BLOCKS = 100


class MarkerRoles(NamedTuple):
    """The markers of a file's tiers. Each is "" if the file lacks the tier.

    Attributes:
        first: The first line of a bundle, which is `text` unless the user selected another.
        text: The words.
        morphemes: Their morphemes.
        glosses: The glosses of the morphemes or words.
        tags: Their parts of speech.
        has_references: Whether a sentence is all the text fields that follow one `ref` field.
        is_dictionary: Whether the sentences are a dictionary's examples.
    """

    first: str
    text: str
    morphemes: str
    glosses: str
    tags: str
    has_references: bool
    is_dictionary: bool


class AlignedBlock(NamedTuple):
    """A `bundle` with its `tags` and `glosses` by column. Each is None if it cannot be matched."""

    bundle: Bundle
    tags: list[str] | None
    glosses: list[str] | None


@dataclass(slots=True)
class FieldBlock:
    """A text field, with the fields before it in its bundle and those up to the next bundle.

    Attributes:
        text: The text field.
        preceding_fields: The fields from the bundle's first line up to `text`.
        following_fields: The fields after `text`, by marker.
    """

    text: Field
    preceding_fields: list[Field]
    following_fields: dict[str, Field] = field(default_factory=dict)

    def is_measure_dependent(self, roles: MarkerRoles) -> bool:
        """Return whether the block has tiers to match, and characters that are not ASCII."""
        markers = (roles.morphemes, roles.tags, roles.glosses)
        tiers = list(filter(None, map(self.following_fields.get, markers)))
        return bool(tiers) and not all(
            "".join(tier.lines).isascii() for tier in (self.text, *tiers)
        )

    def align_tiers(self, roles: MarkerRoles, measures: Sequence[WidthFunction]) -> AlignedBlock:
        """Match the tiers, with the first of `measures` that aligns the most items."""
        morphemes, tags, glosses = map(
            self.following_fields.get, (roles.morphemes, roles.tags, roles.glosses)
        )
        if not self.is_measure_dependent(roles):
            measures = measures[:1]
        candidates = []
        for measure in measures:
            bundle = Bundle(self.text, morphemes, measure)
            tag_cells = bundle.split_cells(tags) if bundle.is_matched else None
            candidates.append(AlignedBlock(bundle, tag_cells, bundle.split_cells(glosses)))
            if bundle.n_aligned_items == bundle.n_items:  # No other measure can align more.
                break
            n_filled_cells = sum(bool(cell) for cells in candidates[-1][1:] for cell in cells or ())
            if bundle.is_aligned and n_filled_cells == 2 * len(bundle.columns):
                break
        best = max(candidates, key=lambda candidate: candidate.bundle.n_aligned_items)
        if not best.bundle.is_matched:
            return best
        return AlignedBlock(
            best.bundle,
            best.tags or best.bundle.split_cells(tags, separate=True),
            best.glosses or best.bundle.split_cells(glosses, separate=True),
        )


@dataclass(slots=True)
class ToolboxSentence:
    """A sentence, which is wrapped over one or more bundles.

    Attributes:
        id: Its reference, or its line number.
        blocks: Its bundles.
        translation_fields: The fields of its translations, by language or else by marker.
        record_fields: The fields in which bmmm recorded the tags that it wrote.
    """

    id: str
    blocks: list[FieldBlock] = field(default_factory=list)
    translation_fields: dict[str, list[Field]] = field(default_factory=dict)
    record_fields: list[Field] = field(default_factory=list)

    def read_record(self) -> dict[str, str]:
        """Return the tags that bmmm wrote, as `parse_record` does."""
        return parse_record(" ".join(line for field in self.record_fields for line in field.lines))

    def iter_aligned_blocks(
        self, tokens: Sequence[str], roles: MarkerRoles, measures: Sequence[WidthFunction]
    ) -> Iterator[tuple[FieldBlock, AlignedBlock, list[Unit]]]:
        """Yield each block with its alignment and its units.

        Args:
            tokens: The sentence's tokens.
            roles: The file's markers.
            measures: The possible units of its columns, in order of preference.
        """
        token_index = 0
        for block in self.blocks:
            aligned_block = block.align_tiers(roles, measures)
            text = " ".join(block.text.lines)
            token_indices_by_word: list[list[int]] = []
            for word in aligned_block.bundle.words:
                word = normalize_nfc(remove_styles(word, text))
                first_index = token_index
                offset = 0
                while token_index < len(tokens):
                    token = normalize_nfc(tokens[token_index])
                    if (start := word.find(token, offset)) < 0:
                        break
                    offset = start + len(token)
                    token_index += 1
                token_indices_by_word.append(list(range(first_index, token_index)))
            units = iter_units(aligned_block.bundle, token_indices_by_word, tokens)
            yield block, aligned_block, list(units)


def group_sentences(fields: Sequence[Field], roles: MarkerRoles) -> list[ToolboxSentence]:
    """Group the `fields` of a file whose markers have these `roles`."""
    translation_marker = _EXAMPLE_TRANSLATION_MARKER if roles.is_dictionary else _TRANSLATION_MARKER
    languages = {
        marker: match["language"] or marker
        for marker in {field.marker for field in fields}
        if (match := translation_marker.fullmatch(marker))
    }
    sentences: list[ToolboxSentence] = []
    sentence = None
    block = None
    preceding_fields: list[Field] = []
    for current in fields:
        marker = current.marker
        if marker == roles.text:
            if sentence is None or not roles.has_references:
                sentence = ToolboxSentence(str(current.line_index + 1))
                sentences.append(sentence)
            block = FieldBlock(current, preceding_fields)
            sentence.blocks.append(block)
            preceding_fields = []
        elif marker == "ref" and roles.has_references:
            sentence = ToolboxSentence(current.value or str(current.line_index + 1))
            sentences.append(sentence)
            block = None
            preceding_fields = []
        elif marker in ("id", "lx") and sentence and sentence.blocks:  # The start of a record.
            sentence = None
            block = None
        elif marker == roles.first:
            block = None
            preceding_fields = [current]
        elif sentence and marker == RECORD_MARKER:
            sentence.record_fields.append(current)
        elif sentence and marker in languages:
            sentence.translation_fields.setdefault(languages[marker], []).append(current)
        elif block:
            block.following_fields.setdefault(marker, current)
        elif preceding_fields:
            preceding_fields.append(current)
    return sentences


def rank_measures(
    sentences: Sequence[ToolboxSentence], roles: MarkerRoles, measures: Sequence[WidthFunction]
) -> list[WidthFunction]:
    """Sort `measures` by how many items they align in the first bundles of `sentences`."""
    blocks = (b for sentence in sentences for b in sentence.blocks if b.following_fields)
    scores: Counter[WidthFunction] = Counter()
    for block in islice((b for b in blocks if b.is_measure_dependent(roles)), _N_SAMPLE_BLOCKS):
        for measure in measures:
            scores[measure] += block.align_tiers(roles, [measure]).bundle.n_aligned_items
    return sorted(measures, key=lambda measure: -scores[measure])
