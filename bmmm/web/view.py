"""One model's predictions for the workbench's corpus, in the form that the page uses."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, group_rows, sum_by_group
from bmmm._util.sparse import count_pairs
from bmmm.io.tag_status import GUESS, TOKEN_LABEL, list_source_tags, select_tag_status
from bmmm.models.base import Model
from bmmm.text.corpus import Corpus
from bmmm.text.shapes import compute_shape_features
from bmmm.universal.annotation.questions import Question
from bmmm.universal.model import UniversalModel
from bmmm.web.payloads import JsonObject, encode_array

N_QUEUED_QUESTIONS = 25
N_TOP_TAGS = 4
MAX_CHANGED_WORDS = 8
# A more probable guess is not worth a question, however frequent its word is.
MAX_QUESTION_PROBABILITY = 0.98

# `TokenStatus` in static/tagged-text.js has the values of `find_answered_tokens`, and this one.
SOURCE_TAGGED = 3


class SkippedTargets(NamedTuple):
    """The canonical `word_ids` and the `token_indices` whose questions the user has skipped."""

    word_ids: Collection[int] = ()
    token_indices: Collection[int] = ()

    def has_question(self, question: JsonObject) -> bool:
        """Return whether the encoded `question` is skipped."""
        if question["tokenIndex"] is None:
            return question["wordId"] in self.word_ids
        return question["tokenIndex"] in self.token_indices


def _encode_evidence(question: Question | None) -> JsonObject:
    """Return the linked words and the dictionary entries behind the guess of `question`."""
    if question is None:
        return {"glosses": [], "entries": []}
    return {"glosses": question.glosses, "entries": list(question.entries.items())}


def _apply_source_tags(
    model: UniversalModel, corpus: Corpus, labels: Array
) -> tuple[list[str], Array, Array]:
    """Return the tag names, and each token's label and status, as an export would write them."""
    statuses = model.find_answered_tokens(corpus)
    if corpus.tags is None:
        return list(model.names), labels, statuses
    tag_ids = {name: label for label, name in enumerate(model.names)}
    source_tags, source_ids = list_source_tags(corpus)
    distinct_rows, row_ids = group_rows(source_ids, labels, statuses)
    results = []
    for source_id, label, status in distinct_rows:
        source = source_tags[source_id]
        if select_tag_status(source, model.names[label], status, overwrite=False) == "source":
            name = model.tag_set.find_tag(source.tag) or source.tag
            results.append((tag_ids.setdefault(name, len(tag_ids)), SOURCE_TAGGED))
        else:
            results.append((label, status))
    labels, statuses = np.array(results)[row_ids].T
    return list(tag_ids), labels, statuses


@dataclass(eq=False, repr=False)
class CorpusView:
    """A corpus as tagged by one version of the model.

    Attributes:
        model: The model.
        corpus: The corpus.
        canonical_ids: The result of `find_canonical_ids`, of shape (n_words,).
        tag_names: The model's names, followed by the corpus's other tags.
        labels: Each token's index in `tag_names`, of shape (n_tokens,).
        statuses: Each token's value in `find_answered_tokens`, or `SOURCE_TAGGED`.
        probabilities: Class probabilities in float16, with a row for each word or for each token.
        probability_rows: Each token's row of `probabilities`, of shape (n_tokens,).
        estimated_accuracy: The estimate of a universal model, and None for any other.
        questions: The next questions, encoded for the page.
    """

    model: Model
    corpus: Corpus
    canonical_ids: Array
    tag_names: list[str]
    labels: Array
    statuses: Array
    probabilities: Array
    probability_rows: Array
    estimated_accuracy: float | None
    questions: list[JsonObject] = field(default_factory=list)

    @classmethod
    def from_model(cls, model: Model, corpus: Corpus, canonical_ids: Array) -> Self:
        """Tag `corpus` with `model`. The result has no questions until `update_questions`."""
        if model.tagger is None:
            probabilities = model.predict_word_probabilities(corpus)
            probability_rows = corpus.ids
            labels = model.label_tokens(corpus)
        else:
            probabilities = model.predict_token_probabilities(corpus)
            probability_rows = np.arange(corpus.n_tokens)
            labels = probabilities.argmax(axis=1)
        probabilities = probabilities.astype(np.float16)
        tag_names = list(model.names)
        statuses = np.full(corpus.n_tokens, GUESS, np.int8)
        accuracy = None
        if isinstance(model, UniversalModel):
            tag_names, labels, statuses = _apply_source_tags(model, corpus, labels)
            accuracy = model.estimated_accuracy
        return cls(
            model,
            corpus,
            canonical_ids,
            tag_names,
            labels,
            statuses,
            probabilities,
            probability_rows,
            accuracy,
        )

    def update_questions(self, skipped: SkippedTargets) -> None:
        """Select `questions` that are not `skipped`. Conflicts on words, then tokens, are first."""
        model = self.model
        if not isinstance(model, UniversalModel):
            return
        token_questions = (
            question
            for question in model.build_token_questions(self.corpus)
            if question.examples[0].sentence >= 0
            and self._list_example_tokens(question)[0] not in skipped.token_indices
        )
        questions = self._select_word_questions(model, skipped.word_ids)
        n_word_conflicts = sum(bool(question.alternatives) for question in questions)
        questions[n_word_conflicts:n_word_conflicts] = islice(token_questions, N_QUEUED_QUESTIONS)
        self.questions = list(map(self._encode_question, questions[:N_QUEUED_QUESTIONS]))

    def _select_word_questions(
        self, model: UniversalModel, skipped_word_ids: Iterable[int]
    ) -> list[Question]:
        """Return the next questions on the corpus's words, except for `skipped_word_ids`."""
        corpus = self.corpus
        table = model.word_table
        # An answer would not change a word whose tokens all have a tag of their own.
        is_open = np.zeros(len(corpus.words), bool)
        is_open[corpus.ids[self.statuses < TOKEN_LABEL]] = True
        if corpus.confirmed_tags is not None:  # Interlinear texts leave punctuation untagged.
            is_open &= ~compute_shape_features(corpus.words)["punctuation"]
        if not is_open.any():  # Answers can still teach the model what the file's tags have not.
            is_open[corpus.ids[model.find_answered_tokens(corpus) < TOKEN_LABEL]] = True
        normalized_ids = table.find_normalized_ids(corpus)
        candidate_ids = np.setdiff1d(
            normalized_ids[is_open], normalized_ids[list(skipped_word_ids)]
        )
        is_excluded = ~np.isin(table.normalized_ids, candidate_ids)
        excluded_words = [model.words[word_id] for word_id in np.flatnonzero(is_excluded).tolist()]
        excluded_words += (  # They have no example to show, so only Review lists them.
            conflict.word
            for conflict in model.conflicts
            if conflict.word not in corpus.word_ids and conflict.word not in model.counts.word_ids
        )
        # The model's own list also has the conflicts on tokens.
        n_questions = N_QUEUED_QUESTIONS + len(model.conflicts)
        while questions := [
            question
            for question in model.questions(n_questions, corpus, skip=excluded_words)
            if not question.token
        ]:
            if open_questions := [
                question
                for question in questions
                if question.alternatives or question.confidence <= MAX_QUESTION_PROBABILITY
            ]:
                return open_questions
            excluded_words += (question.word for question in questions)
        return []

    def build_question(self, word_id: int) -> JsonObject | None:
        """Return the question on a word of the corpus, or None if the model cannot ask it."""
        model = self.model
        training_ids = model.counts.find_ids([self.corpus.words[word_id]])
        if not isinstance(model, UniversalModel) or training_ids[0] < 0:
            return None
        return self._encode_question(model.build_questions(training_ids, self.corpus)[0])

    def build_token_question(self, token_index: int) -> JsonObject:
        """Return a question on one token, without the fields that describe its answers."""
        return self.describe_token(token_index) | {
            "tokenIndex": token_index,
            "exampleTokens": [token_index],
        }

    def _list_example_tokens(self, question: Question) -> list[int]:
        return [
            int(self.corpus.offsets[example.sentence]) + example.position
            for example in question.examples
        ]

    def _encode_question(self, question: Question) -> JsonObject:
        token_indices = self._list_example_tokens(question)
        if question.token:
            evidence = self.describe_token(token_indices[0])
        else:
            evidence = _encode_evidence(question)
        return evidence | {
            "tokenIndex": token_indices[0] if question.token else None,
            "wordId": int(self.canonical_ids[self.corpus.ids[token_indices[0]]]),
            "topTags": list(question.tags.items())[:N_TOP_TAGS],
            "alternatives": question.alternatives,
            "answerTags": sorted({tag for tags in question.alternatives for tag in tags}),
            "exampleTokens": token_indices,
        }

    def describe_token(self, token_index: int) -> JsonObject:
        """Return a token's canonical word id, most probable tags, and their evidence."""
        model = self.model
        word_id = self.corpus.ids[token_index]
        probabilities = self.probabilities[self.probability_rows[token_index]].astype(float)
        top_tags: dict[str, float] = {}
        for label in argsort_descending(probabilities)[:N_TOP_TAGS].tolist():
            name = model.names[label]  # Several classes can have the same name.
            top_tags[name] = top_tags.get(name, 0) + probabilities[label]
        training_ids = model.counts.find_ids([self.corpus.words[word_id]])
        question = None
        if isinstance(model, UniversalModel) and training_ids[0] >= 0:
            (question,) = model.build_questions(training_ids)
        return _encode_evidence(question) | {
            "wordId": int(self.canonical_ids[word_id]),
            "topTags": list(top_tags.items()),
        }

    @cached_property
    def tags_payload(self) -> JsonObject:
        """The class, confidence in percent and annotation status of each token and each word."""
        corpus = self.corpus
        n_words = len(corpus.words)
        is_guess = self.statuses == GUESS
        confidences = np.full(corpus.n_tokens, 100.0)
        confidences[is_guess] *= self.probabilities[
            self.probability_rows[is_guess], self.labels[is_guess]
        ]
        word_confidences = sum_by_group(corpus.ids, confidences, n_words) / corpus.frequencies
        class_counts = count_pairs(corpus.ids, self.labels, (n_words, len(self.tag_names)))
        answered_words = self.model.answers if isinstance(self.model, UniversalModel) else ()
        answered_ids = corpus.find_ids(answered_words)
        answered_ids = self.canonical_ids[answered_ids[answered_ids >= 0]]
        return {
            "tagNames": self.tag_names,
            "tokenLabels": encode_array(self.labels),
            "tokenConfidences": encode_array(confidences.round()),
            "tokenStatuses": encode_array(self.statuses),
            "wordLabels": encode_array(class_counts.toarray().argmax(axis=1)),
            "wordConfidences": encode_array(word_confidences.round()),
            "isWordAnswered": encode_array(np.isin(self.canonical_ids, answered_ids)),
        }

    def summarize_changes(self, previous: CorpusView, edited_word_ids: Iterable[int]) -> JsonObject:
        """Compare the tags with those of the `previous` view.

        Args:
            previous: A view of the same corpus. Its model may have another tag set.
            edited_word_ids: The canonical ids of the words that the user changed directly.

        Returns:
            `nTokens`, the number of retagged tokens; `nWords`, the number of words among them that
            were not edited; and `topWords`, [word id, old tag, new tag] for those of these words
            with the most retagged tokens.
        """
        new_names = self.tag_names
        old_names = previous.tag_names
        tag_ids = {name: index for index, name in enumerate(dict.fromkeys(new_names + old_names))}
        new_tag_ids = np.array([tag_ids[name] for name in new_names])[self.labels]
        old_tag_ids = np.array([tag_ids[name] for name in old_names])[previous.labels]
        changed_tokens = np.flatnonzero(new_tag_ids != old_tag_ids)
        changed_word_ids = self.canonical_ids[self.corpus.ids[changed_tokens]]
        is_indirect = ~np.isin(changed_word_ids, list(edited_word_ids))
        word_ids, first_indices, counts = np.unique(
            changed_word_ids[is_indirect], return_index=True, return_counts=True
        )
        first_tokens = changed_tokens[is_indirect][first_indices]
        top_words = []
        for index in argsort_descending(counts)[:MAX_CHANGED_WORDS]:
            old_name = old_names[previous.labels[first_tokens[index]]]
            new_name = new_names[self.labels[first_tokens[index]]]
            top_words.append([int(word_ids[index]), old_name, new_name])
        return {"nTokens": len(changed_tokens), "nWords": len(word_ids), "topWords": top_words}
