"""The tags that the answers allow for each word and each labeled token.

A mask has a boolean for each tag, which is true if the tag is allowed. A mask that is all false
means that there is no answer, and allows every tag.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, concatenate_ranges
from bmmm._util.sparse import encode_one_hot
from bmmm.io.tag_status import GUESS, TOKEN_LABEL, WORD_ANSWER
from bmmm.text.corpus import NO_TAG, Corpus
from bmmm.text.counts import Counts, build_index, factorize, find_ids
from bmmm.universal.adaptation.hashed_features import hash_sentences
from bmmm.universal.annotation.answers import AllowedTags, Answers, SentenceWords
from bmmm.universal.annotation.sentence_matching import (
    SimilarSentenceIndex,
    align_revision,
    get_sentence_words,
    is_positional_id,
)
from bmmm.universal.annotation.tagset import TagSet
from bmmm.universal.evidence.dictionary import (
    MIN_ABSENT_HEADWORDS,
    MIN_RELIABLE_HEADWORD_LENGTH,
    StemIndex,
)
from bmmm.universal.word_table import WordLookup, WordTable


def mask_disallowed_tags(logits: Array, masks: Array) -> Array:
    """Set `logits` to -inf in place where `masks`, of the same shape, disallow a tag."""
    if np.count_nonzero(masks):
        rows = np.flatnonzero(masks.any(axis=1))
        logits[rows] = np.where(masks[rows], logits[rows], -np.inf)
    return logits


class AnsweredWords(NamedTuple):
    """The word answers, merged by normalized form.

    Attributes:
        lookup: The lookup of the answered words.
        normalized_ids: Their distinct normalized ids, in ascending order.
        masks: For each of those, the union of its forms' masks.
    """

    lookup: WordLookup
    normalized_ids: Array
    masks: Array


class LabeledSentences(NamedTuple):
    """The sentences that have labels, and a mask for each of their tokens."""

    corpus: Corpus
    masks: Array


class _WordMaskTable(NamedTuple):
    """The word answers, indexed for the lookup of any text's words.

    Attributes:
        table_masks: The mask of each normalized word of the word table.
        oov_masks: The mask of each answered form that the table lacks, then an empty mask.
        oov_index: The row in `oov_masks` of each of those forms.
        answer_index: The position of each word in `Answers.words`.
    """

    table_masks: Array
    oov_masks: Array
    oov_index: dict[str, int]
    answer_index: dict[str, int]


@dataclass(frozen=True)
class TagConstraints:
    """Resolves `answers` into masks over `tag_set`, for the words of any text.

    A word's answer also applies to the unanswered words with the same normalized form. A token's
    label applies wherever its whole sentence occurs, and in an edit of that sentence. It
    overrides its word's answer.
    """

    word_table: WordTable
    tag_set: TagSet
    answers: Answers

    def drop_word_answers(self) -> Self:
        """Return the constraints of the token labels alone."""
        return replace(self, answers=Answers(dict(self.answers.tokens.items())))

    def _build_masks(self, labels: Sequence[AllowedTags]) -> Array:
        distinct_labels, rows = factorize(labels)
        masks = np.zeros((len(distinct_labels), len(self.tag_set.names)), bool)
        for mask, tags in zip(masks, distinct_labels, strict=True):
            mask[[self.tag_set.tag_ids[tag] for tag in tags]] = True
        return masks[rows]

    @cached_property
    def _answer_masks(self) -> Array:
        """The mask of each of `answers.words`."""
        return self._build_masks(list(self.answers.words.values()))

    @cached_property
    def answered_words(self) -> AnsweredWords:
        """The word answers, merged by normalized form."""
        lookup = self.word_table.look_up_words(list(self.answers.words))
        normalized_ids, indices = np.unique(lookup.normalized_ids, return_inverse=True)
        masks = encode_one_hot(indices, len(normalized_ids)).T @ self._answer_masks > 0
        return AnsweredWords(lookup, normalized_ids, masks)

    @cached_property
    def stem_index(self) -> StemIndex | None:
        """The answered words as stems, or None if the answers are not a dictionary."""
        if len(self.answers.words) < MIN_ABSENT_HEADWORDS:
            return None
        if len(self.answered_words.lookup.oov_forms) < MIN_ABSENT_HEADWORDS:
            return None
        return StemIndex.from_headwords(list(self.answers.words), self._answer_masks)

    def find_dictionary_entries(
        self, words: list[str], tag_ids: Array
    ) -> list[dict[str, AllowedTags]]:
        """Return the headwords that each of `words` matches, with their tags.

        A short headword is listed only if it allows the word's predicted tag in `tag_ids`.
        """
        if self.stem_index is None or not words:
            return [{} for _ in words]
        entries = self.answers.words
        return [
            {
                headword: entries[headword]
                for headword in headwords
                if len(headword) >= MIN_RELIABLE_HEADWORD_LENGTH
                or self.tag_set.names[tag_id] in entries[headword]
            }
            for headwords, tag_id in zip(
                self.stem_index.find_headwords(words), tag_ids, strict=True
            )
        ]

    @cached_property
    def labeled_sentences(self) -> LabeledSentences:
        """The token labels."""
        sentences = self.answers.sentences
        token_labels = [tags for labels in sentences.values() for tags in labels]
        return LabeledSentences(Corpus(sentences), self._build_masks(token_labels))

    @cached_property
    def _word_mask_table(self) -> _WordMaskTable:
        lookup, normalized_ids, masks = self.answered_words
        n_table_words = self.word_table.n_words
        normalized_masks = np.zeros(
            (n_table_words + len(lookup.oov_forms) + 1, masks.shape[1]), bool
        )
        normalized_masks[normalized_ids] = masks
        table_masks, oov_masks = np.split(normalized_masks, [n_table_words])
        oov_index = build_index(lookup.oov_forms)
        return _WordMaskTable(table_masks, oov_masks, oov_index, build_index(self.answers.words))

    def compute_word_masks(self, text: Counts, lookup: WordLookup) -> Array:
        """Return the mask of each word of `text`, given its `lookup` in the word table."""
        if not self.answers.words:
            return np.zeros((len(text.words), len(self.tag_set.names)), bool)
        table_masks, oov_masks, oov_index, answer_index = self._word_mask_table
        masks = lookup.gather_values(table_masks, oov_masks[find_ids(oov_index, lookup.oov_forms)])
        answer_indices = find_ids(answer_index, text.words)
        is_answered = answer_indices >= 0
        masks[is_answered] = self._answer_masks[answer_indices[is_answered]]
        return masks

    @cached_property
    def _sorted_sentence_hashes(self) -> tuple[Array, Array]:
        """The ascending hashes of `labeled_sentences`, and the index of each one's sentence."""
        hashes = hash_sentences(self.labeled_sentences.corpus)
        order = np.argsort(hashes)
        return hashes[order], order

    def _match_sentences(self, corpus: Corpus) -> Array:
        """Return the index in `labeled_sentences` of each sentence of `corpus`, or -1."""
        sorted_hashes, order = self._sorted_sentence_hashes
        hashes = hash_sentences(corpus)
        ranks = np.searchsorted(sorted_hashes, hashes) % len(order)
        return np.where(sorted_hashes[ranks] == hashes, order[ranks], -1)

    @cached_property
    def _labels_by_sentence_id(self) -> dict[str, dict[SentenceWords, dict[int, AllowedTags]]]:
        """For each sentence id, and each sentence that has had it, the tags by position."""
        labels: dict[str, dict[SentenceWords, dict[int, AllowedTags]]] = {}
        for (sentence_id, sentence, position), tags in self.answers.tokens.items():
            if sentence_id:
                labels.setdefault(sentence_id, {}).setdefault(sentence, {})[position] = tags
        return labels

    @cached_property
    def _sentence_index(self) -> dict[SentenceWords, int]:
        return {sentence: index for index, sentence in enumerate(self.answers.sentences)}

    @cached_property
    def _has_positional_id(self) -> Array:
        """For each of `labeled_sentences`, whether it may be searched for by similarity."""
        keys = {token[:2] for token in self.answers.tokens}
        sentences = {sentence for sentence_id, sentence in keys if is_positional_id(sentence_id)}
        return np.array([sentence in sentences for sentence in self.answers.sentences], bool)

    @cached_property
    def _similar_sentence_index(self) -> SimilarSentenceIndex:
        return SimilarSentenceIndex(self.labeled_sentences.corpus)

    def _iter_similar_sentences(
        self, corpus: Corpus, is_searched: Array
    ) -> Iterator[tuple[int, SentenceWords]]:
        """Yield the indices in `corpus` nearest to each labeled sentence that `is_searched`."""
        if not is_searched.any():
            return
        pairs = self._similar_sentence_index.iter_similar_pairs(corpus, is_searched)
        max_similarities: dict[int, float] = {}
        for similarity, index, labeled_index in sorted(pairs, reverse=True):
            if similarity == max_similarities.setdefault(labeled_index, similarity):
                yield index, get_sentence_words(self.labeled_sentences.corpus, labeled_index)

    def _iter_indirect_labels(
        self, corpus: Corpus, matches: Array
    ) -> Iterator[tuple[int, AllowedTags, bool]]:
        """Yield the labels that sentence ids select in `corpus`, then those of similar sentences.

        Args:
            corpus: The text.
            matches: The result of `_match_sentences(corpus)`.

        Yields:
            A token index, its tags, and whether its sentence is unedited.
        """

        def align_labels(
            index: int, sentence: SentenceWords, labels: Mapping[int, AllowedTags]
        ) -> Iterator[tuple[int, AllowedTags, bool]]:
            positions = align_revision(sentence, get_sentence_words(corpus, index))
            for position, new_position in positions.items():
                if tags := labels.get(position):
                    yield int(corpus.offsets[index]) + new_position, tags, False

        is_copied = np.zeros(len(self._sentence_index), bool)
        is_copied[matches[matches >= 0]] = True
        is_searched = self._has_positional_id & ~is_copied
        sentence_ids = corpus.sentence_ids if self._labels_by_sentence_id else ()
        for index, sentence_id in enumerate(sentence_ids):
            for sentence, labels in self._labels_by_sentence_id.get(sentence_id, {}).items():
                labeled_index = self._sentence_index[sentence]
                if labeled_index == matches[index]:
                    merged_labels = self.answers.sentences[sentence]
                    for position, tags in labels.items():
                        if tags != merged_labels[position]:
                            yield int(corpus.offsets[index]) + position, tags, True
                # If the sentence is on another line, its line number is now a different sentence's.
                elif not (is_positional_id(sentence_id) and is_copied[labeled_index]):
                    aligned_labels = list(align_labels(index, sentence, labels))
                    is_searched[labeled_index] &= not aligned_labels
                    yield from aligned_labels
        for index, sentence in self._iter_similar_sentences(corpus, is_searched):
            merged_tags = dict(enumerate(self.answers.sentences[sentence]))
            yield from align_labels(index, sentence, merged_tags)

    def find_labeled_tokens(self, corpus: Corpus) -> tuple[Array, Array]:
        """Return the ascending indices of the labeled tokens in `corpus`, and their masks.

        A label from a sentence with the same id and words takes precedence over one from a
        sentence with the same words, and that over one from an earlier version of the sentence.
        """
        labeled, masks = self.labeled_sentences
        if not len(labeled):
            return np.zeros(0, int), masks
        matches = self._match_sentences(corpus)
        sentence_indices = np.flatnonzero(matches >= 0)
        lengths = np.diff(corpus.offsets)[sentence_indices]
        token_indices = concatenate_ranges(corpus.offsets[sentence_indices], lengths)
        masks = masks[concatenate_ranges(labeled.offsets[matches[sentence_indices]], lengths)]
        has_label = masks.any(axis=1)
        token_indices = token_indices[has_label]
        masks = masks[has_label]
        indirect_labels = list(self._iter_indirect_labels(corpus, matches))
        if not indirect_labels:
            return token_indices, masks
        indirect_indices, indirect_tags, is_unedited = zip(*indirect_labels, strict=True)
        priorities = np.append(np.where(is_unedited, 0, 2), np.ones(len(token_indices), int))
        token_indices = np.append(indirect_indices, token_indices)
        order = np.argsort(priorities, kind="stable")
        token_indices, first_indices = np.unique(token_indices[order], return_index=True)
        masks = np.vstack([self._build_masks(indirect_tags), masks])
        return token_indices, masks[order[first_indices]]

    def find_contradicted_labels(self, corpus: Corpus, tags: Corpus) -> Array:
        """Return the labeled tokens of `corpus` whose tag in `tags` differs from their label."""
        token_indices, masks = self.find_labeled_tokens(corpus)
        word_ids = tags.ids[token_indices]
        names = (self.tag_set.find_tag(tag) or "" for tag in tags.words)
        tag_ids = find_ids(self.tag_set.tag_ids, names)[word_ids]
        is_allowed = (tag_ids >= 0) & masks[np.arange(len(token_indices)), tag_ids]
        return token_indices[~is_allowed & (word_ids != tags.word_ids.get(NO_TAG, -1))]

    def find_answered_tokens(self, corpus: Corpus) -> Array:
        """Return the result of `Model.find_answered_tokens` for `corpus`."""
        statuses = np.full(corpus.n_tokens, GUESS, np.int8)
        if corpus.words and self.answers.words:
            masks = self.compute_word_masks(corpus, self.word_table.look_up_text(corpus))
            statuses[(masks.sum(axis=1) == 1)[corpus.ids]] = WORD_ANSWER
        if corpus.words:
            statuses[self.find_labeled_tokens(corpus)[0]] = TOKEN_LABEL
        return statuses
