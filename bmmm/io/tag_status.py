"""The rule, shared by all output formats, for whether a token keeps its file's tag."""

from collections.abc import Sequence
from itertools import batched
from typing import Literal, NamedTuple, Protocol

import numpy as np

from bmmm._util.arrays import Array, group_rows
from bmmm.text.corpus import NO_TAG, Corpus
from bmmm.text.counts import Counts, normalize_nfc

# The values of `Model.find_answered_tokens`.
GUESS = 0
WORD_ANSWER = 1
TOKEN_LABEL = 2

# Tags are a program's if they agree with its own more closely than independent tagging does:
# overall, or without exception in many long runs.
MIN_COMPARED_ROWS = 100
MIN_AGREEMENT = 0.97
RUN_LENGTH = 100
MIN_EXACT_RUN_FRACTION = 0.25
MIN_EXACT_RUNS = 3

type TagStatus = Literal["source", "answer", "guess"]


class Labeler(Protocol):
    """The part of a model's interface that tagging files requires."""

    @property
    def names(self) -> Sequence[str]:
        """The name of each class."""

    @property
    def needs_tokens(self) -> bool:
        """Whether to call `label_tokens` and not `label_words`."""

    @property
    def is_teachable(self) -> bool:
        """Whether corrections to the output can be taught back."""

    @property
    def export_id(self) -> str:
        """The id of the state of a teachable model's answers."""

    def label_words(self, text: Counts, /) -> Array:
        """Return the class of each word type in `text`."""

    def label_tokens(self, corpus: Corpus, /) -> Array:
        """Return the class of each token in `corpus`."""

    def get_pins(self, text: Counts, /) -> Array:
        """Return the pinned class of each word type in `text`, or -1."""

    def find_answered_tokens(self, corpus: Corpus, /) -> Array:
        """Return `GUESS`, `WORD_ANSWER` or `TOKEN_LABEL` for each token in `corpus`."""


class SourceTag(NamedTuple):
    """A token's tag in its file, or "" for none. The flags are as in `Corpus`."""

    tag: str = ""
    is_guess: bool = False
    is_exported: bool = False


def list_source_tags(corpus: Corpus) -> tuple[list[SourceTag], Array]:
    """Return the distinct source tags of `corpus`, and each token's index in them."""
    zeros = np.zeros(len(corpus.ids), np.int8)
    if corpus.tags is None:
        return [SourceTag()], zeros
    flags = [zeros if array is None else array for array in (corpus.is_guess, corpus.is_exported)]
    distinct_rows, row_ids = group_rows(corpus.tags.ids, *flags)
    tags = ["" if tag == NO_TAG else tag for tag in corpus.tags.words]
    source_tags = [
        SourceTag(tags[tag_id], bool(is_guess), bool(is_exported))
        for tag_id, is_guess, is_exported in distinct_rows
    ]
    return source_tags, row_ids


def has_copied_tags(matches: Sequence[bool]) -> bool:
    """Return whether a file has a program's tags, given whether each row `matches` the program."""
    if len(matches) < MIN_COMPARED_ROWS:
        return False
    exact_runs = list(map(all, batched(matches, RUN_LENGTH, strict=False)))
    min_exact_runs = max(MIN_EXACT_RUNS, MIN_EXACT_RUN_FRACTION * len(exact_runs))
    return sum(exact_runs) >= min_exact_runs or sum(matches) >= MIN_AGREEMENT * len(matches)


def join_tag_words(tag: str) -> str:
    """Return `tag` in NFC with "_" for white space, as formats that forbid spaces write it."""
    return "_".join(normalize_nfc(tag).split())


def select_tag_status(source: SourceTag, name: str, answer_kind: int, overwrite: bool) -> TagStatus:
    """Return "source" if a token keeps the tag `source`, and otherwise the status of its new tag.

    A confirmed tag is replaced only by a token label. One that bmmm wrote is also replaced by a
    word answer, which is newer.

    Args:
        source: The token's tag in its file.
        name: The name of the class that the model gives the token.
        answer_kind: `GUESS`, `WORD_ANSWER` or `TOKEN_LABEL`.
        overwrite: Whether any different class replaces a confirmed tag.
    """
    if source.tag and not source.is_guess:
        min_answer_kind = WORD_ANSWER if source.is_exported else TOKEN_LABEL
        is_replaceable = overwrite or answer_kind >= min_answer_kind
        if not is_replaceable or join_tag_words(source.tag) == join_tag_words(name):
            return "source"
    return "guess" if answer_kind == GUESS else "answer"
