r"""The tags and glosses of the tokens in a Toolbox bundle, and bmmm's record of what it wrote.

A guess is written with a question mark, as `n?`. The sentence's `\bmmm` field records each tag that
bmmm wrote, as `toka=n?` for a guess or `toka=n!` for an answer, so that a changed tag is the user's
even if it still has the mark.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bmmm.io.formats.documents import TaggedToken
from bmmm.io.formats.interlinear import (
    MORPHEME_BOUNDARIES,
    PLACEHOLDER,
    MorphemeTag,
    derive_word_tag,
    has_boundary,
)
from bmmm.io.formats.toolbox_columns import Bundle, is_lexical
from bmmm.io.tag_status import SourceTag, join_tag_words
from bmmm.text.counts import normalize_nfc

RECORD_MARKER = "bmmm"
_GUESS_MARK = "?"
_ANSWER_MARK = "!"
_TAG_SEPARATOR = "+"  # Between the tags of a word that is several tokens.
_TENTATIVE_TAG = re.compile(r".*[^?]\?")
_MORPHEME_SEPARATOR = re.compile(rf"(?<=[{MORPHEME_BOUNDARIES}])\s+|\s+(?=[{MORPHEME_BOUNDARIES}])")


def is_placeholder(cell: str) -> bool:
    """Return whether `cell` stands for a missing value, as `***`, `-***` and `???` do."""
    return cell != "?" and not cell.strip(f"*?_{MORPHEME_BOUNDARIES}")


def _split_cell(cell: str) -> list[str]:
    """Split `cell` into its morphemes' values."""
    return [cell] if cell.isprintable() and " " not in cell else _MORPHEME_SEPARATOR.split(cell)


def parse_record(value: str) -> dict[str, str]:
    r"""Return the marked tag for each token key in the `value` of a `\bmmm` field."""
    entries = (entry.partition("=") for entry in normalize_nfc(value).split())
    return {key: marked_tag for key, _, marked_tag in entries if marked_tag}


def format_record(record: Mapping[str, str]) -> str:
    """Return the inverse of `parse_record`."""
    return " ".join(f"{key}={marked_tag}" for key, marked_tag in record.items())


def list_token_keys(tokens: Sequence[str]) -> list[str]:
    """Return a distinct key for each of a sentence's `tokens`: `mi`, then `mi#2`."""
    counts: Counter[str] = Counter()
    keys = []
    for token in tokens:
        key = join_tag_words(token).replace("=", "_")
        counts[key] += 1
        keys.append(key if counts[key] == 1 else f"{key}#{counts[key]}")
    return keys


def interpret_tag(written_tag: str | None, recorded_tag: str) -> SourceTag:
    """Return a token's tag, and whether it is a guess and is as bmmm wrote it.

    Args:
        written_tag: The tag as the tag line has it, or None if its morphemes' tags disagree.
        recorded_tag: The token's entry in the record, or "".
    """
    if written_tag is None:
        return SourceTag(recorded_tag[:-1], recorded_tag.endswith(_GUESS_MARK), bool(recorded_tag))
    if recorded_tag:
        spelling = join_tag_words(written_tag)
        if recorded_tag == spelling + _ANSWER_MARK:
            return SourceTag(written_tag, is_exported=True)
        if recorded_tag == spelling and spelling.endswith(_GUESS_MARK):
            return SourceTag(written_tag[:-1], is_guess=True, is_exported=True)
    if _TENTATIVE_TAG.fullmatch(written_tag):
        return SourceTag(written_tag[:-1], is_guess=not recorded_tag)
    return SourceTag(written_tag)


class Unit(NamedTuple):
    """A word or a morpheme, which has one tag cell.

    Attributes:
        column_indices: Its columns.
        token_indices: The indices in the sentence of its tokens, without attached punctuation.
        head_index: The index in `token_indices` of the longest token.
    """

    column_indices: range
    token_indices: list[int]
    head_index: int


def iter_units(
    bundle: Bundle, token_indices_by_word: Sequence[list[int]], tokens: Sequence[str]
) -> Iterator[Unit]:
    """Yield the units of `bundle`.

    Args:
        bundle: The bundle.
        token_indices_by_word: For each of its words, the indices of the word's tokens.
        tokens: The sentence's tokens.
    """
    for word_index, indices in enumerate(token_indices_by_word):
        column_indices = bundle.get_column_indices(word_index)
        if len(indices) > 1:
            indices = [index for index in indices if is_lexical(tokens[index])] or indices[:1]
        if len(indices) == len(column_indices):
            for column_index, index in zip(column_indices, indices, strict=True):
                yield Unit(range(column_index, column_index + 1), [index], 0)
        elif indices:
            lengths = [len(tokens[index]) for index in indices]
            yield Unit(column_indices, indices, lengths.index(max(lengths)))


def join_glosses(cells: Sequence[str]) -> str:
    """Return the gloss of a word whose morphemes have the glosses in `cells`."""
    gloss = ""
    for cell in cells:
        for part in _split_cell(cell):
            if not is_placeholder(part):
                is_joined = not gloss or has_boundary(f"x{gloss}") or has_boundary(f"{part}x")
                gloss += part if is_joined else f"-{part}"
    return gloss


class UnitTags:
    """The morpheme tags of a `unit` of a `bundle`, in the tag line's `cells`, which it edits."""

    def __init__(self, bundle: Bundle, unit: Unit, cells: list[str]) -> None:
        self._unit = unit
        self._cells = cells
        self._parts = {i: _split_cell(cells[i]) for i in unit.column_indices}
        first_index, *other_indices = unit.column_indices
        # A tag line may follow the words, although there is a morpheme line.
        is_word_tag = bool(cells[first_index]) and not any(cells[i] for i in other_indices)
        self._morphemes: dict[tuple[int, int], MorphemeTag] = {}
        for index, parts in self._parts.items():
            is_affix = not is_word_tag and has_boundary(bundle.columns[index].morpheme)
            for part_index, part in enumerate(parts):
                tag = "" if is_placeholder(part) else part
                self._morphemes[index, part_index] = MorphemeTag(
                    tag, is_affix or has_boundary(part)
                )

    def _list_stems(self) -> list[tuple[int, int]]:
        stems = [key for key, morpheme in self._morphemes.items() if not morpheme.is_affix]
        return stems or list(self._morphemes)

    def get_tags(self) -> list[str | None]:
        """Return each token's tag as written: "" for none, or None if the stems' tags disagree."""
        n_tokens = len(self._unit.token_indices)
        tag = derive_word_tag(list(self._morphemes.values()))
        if not tag and any(self._morphemes[key].tag for key in self._list_stems()):
            return [None] * n_tokens
        tags: list[str | None] = [""] * n_tokens
        if tag.count(_TAG_SEPARATOR) == n_tokens - 1:
            tags[:] = ("" if is_placeholder(part) else part for part in tag.split(_TAG_SEPARATOR))
        else:
            tags[self._unit.head_index] = tag
        return tags

    def _set_tag(self, tag: str) -> None:
        """Write `tag` where `derive_word_tag` finds it."""
        morphemes = self._morphemes
        derivations = [key for key, (old, is_affix) in morphemes.items() if is_affix and ">" in old]
        stems = self._list_stems()
        for key in derivations or [key for key in stems if morphemes[key].tag] or stems[:1]:
            index, part_index = key
            prefix = f"{morphemes[key].tag.partition('>')[0]}>" if derivations else ""
            self._parts[index][part_index] = prefix + tag
            self._cells[index] = " ".join(self._parts[index])

    def write_tags(
        self, tokens: Sequence[TaggedToken], keys: Sequence[str], record: dict[str, str]
    ) -> None:
        """Write the unit's new tags, and enter them in `record`.

        Args:
            tokens: The sentence's tokens.
            keys: Their keys in `record`.
            record: The sentence's record.
        """
        old_tags = self.get_tags()
        new_tags = list(old_tags)
        # One tag of the user's for a word of several tokens is not split to make room for guesses.
        is_whole = not any(_TAG_SEPARATOR in self._cells[i] for i in self._unit.column_indices)
        is_closed = is_whole and any(tokens[i].status == "source" for i in self._unit.token_indices)
        for position, index in enumerate(self._unit.token_indices):
            word, tag, status = tokens[index]
            tag = tag.strip(MORPHEME_BOUNDARIES)  # Such a character would make it an affix's tag.
            if status == "source" or not tag:
                continue
            is_guess = status == "guess"
            source = interpret_tag(old_tags[position], record.get(keys[index], ""))
            is_users_guess = source.is_guess and not source.is_exported
            if is_guess and (is_closed or is_users_guess or not is_lexical(word)):
                continue
            record[keys[index]] = join_tag_words(tag) + (_GUESS_MARK if is_guess else _ANSWER_MARK)
            if old_tags[position] is not None:
                new_tags[position] = tag + _GUESS_MARK if is_guess else tag
        if new_tags != old_tags:
            self._set_tag(_TAG_SEPARATOR.join(tag or PLACEHOLDER for tag in new_tags))
