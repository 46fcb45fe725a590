"""The model of the method "universal": named tags, active learning, and adaptation to answers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array, normalize_rows, softmax
from bmmm._util.errors import InputError
from bmmm._util.garbage_collection import pause_garbage_collection
from bmmm._util.validation import check_choice, check_integer
from bmmm.io.class_tables import DICTIONARY_WRITERS, resolve_export_format
from bmmm.io.corpus_reader import CorpusSource
from bmmm.io.input_files import PathLike, collect_paths
from bmmm.io.output_records import cache_output_copy
from bmmm.io.tag_status import GUESS
from bmmm.models.base import Model
from bmmm.models.export import read_export_text
from bmmm.models.names import TagNames
from bmmm.models.spec import Spec
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, normalize_nfc
from bmmm.universal.adaptation.accuracy_estimate import estimate_accuracy
from bmmm.universal.adaptation.fit import fit_classifiers
from bmmm.universal.adaptation.gaussian_process import GaussianProcess
from bmmm.universal.adaptation.token_classifier import TokenClassifier
from bmmm.universal.adaptation.word_classifier import WordClassifier
from bmmm.universal.annotation.answers import AllowedTags, Answers, TokenTarget, get_target_word
from bmmm.universal.annotation.baselines import LearntRows
from bmmm.universal.annotation.constraints import TagConstraints
from bmmm.universal.annotation.dictionary_export import (
    DICTIONARY_FORMATS,
    add_token_labels,
    iter_dictionary_entries,
    write_dictionary,
)
from bmmm.universal.annotation.log import AnnotationLog, Conflict
from bmmm.universal.annotation.questions import (
    ConcordanceLine,
    Question,
    build_conflict_questions,
    find_examples,
    rank_tags,
    select_uncertain_words,
)
from bmmm.universal.annotation.readers import AnnotationSource
from bmmm.universal.annotation.spreadsheets import write_questions
from bmmm.universal.annotation.tagset import TagSet
from bmmm.universal.annotation.tagset_history import TagSetHistory
from bmmm.universal.teaching import (
    read_source_log,
    record_source,
    warn_of_conflicts,
    warn_of_inactive_answers,
)
from bmmm.universal.word_table import WordTable


def restore_logs(parameters: Mapping[str, Any]) -> tuple[AnnotationLog, AnnotationLog]:
    """Return a saved model's log as it was fitted, and with the renames since then."""
    fitted_log = AnnotationLog.from_state(parameters["log"])
    renames = AnnotationLog(tag_set_history=TagSetHistory.from_state(parameters["later_tag_sets"]))
    return fitted_log, fitted_log.merge(renames)


class UniversalModel(Model):
    """A model with a class for each tag. It never reads the encoder's weights after the fit.

    Attributes:
        glosses: For a normalized word, the words that translations link it to.
        tagger: The token classifier, or None if each word has one tag in every context.
        inherited_log: The part of `log` that was loaded, or came from another model.
    """

    _names_class = TagNames
    tagger: TokenClassifier | None
    is_teachable = True
    inherited_log = AnnotationLog()

    def __init__(
        self,
        word_classifier: WordClassifier,
        token_classifier: TokenClassifier | None,
        log: AnnotationLog,
        glosses: Mapping[str, list[str]],
        spec: Spec,
        notes: Mapping[str, Any],
    ) -> None:
        self._word_classifier = word_classifier
        self.tagger = token_classifier
        self.glosses = glosses
        tag_names = log.tag_set.names
        labels = word_classifier.probabilities.argmax(axis=1)
        spec = replace(spec, n_classes=len(tag_names))
        super().__init__(word_classifier.word_table.counts, labels, spec, {}, notes)
        self.names = tag_names
        self._set_logs(log, log)

    @classmethod
    def from_word_table(
        cls,
        word_table: WordTable,
        glosses: Mapping[str, list[str]],
        spec: Spec,
        notes: Mapping[str, Any],
    ) -> Self:
        """Return the untaught model with the predictions in `word_table`, and these attributes."""
        log = AnnotationLog()
        word_classifier = WordClassifier(TagConstraints(word_table, log.tag_set, log.answers))
        token_classifier = TokenClassifier(word_classifier) if word_table.gloss_classifier else None
        return cls(word_classifier, token_classifier, log, glosses, spec, notes)

    @property
    def word_table(self) -> WordTable:
        """The predictions before adaptation."""
        return self._word_classifier.word_table

    @property
    def _constraints(self) -> TagConstraints:
        return self._word_classifier.constraints

    def _set_logs(self, fitted_log: AnnotationLog, log: AnnotationLog) -> None:
        """Store the log that the classifiers follow, and the one that has the current names."""
        self._fitted_log = fitted_log
        self._log = log
        self._logged_names = list(self.names)
        self.spec = replace(vars(self)["spec"], annotation_log=log)

    def _record_renames(self) -> None:
        """Bring the log up to date with any assignment to `names`."""
        if "_logged_names" not in vars(self) or self.names == self._logged_names:
            return
        log = self._log
        renames = dict(zip(self._logged_names, self.names, strict=True))
        if list(map(renames.get, self._logged_names)) != self.names:  # A merge has been undone.
            log = self._fitted_log
            renames = dict(zip(log.tag_set.names, self.names, strict=True))
        self._set_logs(self._fitted_log, log.rename_tags(renames))

    @property
    def spec(self) -> Spec:
        """The specification of the fit, with the current `log`."""
        self._record_renames()
        return vars(self)["spec"]

    @spec.setter
    def spec(self, spec: Spec) -> None:
        vars(self)["spec"] = spec

    @property
    def log(self) -> AnnotationLog:
        """Every answer, withdrawal and change of the tag set, with its origin."""
        self._record_renames()
        return self._log

    @property
    def export_id(self) -> str:
        """The id that the model's outputs have, which changes with `log`."""
        return self.log.export_id

    @property
    def tag_set(self) -> TagSet:
        """The tag set, under the classes' current names."""
        return self.log.tag_set

    @property
    def answers(self) -> Answers:
        """Each answered word's tag or tags. `answers.sentences` has the labeled sentences."""
        return self.log.answers

    @property
    def conflicts(self) -> list[Conflict]:
        """The words and tokens that were given different answers independently."""
        return self.log.conflicts

    @property
    def settings(self) -> Mapping[str, Any]:
        """A read-only summary of `spec` and `notes`, and any explanations of tags."""
        descriptions = dict(self.tag_set.descriptions)
        return frozendict(
            super().settings, **({"explanations": descriptions} if descriptions else {})
        )

    @property
    def upos_mapping(self) -> dict[str, str]:
        """The UPOS tag that corresponds best to each tag, as learnt from the answers."""
        class_ids = [self.tag_set.tag_ids[name] for name in self.names]
        merge_matrix = np.eye(len(self.tag_set.names))[class_ids]
        return self.tag_set.select_upos_tags(self._upos_joint_counts @ merge_matrix)

    @cached_property
    def _upos_joint_counts(self) -> Array:
        """The weight of the words that are predicted as each UPOS tag and have each class."""
        table = self.word_table
        tag_ids = self._constraints.tag_set.tag_ids
        answer_counts = np.zeros((len(self.words), self.n_classes))
        for target, tags in self._constraints.answers.to_target_dict().items():
            if (word_id := table.counts.word_ids.get(get_target_word(target))) is not None:
                for tag in tags:
                    answer_counts[word_id, tag_ids[tag]] += 1
        # The root keeps one frequent word from deciding. The predictions matter only for a class
        # that has no answer.
        weights = np.sqrt(answer_counts) + 1e-6 * self._word_classifier.probabilities
        upos_probabilities = np.exp(table.log_probabilities, dtype=float)[table.normalized_ids]
        return upos_probabilities.T @ weights

    def _compute_word_masks(self) -> Array:
        """Return the mask of allowed tags for each of `words`, all false without an answer."""
        table = self.word_table
        return self._constraints.compute_word_masks(table.counts, table.training_lookup)

    @cached_property
    def is_answered(self) -> Array:
        """For each of `words`, whether an answer applies to it."""
        return self._compute_word_masks().any(axis=1)

    def find_answered_tokens(self, corpus: Corpus) -> Array:
        """Return `GUESS`, `WORD_ANSWER` or `TOKEN_LABEL` for each token of `corpus`, as int8.

        If the user has changed a token's tag in its file since it was learnt, the label is outdated
        and counts as a guess, so that it never replaces that tag in an output.
        """
        statuses = self._constraints.find_answered_tokens(corpus)
        if self.answers.tokens and (tags := corpus.confirmed_tags) is not None:
            for index in self._constraints.find_contradicted_labels(corpus, tags).tolist():
                token = TokenTarget.from_corpus(corpus, index)
                if self.log.is_edited_since_learnt(token, tags.words[tags.ids[index]]):
                    statuses[index] = GUESS
        return statuses

    @cached_property
    def estimated_accuracy(self) -> float:
        """The expected fraction of the training text's tokens that are tagged correctly."""
        return estimate_accuracy(self._word_classifier, self.is_answered)

    def apply_log(self, log: AnnotationLog) -> Self:
        """Return a model that follows both `log` and this model's, or itself if nothing is new."""
        log = self.log.merge(log)
        return self if log is self.log else self._fit_to_log(log)

    def replay_log(self, n_entries: int) -> Self:
        """Return the model as it was with only the first `n_entries` of `log`."""
        return self._fit_to_log(
            self.log.truncate_entries(n_entries) if n_entries else AnnotationLog()
        )

    def _fit_to_log(self, log: AnnotationLog) -> Self:
        previous = self.tagger or TokenClassifier(self._word_classifier)
        classifiers = fit_classifiers(log, previous, self._fitted_log)
        model = type(self)(*classifiers, log, self.glosses, self.spec, self.notes)
        model.loaded_from = self.loaded_from
        model.inherited_log = self.inherited_log
        model.counts.sources = self.counts.sources
        return model

    @pause_garbage_collection()
    def teach(
        self,
        *sources: AnnotationSource | Model,
        tags: Iterable[str] | None = None,
        encoding: str = "utf-8",
        learn: LearntRows | None = None,
    ) -> UniversalModel:
        """Return a new model that follows these answers and all earlier ones, and generalizes them.

        Args:
            *sources: Each is a mapping from words, or any `Question.target`, to a tag, a list of
                tags, or None to withdraw an answer; a corpus with tags, where "_" is no label;
                (sentence, tags) pairs, where None withdraws a label; another model, to merge with;
                or the path of a word list, a labeled text or a model.
            tags: A tag set to replace the model's.
            encoding: The encoding of the files.
            learn: For a table or a column file with no column `guess`, "changes" learns every row
                that differs from the model's nearest output, and "all" learns every tag. By
                default a file that looks like an output gives only the changes that are no guesses.

        Example:
            model = model.teach({"na": "CCONJ", "kama": ["ADP", "SCONJ"]})
        """
        if learn is not None:
            check_choice("learn", learn, ("changes", "all"))
        adopt_tags = None if tags is None else False
        log = self.log if tags is None else self.log.replace_tags(tags)
        inherited_log = self.inherited_log
        input_paths = self.counts.sources
        for source in sources:
            if (source_log := read_source_log(source)) is not None:
                log = log.merge(source_log)
                inherited_log = inherited_log.merge(source_log)
                continue
            assert not isinstance(source, Model)
            log = record_source(log, source, self, encoding, adopt_tags=adopt_tags, learn=learn)
            if not isinstance(source, list | tuple):
                input_paths += getattr(source, "sources", None) or collect_paths(source)
        model = self._fit_to_log(log)
        model.inherited_log = inherited_log
        model.counts.sources = input_paths  # No output may overwrite these.
        warn_of_inactive_answers(self.log, log)
        warn_of_conflicts(self.log, log)
        return model

    def questions(
        self, n_questions: int = 10, corpus: CorpusSource | None = None, *, skip: Iterable[str] = ()
    ) -> list[Question]:
        """Return the conflicts on words and tokens, then the unanswered words by expected errors.

        Args:
            n_questions: The maximum number of questions.
            corpus: The text to take example sentences from.
            skip: Words to exclude, with their other forms and their tokens.
        """
        check_integer("n_questions", n_questions, 0)
        table = self.word_table
        word_ids = table.representative_word_ids
        is_candidate = ~self.is_answered[word_ids]
        skipped_words = set(map(normalize_nfc, skip))
        skipped_ids = table.counts.find_ids(skipped_words)
        conflicts = self._find_word_conflicts()
        conflict_ids = table.counts.find_ids(conflicts)
        conflict_ids = np.sort(conflict_ids[conflict_ids >= 0])
        skipped_normalized_ids = table.normalized_ids[skipped_ids[skipped_ids >= 0]]
        conflict_ids = conflict_ids[
            ~np.isin(table.normalized_ids[conflict_ids], skipped_normalized_ids)
        ]
        is_candidate[skipped_normalized_ids] = False
        normalized_ids = select_uncertain_words(
            self._word_classifier.probabilities[word_ids],
            table.normalized_counts.frequencies,
            is_candidate,
            n_questions,
        )
        question_ids = np.append(conflict_ids, word_ids[normalized_ids])[:n_questions]
        text = None if corpus is None else self.read(corpus)
        questions = self.build_questions(question_ids, text)
        oov_conflicts = (
            conflict
            for conflict in self.conflicts
            if conflict.target in conflicts and conflict.word not in table.counts.word_ids
        )
        conflict_questions = chain(
            build_conflict_questions(oov_conflicts, self.names, text),
            self.build_token_questions(text),
        )
        unskipped = (item for item in conflict_questions if item.word not in skipped_words)
        questions[len(conflict_ids) : len(conflict_ids)] = islice(unskipped, n_questions)
        return questions[:n_questions]

    def build_token_questions(self, corpus: Corpus | None = None) -> Iterator[Question]:
        """Yield a question for each conflict on a token, with that token's line in `corpus`."""
        conflicts = (item for item in self.conflicts if isinstance(item.target, TokenTarget))
        return build_conflict_questions(conflicts, self.names, corpus)

    def _find_word_conflicts(self) -> dict[str, tuple[AllowedTags, ...]]:
        """Return the alternative answers of each word that has a conflict."""
        return {
            target: alternatives
            for target, alternatives, _ in self.conflicts
            if isinstance(target, str)
        }

    def build_questions(
        self, word_ids: Array, corpus: CorpusSource | None = None
    ) -> list[Question]:
        """Return a question for each of `word_ids`.

        Args:
            word_ids: Indices into `words`.
            corpus: The text to take example sentences from.
        """
        table = self.word_table
        normalized_ids = table.normalized_ids[word_ids]
        examples_by_word: Iterable[list[ConcordanceLine]] = ([] for _ in word_ids)
        if corpus is not None:
            text = self.read(corpus)
            examples_by_word = find_examples(text, table.find_normalized_ids(text), normalized_ids)
        tags_by_word = rank_tags(self._word_classifier.probabilities[word_ids], self.names)
        alternatives = self._find_word_conflicts()
        words = [self.words[word_id] for word_id in word_ids.tolist()]
        return [
            Question(
                word=word,
                count=int(table.normalized_counts.frequencies[normalized_id]),
                tags=tags,
                glosses=self.glosses.get(table.normalized_counts.words[normalized_id], []),
                examples=examples,
                alternatives=alternatives.get(word, ()),
                entries=entries,
            )
            for word, normalized_id, tags, examples, entries in zip(
                words,
                normalized_ids.tolist(),
                tags_by_word,
                examples_by_word,
                self._constraints.find_dictionary_entries(words, self.labels[word_ids]),
                strict=True,
            )
        ]

    def ask(
        self, path: PathLike, n_questions: int = 200, corpus: CorpusSource | None = None
    ) -> None:
        """Write `questions` as a spreadsheet, to fill in and give to `teach`.

        Args:
            path: The output file, ending in .xlsx or .csv.
            n_questions: The maximum number of questions.
            corpus: The text to take example sentences from.
        """
        text = None if corpus is None else self.read(corpus)
        self.check_output(path, *(text.sources if text else ()))
        write_questions(path, self.questions(n_questions, text), self.export_id)

    @pause_garbage_collection()
    def export(
        self,
        path: PathLike,
        format: str | None = None,
        corpus: CorpusSource | None = None,
        names: bool = True,
    ) -> None:
        """Write every word's tag, as `Model.export` does. A spreadsheet or LIFT is a dictionary.

        Args:
            path: The output file.
            format: The output format, by default inferred from `path`.
            corpus: The text whose words to list, with examples. By default the training words.
            names: False writes class numbers, and no dictionary.
        """
        format = resolve_export_format(path, format)
        if format in DICTIONARY_FORMATS and names:
            text = read_export_text(self, path, corpus)
            table = self.word_table
            masks = self._constraints.compute_word_masks(text, table.look_up_text(text))
            if format in DICTIONARY_WRITERS:
                add_token_labels(masks, text, self.answers, self.names)
            normalized_words = [*table.normalized_counts.words, ""]  # The last is for OOV words.
            glosses = [
                self.glosses.get(normalized_words[normalized_id], [])
                for normalized_id in table.find_normalized_ids(text).tolist()
            ]
            entries = iter_dictionary_entries(self, text, masks, glosses, self.answers.words)
            write_dictionary(path, format, entries, self.export_id)
        else:
            super().export(path, format, corpus, names)
        cache_output_copy(path, self.export_id)

    def format_summary(self) -> str:
        """Return one line with the model's size, its answer counts and its estimated accuracy."""
        summary = super().format_summary()
        answers = self.answers
        counts = {
            "answered word": len(answers),
            "labelled token": answers.n_tokens,
            "conflict": len(self.conflicts),
        }
        for noun, count in counts.items():
            if count:
                summary += f", {count:,} {noun}{'' if count == 1 else 's'}"
        return f"{summary}; about {self.estimated_accuracy:.0%} tagged right"

    def cut(self, n_classes: int) -> Model:
        """Raise `InputError`, since the tag set determines the number of classes."""
        raise InputError(
            "a universal model has a class for each tag, so it cannot be cut: "
            "give several tags the same name, or teach it another tag set"
        )

    def _compute_distributions(self, word_ids: Array) -> Array:
        return normalize_rows(self._word_classifier.probabilities[word_ids].astype(float))

    def _compute_oov_distributions(self, text: Counts, word_ids: Array) -> Array:
        logits = self._word_classifier.predict_logits(text, self.word_table.look_up_text(text))
        return softmax(logits[word_ids].astype(float))

    def _export_parameters(self) -> dict[str, Any]:
        later_tag_sets = self.log.tag_set_history.subtract(self._fitted_log.tag_set_history)
        gaussian_process = self._word_classifier.gaussian_process
        return {
            "word_table": self.word_table.to_state(),
            "glosses": self.glosses,
            "log": self._fitted_log.to_state(),
            "later_tag_sets": later_tag_sets.to_state(),
            "gaussian_process": gaussian_process and gaussian_process.to_state(),
            "token_classifier": self.tagger and self.tagger.to_state(),
        }

    def _load_parameters(self, parameters: dict[str, Any]) -> None:
        table = WordTable.from_state(self.counts, parameters["word_table"])
        fitted_log, log = restore_logs(parameters)
        tag_set = fitted_log.tag_set
        if len(tag_set.names) != self.n_classes or set(log.tag_set.names) != set(self.names):
            raise ValueError("the tag set does not match the classes")
        self._set_logs(fitted_log, log)
        self.inherited_log = log
        gaussian_process = parameters["gaussian_process"] and GaussianProcess.from_state(
            parameters["gaussian_process"], self.n_classes, table.embeddings.shape[1]
        )
        constraints = TagConstraints(table, tag_set, fitted_log.answers)
        self._word_classifier = WordClassifier(constraints, gaussian_process)
        self.glosses = parameters["glosses"]
        self.tagger = parameters["token_classifier"] and TokenClassifier.from_state(
            self._word_classifier, parameters["token_classifier"]
        )
        if self.tagger is not None:
            self._word_classifier = self.tagger.word_classifier
