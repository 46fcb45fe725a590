"""The user's answers: tags for word types, and for tokens in sentences."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, Self, cast

import numpy as np

from bmmm.io.archive import compute_content_id
from bmmm.text.corpus import Corpus
from bmmm.text.counts import normalize_nfc

type AllowedTags = tuple[str, ...]
type SentenceWords = tuple[str, ...]
type SentenceKey = tuple[str, SentenceWords]  # A sentence's id and its words.
type AnnotationTarget = str | TokenTarget

SHORT_ID_LENGTH = 8


class TokenTarget(NamedTuple):
    """A token, as it was when it was labeled.

    Attributes:
        sentence_id: The id of its sentence, or "" if that is unknown.
        sentence: The words of its sentence, in NFC.
        position: Its index in `sentence`.
    """

    sentence_id: str
    sentence: SentenceWords
    position: int

    @classmethod
    def from_corpus(cls, corpus: Corpus, token_index: int) -> Self:
        """Return the target for the token of `corpus` at `token_index`."""
        index = int(np.searchsorted(corpus.offsets, token_index, "right")) - 1
        sentence = tuple(map(normalize_nfc, corpus[index]))
        return cls(corpus.sentence_ids[index], sentence, int(token_index - corpus.offsets[index]))

    @property
    def word(self) -> str:
        """The token's word."""
        return self.sentence[self.position]


class AnswerRecord(NamedTuple):
    """An answer as a source states it.

    Attributes:
        target: The word or the token.
        tags: Its tags, not yet validated. None of them means a withdrawal.
        location: Where it was written, for error messages.
        exported_tags: The answer that bmmm had written there, which is empty for a guess, or None
            if bmmm did not write the source.
        is_unedited: Whether this is the answer that bmmm exported, as it was written.
        export_id: The `AnnotationLog.export_id` that the source states, or "".
        is_text_label: Whether the source is a text with a tag layer, and not a sheet.
    """

    target: AnnotationTarget
    tags: Sequence[Any]
    location: str = "the answer"
    exported_tags: Sequence[str] | None = None
    is_unedited: bool = False
    export_id: str = ""
    is_text_label: bool = False


def get_target_word(target: AnnotationTarget) -> str:
    """Return `target` if it is a word, or else its token's word."""
    return target if isinstance(target, str) else target.word


def compute_token_id(token: TokenTarget) -> str:
    """Return a short hash of `token`, by which a sheet can refer to it."""
    return compute_content_id(*token)[:SHORT_ID_LENGTH]


def sort_distinct(tags: Iterable[str]) -> AllowedTags:
    """Return `tags` in their canonical order, without duplicates."""
    return tuple(sorted(set(tags)))


class Answers(frozendict[str, str | list[str]]):
    """An immutable mapping from each answered word to its tag or its list of tags.

    It is a view of an `AnnotationLog`, and `UniversalModel.teach` accepts it as a source. Its order
    is sorted, so that the order in which answers were given has no effect.

    Attributes:
        words: The same mapping, with every value as a tuple.
        tokens: The tags of each labeled token.
        aside: The inactive answers, whose tags are not in the current tag set, or None.
    """

    words: Mapping[str, AllowedTags]
    tokens: Mapping[TokenTarget, AllowedTags]
    aside: Answers | None

    def __new__(
        cls,
        tags_by_target: Mapping[AnnotationTarget, AllowedTags] = frozendict(),
        aside: Answers | None = None,
    ) -> Self:
        """Collect the targets that have tags, and the inactive answers `aside`."""
        words: dict[str, AllowedTags] = {}
        tokens: dict[TokenTarget, AllowedTags] = {}
        for target, tags in tags_by_target.items():
            if tags and isinstance(target, TokenTarget):
                tokens[target] = tags
            elif tags:
                words[cast(str, target)] = tags
        sorted_words = sorted(words.items(), key=itemgetter(0))
        items: dict[str, str | list[str]] = {
            word: tags[0] if len(tags) == 1 else list(tags) for word, tags in sorted_words
        }
        answers = cast(Self, super().__new__(cls, items))
        answers.words = frozendict(sorted_words)
        answers.tokens = frozendict({token: tokens[token] for token in sorted(tokens)})
        answers.aside = aside or None
        return answers

    @cached_property
    def sentences(self) -> Mapping[SentenceWords, tuple[AllowedTags, ...]]:
        """For each labeled sentence, the tags of each token, or () if it has no label.

        Copies of a sentence that differ only in their ids have the union of their labels.
        """
        sentences: dict[SentenceWords, list[AllowedTags]] = {}
        for (_, sentence, position), tags in self.tokens.items():
            if sentence not in sentences:
                sentences[sentence] = [()] * len(sentence)
            labels = sentences[sentence]
            labels[position] = sort_distinct(labels[position] + tags) if labels[position] else tags
        return frozendict({sentence: tuple(sentences[sentence]) for sentence in sorted(sentences)})

    def to_target_dict(self) -> dict[AnnotationTarget, AllowedTags]:
        """Return the tags of each answered word and labeled token, without inactive answers."""
        return dict(chain(self.words.items(), self.tokens.items()))

    @property
    def n_tokens(self) -> int:
        """The number of labeled tokens."""
        return len(self.tokens)

    @property
    def tags(self) -> set[str]:
        """The tags that the active answers use."""
        return set().union(*self.words.values(), *set(self.tokens.values()))

    def __bool__(self) -> bool:
        return bool(self.words or self.tokens or self.aside)

    def __reduce__(self) -> tuple[Any, ...]:
        return Answers, (self.to_target_dict(), self.aside)

    def __repr__(self) -> str:
        return repr(dict(self))
