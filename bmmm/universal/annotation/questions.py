"""Active learning: select the words to query, and concordance lines that illustrate them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array, argsort_descending
from bmmm.text.corpus import Corpus
from bmmm.universal.annotation.answers import AnnotationTarget, TokenTarget
from bmmm.universal.annotation.log import Conflict
from bmmm.universal.annotation.sentence_matching import TokenLocator

N_EXAMPLES = 3
PREFERRED_SENTENCE_LENGTH = 12
MAX_CANDIDATE_TOKENS = 40
MAX_CONTEXT_TOKENS = 15  # On each side.


class ConcordanceLine(NamedTuple):
    """A token in its context, spaced as it was written. "…" marks a truncation.

    Attributes:
        sentence: The index of its sentence in the corpus, or -1 if it is not from the corpus.
        position: Its index in that sentence.
        id: The sentence's identifier.
        before: The left context.
        word: The token.
        after: The right context.
    """

    sentence: int
    position: int
    id: str
    before: str
    word: str
    after: str

    def __str__(self) -> str:
        return f"{self.before}[{self.word}]{self.after}"


@dataclass(frozen=True)
class Question:
    """A word to annotate.

    Attributes:
        word: Its most frequent form in the text.
        count: Its number of tokens, over all its forms.
        tags: Every tag with its probability, in descending order.
        glosses: The words that translations link it to.
        examples: Some of its occurrences.
        alternatives: If the word has conflicting answers, the tags of each.
        entries: The headwords of a taught dictionary that it matches, with their tags.
        token: For a conflict on one token of the word, that token. It is then the only example.
    """

    word: str
    count: int
    tags: dict[str, float] = field(repr=False)
    glosses: list[str]
    examples: list[ConcordanceLine] = field(repr=False)
    alternatives: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    entries: dict[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    token: TokenTarget | None = field(default=None, repr=False)

    @property
    def target(self) -> AnnotationTarget:
        """The key under which `teach` takes the answer: `token`, or else `word`."""
        return self.token or self.word

    @property
    def guess(self) -> str:
        """The most probable tag."""
        return next(iter(self.tags))

    @property
    def confidence(self) -> float:
        """The probability of `guess`."""
        return self.tags[self.guess]


def select_uncertain_words(
    probabilities: Array, frequencies: Array, is_candidate: Array, max_words: int
) -> Array:
    """Return the indices of up to `max_words` candidates, by decreasing expected error count.

    `probabilities` has shape (n_words, n_tags); `frequencies` and `is_candidate` (n_words,).
    """
    expected_errors = frequencies * (1 - probabilities.max(axis=1))
    candidates = np.flatnonzero(is_candidate)
    return candidates[argsort_descending(expected_errors[candidates])[:max_words]]


def rank_tags(probabilities: Array, names: list[str]) -> Iterator[dict[str, float]]:
    """Yield `Question.tags` for each row of `probabilities`, whose columns have these `names`.

    Columns with the same name are summed, and take the rank of the largest.
    """
    order = np.argsort(-probabilities, axis=1, kind="stable")
    sorted_names = np.array(names, object)[order].tolist()
    sorted_probabilities = np.take_along_axis(probabilities, order, 1).tolist()
    for row_names, row_probabilities in zip(sorted_names, sorted_probabilities, strict=True):
        totals = dict.fromkeys(row_names, 0.0)
        for name, probability in zip(row_names, row_probabilities, strict=True):
            totals[name] += probability
        yield totals


def _build_concordance_line(corpus: Corpus, token_index: int) -> ConcordanceLine:
    sentence_index = int(np.searchsorted(corpus.offsets, token_index, "right")) - 1
    sentence_start, sentence_stop = corpus.offsets[sentence_index : sentence_index + 2].tolist()
    start = max(sentence_start, token_index - MAX_CONTEXT_TOKENS)
    stop = min(sentence_stop, token_index + MAX_CONTEXT_TOKENS + 1)
    words = [corpus.words[word_id] for word_id in corpus.ids[start:stop].tolist()]
    no_space = (
        [False] * len(words) if corpus.no_space is None else corpus.no_space[start:stop].tolist()
    )
    spaced_words = [
        word if is_joined else f"{word} " for word, is_joined in zip(words, no_space, strict=True)
    ]
    center = token_index - start
    before = "".join(spaced_words[:center])
    after = "".join(spaced_words[center:]).removeprefix(words[center]).rstrip()
    return ConcordanceLine(
        sentence=sentence_index,
        position=token_index - sentence_start,
        id=corpus.sentence_ids[sentence_index],
        before=f"… {before}" if start > sentence_start else before,
        word=words[center],
        after=f"{after} …" if stop < sentence_stop else after,
    )


def find_examples(
    corpus: Corpus, word_keys: Array, query_keys: Array, n_examples: int = N_EXAMPLES
) -> Iterator[list[ConcordanceLine]]:
    """Yield concordance lines for each query: distinct trigrams, in medium-length sentences.

    Args:
        corpus: The text to search.
        word_keys: An integer key for each of `corpus.words`.
        query_keys: The key of each query. It matches every word with that key.
        n_examples: The maximum number of lines for each query.
    """
    token_indices = np.flatnonzero(np.isin(word_keys, query_keys)[corpus.ids])
    token_keys = word_keys[corpus.ids[token_indices]]
    order = np.argsort(token_keys, kind="stable")
    token_indices = token_indices[order]
    token_keys = token_keys[order]
    starts = np.searchsorted(token_keys, query_keys, "left")
    stops = np.searchsorted(token_keys, query_keys, "right")
    sentence_indices = np.searchsorted(corpus.offsets, token_indices, "right") - 1
    length_penalties = abs(np.diff(corpus.offsets)[sentence_indices] - PREFERRED_SENTENCE_LENGTH)

    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        sample = slice(start, stop, 1 + (stop - start) // MAX_CANDIDATE_TOKENS)
        candidates = token_indices[sample][np.argsort(length_penalties[sample], kind="stable")]
        tokens_by_trigram: dict[bytes, int] = {}
        for token_index in candidates.tolist():
            trigram = corpus.ids[max(token_index - 1, 0) : token_index + 2].tobytes()
            tokens_by_trigram.setdefault(trigram, token_index)
        selected = list(tokens_by_trigram.values())[:n_examples]
        yield [_build_concordance_line(corpus, token_index) for token_index in selected]


def _find_conflict_examples(
    target: AnnotationTarget, corpus: Corpus | None, locator: TokenLocator
) -> list[ConcordanceLine]:
    if isinstance(target, str):
        if corpus is None:
            return []
        return next(find_examples(corpus, np.arange(len(corpus.words)), corpus.find_ids([target])))
    if corpus is not None and (token_index := locator.find_token(target)) is not None:
        return [_build_concordance_line(corpus, token_index)]
    line = _build_concordance_line(Corpus([target.sentence]), target.position)
    return [line._replace(sentence=-1, id=target.sentence_id)]


def build_conflict_questions(
    conflicts: Iterable[Conflict], tag_names: Sequence[str], corpus: Corpus | None
) -> Iterator[Question]:
    """Yield a question for each conflict on a token, or on a word that the training text lacks.

    Args:
        conflicts: The conflicts. The tags of their answers are equally probable.
        tag_names: The tag set.
        corpus: The text to take example sentences from.
    """
    locator = TokenLocator(corpus or Corpus())
    for conflict in conflicts:
        target, answers, _ = conflict
        candidates = dict.fromkeys(tag for tags in answers for tag in tags)
        tags = dict.fromkeys([*candidates, *tag_names], 0.0)
        tags |= dict.fromkeys(candidates, 1 / len(candidates))
        examples = _find_conflict_examples(target, corpus, locator)
        token = target if isinstance(target, TokenTarget) else None
        yield Question(conflict.word, 1 if token else 0, tags, [], examples, answers, token=token)
