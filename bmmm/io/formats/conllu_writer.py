"""Write classes as CoNLL-U: into the rows of CoNLL-U input, or as new rows for any other input."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from bmmm._util.arrays import Array, deduplicate_sorted, group_rows
from bmmm.io.byte_spans import ByteSpans, interleave_spans
from bmmm.io.formats.base import NO_TAG
from bmmm.io.formats.columns import TokenRows
from bmmm.io.formats.conllu import (
    ESCAPED_BAR,
    GLOSS_KEY,
    LANGUAGE_CODE,
    NO_SPACE_ATTRIBUTE,
    SOURCE_STATUS,
    TAG_COLUMNS,
    TagRecord,
)
from bmmm.io.tag_status import SourceTag, join_tag_words, list_source_tags, select_tag_status
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize, normalize_nfc
from bmmm.text.upos import UPOS
from bmmm.text.verses import format_reference

PLACEHOLDER_UPOS = "X"
# HEAD and DEPREL of the first word of a placeholder tree, and of the other words.
_PLACEHOLDER_FIELDS = frozendict(HEAD=("0", "1"), DEPREL=("root", "dep"))
_TREE_COLUMNS = ("ID", *_PLACEHOLDER_FIELDS)
_INVALID_FORM_SPACE = re.compile(r"\s\s+|[\t\r\n]")


def _select_strings(strings: Sequence[str], indices: Array) -> ByteSpans:
    return ByteSpans.from_strings(strings).take(indices)


@dataclass(frozen=True)
class ConlluTagger:
    """Computes the fields that hold a token's class.

    Attributes:
        names: The name of each class.
        upos_mapping: For a custom tag set, the UPOS of each name. Otherwise it is empty.
        overwrite: Whether any different class replaces a confirmed tag.
        placeholder_tree: Whether sentences without a tree get a flat one, and every word a UPOS.
    """

    names: Sequence[str]
    upos_mapping: Mapping[str, str] = frozendict()
    overwrite: bool = False
    placeholder_tree: bool = False

    @cached_property
    def upos_by_xpos(self) -> dict[str, str]:
        """`upos_mapping`, with each name as it is written in XPOS."""
        return {join_tag_words(name): upos for name, upos in self.upos_mapping.items()}

    def compute_fields(
        self, upos: str, xpos: str, misc: str, label: int, answer_kind: int
    ) -> tuple[str, str, str]:
        """Return the new UPOS, XPOS and MISC of a row that has `upos`, `xpos` and `misc`.

        Args:
            upos: The row's UPOS.
            xpos: The row's XPOS.
            misc: The row's MISC.
            label: The token's index in `names`.
            answer_kind: The token's value in `Model.find_answered_tokens`.
        """
        old_record, attributes = TagRecord.split_misc(misc)
        old_upos = old_record.classify_tag(upos, is_upos=True)
        old_xpos = old_record.classify_tag(xpos, is_upos=False)
        # An earlier guess must not outlast its record, or it would pass for the user's tag.
        upos = NO_TAG if old_upos.is_guess else upos
        xpos = NO_TAG if old_xpos.is_guess else xpos

        name = join_tag_words(self.names[label])
        is_upos = name in UPOS and not self.upos_mapping
        is_class_number = name.isdecimal() and not self.upos_mapping
        old_tag = old_upos if is_upos else old_xpos
        status = select_tag_status(old_tag, name, answer_kind, self.overwrite)
        if status != "source" and is_upos:
            upos = name
        elif status != "source" and not is_class_number:
            xpos = name
        is_same_answer = status == "source" and old_tag.is_exported and old_tag.tag == name
        recorded_status = old_record.status if is_same_answer else status.title()

        derived_upos = ""
        if not is_upos and (self.upos_mapping or self.placeholder_tree):
            derived_upos = self.upos_by_xpos.get(xpos) or self.upos_by_xpos.get(name, "")
            if upos in ("", NO_TAG) or (self.overwrite and derived_upos not in ("", upos)):
                upos = derived_upos = derived_upos or PLACEHOLDER_UPOS
            elif self.upos_mapping:
                derived_upos = SOURCE_STATUS
        return upos, xpos, TagRecord(recorded_status, name, derived_upos).format_misc(attributes)

    def annotate_rows(
        self, rows: TokenRows, column_names: Sequence[str], labels: Array, answer_kinds: Array
    ) -> bytes:
        """Return the chunk of `rows` with each token's class. All other bytes are preserved.

        Args:
            rows: The parsed chunk.
            column_names: Its columns.
            labels: Each token's index in `names`, with shape (n_tokens,).
            answer_kinds: Each token's value in `Model.find_answered_tokens`.
        """
        if not len(rows):
            return rows.fields.data
        used_names = (*TAG_COLUMNS, *(_TREE_COLUMNS if self.placeholder_tree else ()))
        old_columns = {
            name: rows.get_column(index)
            for index, name in enumerate(column_names)
            if name in used_names
        }
        values, ids = zip(*(old_columns[name].factorize() for name in TAG_COLUMNS), strict=True)
        distinct_rows, row_ids = group_rows(*ids, labels, answer_kinds)
        new_rows = [
            self.compute_fields(values[0][upos_id], values[1][xpos_id], values[2][misc_id], *rest)
            for upos_id, xpos_id, misc_id, *rest in distinct_rows
        ]
        new_columns = {
            name: _select_strings(fields, row_ids)
            for name, fields in zip(TAG_COLUMNS, zip(*new_rows, strict=True), strict=True)
        }
        if all(name in old_columns for name in _TREE_COLUMNS):
            new_columns |= _build_placeholder_columns(rows, old_columns)

        data = rows.fields.data
        names = [name for name in old_columns if name in new_columns]
        parts = [new_columns[names[0]]]
        for left, right in pairwise(names):
            gaps = ByteSpans(data, old_columns[left].ends, old_columns[right].starts)
            parts += gaps, new_columns[right]
        replaced = ByteSpans(data, old_columns[names[0]].starts, old_columns[names[-1]].ends)
        return replaced.replace_spans(*parts)


def _build_placeholder_columns(
    rows: TokenRows, columns: Mapping[str, ByteSpans]
) -> dict[str, ByteSpans]:
    """Return HEAD and DEPREL, with a flat tree in each sentence of `rows` that has no HEAD."""
    offsets = deduplicate_sorted(np.concatenate([[0], rows.breaks, [len(rows)]]))
    has_head = columns["HEAD"].apply_predicate(str.isdecimal)
    has_tree = np.logical_or.reduceat(has_head, offsets[:-1]).repeat(np.diff(offsets))
    is_dependent = columns["ID"].apply_predicate("1".__ne__)
    new_columns = {}
    for name, placeholders in _PLACEHOLDER_FIELDS.items():
        values, ids = columns[name].factorize()
        indices = np.where(has_tree, len(placeholders) + ids, is_dependent)
        new_columns[name] = _select_strings([*placeholders, *values], indices)
    return new_columns


def _sanitize_sentence_id(sentence_id: str) -> str:
    if sentence_id.isdecimal():
        return sentence_id
    return "_".join(normalize_nfc(sentence_id).replace("/", " ").split())


def _sanitize_form(word: str) -> str:
    """Remove the white space that a FORM may not have: leading, trailing or repeated."""
    return word if word.isalpha() else _INVALID_FORM_SPACE.sub(" ", word.strip()) or NO_TAG


def _sanitize_value(value: str) -> str:
    return " ".join(normalize_nfc(value).split())


def _format_translation_key(language: str) -> str:
    if LANGUAGE_CODE.fullmatch(language):
        return f"text_{language}"
    return (
        f"translation[{_sanitize_value(language).replace(']', ')')}]" if language else "translation"
    )


class ConlluEncoder:
    """Encodes successive corpora as the sentences of one file, with unique sentence ids.

    Args:
        tagger: Computes the fields that hold each token's class.
    """

    def __init__(self, tagger: ConlluTagger) -> None:
        self._tagger = tagger
        self._id_counts: Counter[str] = Counter()

    def encode_corpus(self, corpus: Corpus, labels: Array, answer_kinds: Array) -> bytes:
        """Return `corpus` as CoNLL-U, with `labels` and `answer_kinds` as for `annotate_rows`."""
        if not corpus.words:
            return b""
        sentence_indices = np.flatnonzero(np.diff(corpus.offsets))  # Empty sentences are skipped.
        starts = corpus.offsets[sentence_indices]
        ends = corpus.offsets[sentence_indices + 1]
        positions = np.arange(len(labels)) - starts.repeat(ends - starts)
        # These two flags are integers, because they index pairs of strings.
        is_last = np.zeros(len(labels), np.int64)
        is_last[ends - 1] = 1
        no_space = np.zeros_like(is_last)
        if corpus.no_space is not None:
            no_space = corpus.no_space * (1 - is_last)

        forms = _select_strings([_sanitize_form(word) for word in corpus.words], corpus.ids)
        separators = _select_strings([" ", "", "\n"], no_space + 2 * is_last)
        texts = interleave_spans(forms, separators).decode().split("\n")
        comments = self._format_comments(corpus, sentence_indices, texts)
        comment_indices = np.full(len(labels), -1)
        comment_indices[starts] = np.arange(len(starts))
        row_ids = [f"{position + 1}\t" for position in range(positions.max() + 1)]
        return interleave_spans(
            _select_strings([*comments, ""], comment_indices),
            _select_strings(row_ids, positions),
            forms,
            self._encode_row_ends(corpus, labels, answer_kinds, no_space, positions > 0),
            _select_strings(["", "\n"], is_last),
        )

    def _format_comments(
        self, corpus: Corpus, sentence_indices: Array, texts: list[str]
    ) -> list[str]:
        """Return the id, text and translation comments of each sentence in `sentence_indices`."""
        # Ids made from line numbers never repeat, so they need not be held in memory.
        has_explicit_ids = any(origin.ids for origin in corpus.origins)
        format_id = self._allocate_unique_id if has_explicit_ids else _sanitize_sentence_id
        comments = [
            f"# sent_id = {format_id(corpus.sentence_ids[index])}\n# text = {text}\n"
            for index, text in zip(sentence_indices.tolist(), texts, strict=False)
        ]
        for comment_index, index in enumerate(
            sentence_indices.tolist() if has_explicit_ids else ()
        ):
            sentence_id = corpus.sentence_ids[index]
            if (reference := format_reference(sentence_id)) != sentence_id:
                comments[comment_index] += f"# reference = {reference}\n"
        for language, translation in corpus.translations.items():
            key = _format_translation_key(language)
            for comment_index, index in enumerate(sentence_indices.tolist()):
                if text := _sanitize_value(translation.text(index)):
                    comments[comment_index] += f"# {key} = {text}\n"
        return comments

    def _allocate_unique_id(self, sentence_id: str) -> str:
        """Sanitize `sentence_id`, and append `-2`, `-3` and so on if it has been used."""
        sentence_id = _sanitize_sentence_id(sentence_id)
        self._id_counts[sentence_id] += 1
        while (count := self._id_counts[sentence_id]) > 1:
            sentence_id = f"{sentence_id}-{count}"
            self._id_counts[sentence_id] += 1
        return sentence_id

    def _encode_row_ends(
        self, corpus: Corpus, labels: Array, answer_kinds: Array, no_space: Array, has_head: Array
    ) -> ByteSpans:
        """Return each token's bytes after FORM. `has_head` is False for a sentence's first word."""
        source_tags, source_ids = list_source_tags(corpus)
        glosses = [""]
        gloss_ids = np.zeros_like(labels)
        if corpus.glosses is not None:
            glosses, gloss_ids = factorize(chain.from_iterable(corpus.glosses))
        trees = [f"{NO_TAG}\t{NO_TAG}"] * 2
        if self._tagger.placeholder_tree:
            trees = list(map("\t".join, zip(*_PLACEHOLDER_FIELDS.values(), strict=True)))

        distinct_rows, row_ids = group_rows(
            source_ids, gloss_ids, no_space, has_head, labels, answer_kinds
        )
        row_ends = []
        for source_id, gloss_id, is_joined, tree_index, label, answer_kind in distinct_rows:
            gloss = _sanitize_value(glosses[gloss_id]).replace("|", ESCAPED_BAR)
            attributes = [f"{GLOSS_KEY}={gloss}"] if gloss else []
            attributes += [NO_SPACE_ATTRIBUTE] * is_joined
            fields = self._format_source_fields(source_tags[source_id], attributes)
            upos, xpos, misc = self._tagger.compute_fields(*fields, label, answer_kind)
            row_ends.append(f"\t_\t{upos}\t{xpos}\t_\t{trees[tree_index]}\t_\t{misc}\n")
        return _select_strings(row_ends, row_ids)

    def _format_source_fields(
        self, source: SourceTag, attributes: list[str]
    ) -> tuple[str, str, str]:
        """Return the UPOS, XPOS and MISC that hold the tag `source` and the MISC `attributes`."""
        tag = join_tag_words(source.tag)
        misc = "|".join(attributes)
        if source.is_guess or not tag:
            return NO_TAG, NO_TAG, misc
        if source.is_exported:
            misc = TagRecord("Answer", tag).format_misc(attributes)
        if tag in UPOS and tag not in self._tagger.upos_mapping:
            return tag, NO_TAG, misc
        return NO_TAG, tag, misc
