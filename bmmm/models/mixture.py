"""The fitted type-level mixture model: one class for each word, and the counts behind them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array, softmax, sum_by_group
from bmmm._util.errors import warn_user
from bmmm._util.sparse import encode_one_hot
from bmmm._util.validation import check_integer
from bmmm.clustering.fine_clustering import FineClasses
from bmmm.clustering.reassignment import WordRows, create_reassignment_chain, reassign_rare_words
from bmmm.features.extractor import Extractor
from bmmm.models.base import Model
from bmmm.models.spec import Spec
from bmmm.models.transfer import ClassTransfer, get_inherited_pins
from bmmm.models.word_classes import check_ids
from bmmm.sampler.count_table import CountTable
from bmmm.text.counts import Counts
from bmmm.text.normalization import Normalizer
lazy from bmmm.models.mixture_scorer import MixtureScorer
lazy from bmmm.sampler.chain import Chain
lazy from bmmm.sampler.scoring import score_words


class MixtureModel(Model):
    """The model of the methods "bootstrap" and "paper".

    The sampler works on *rows*, which are normalized words. Several words can have one row.

    Args:
        text: The training text.
        rows: The rows and their feature counts.
        row_labels: The class of each row.
        table: The class-by-feature counts of the sampled rows.
        is_fixed: For each sampled row, whether its class could not change.
        spec: The completed specification.
        trace: The training history.
        fine_classes: The fine classes that were merged into the classes, if there were any.
    """

    extractor: Extractor

    def __init__(
        self,
        text: Counts,
        rows: WordRows,
        row_labels: Array,
        table: CountTable,
        is_fixed: Array,
        spec: Spec,
        trace: Mapping[str, Array],
        fine_classes: FineClasses | None = None,
    ) -> None:
        self.extractor = rows.extractor
        self.fine_classes = fine_classes
        self._rows = rows
        self._table = table
        self._is_fixed = is_fixed
        super().__init__(text, row_labels[rows.row_indices], spec, trace)

    @classmethod
    def from_chain(
        cls,
        text: Counts,
        rows: WordRows,
        chain: Chain,
        is_fixed: Array,
        spec: Spec,
        trace: Mapping[str, Array],
        fine_classes: FineClasses | None = None,
        jobs: int = 1,
    ) -> Self:
        """Build the model from a `chain`, and classify the unsampled rows on `jobs` threads.

        The other parameters are those of the constructor.
        """
        row_labels = chain.labels
        if rows.n_sampled < len(rows.words):
            unsampled_rows = np.arange(rows.n_sampled, len(rows.words))
            blocks = [block.select_rows(unsampled_rows) for block in rows.blocks]
            unsampled_labels, _ = score_words(chain.table, blocks, jobs=jobs)
            row_labels = np.append(row_labels, unsampled_labels)
        return cls(text, rows, row_labels, chain.table, is_fixed, spec, trace, fine_classes)

    @property
    def priors(self) -> Mapping[str, float]:
        """The final values of α and of each β."""
        return frozendict(self._table.priors)

    def evidence(self, word: str) -> dict[str, Array]:
        """Return each feature's term in the log probability of each class, for a training word.

        The first item, "class size", is the term of the class prior.
        """
        row_indices = self._rows.row_indices[[self.get_word_id(word)]]
        weights = np.array([block.weight for block in self._rows.blocks])
        prior_scores = self._score_rows(row_indices, 0 * weights)[0]
        evidence = {"class size": prior_scores}
        all_blocks = self.extractor.layout
        for name, layout in self.extractor.get_layouts_by_name().items():
            is_selected = [any(block is selected for selected in layout) for block in all_blocks]
            evidence[name] = self._score_rows(row_indices, weights * is_selected)[0] - prior_scores
        return evidence

    def cut(self, n_classes: int) -> MixtureModel:
        """Return a model with `n_classes` classes, merged from this model's fine classes.

        Only the default method has more fine classes than classes. Pins are kept, and each name
        moves to the class that receives its words.
        """
        rows = self._rows
        frequencies = self._count_sampled_tokens()
        fine_classes = self.fine_classes
        if fine_classes is None:
            labels = self._row_labels[: rows.n_sampled]
            sizes = sum_by_group(labels, frequencies, self.n_classes)
            fine_classes = FineClasses(labels, sizes, self._compute_class_similarity())
        n_fine = len(fine_classes.sizes)
        check_integer("n_classes", n_classes, 1, n_fine, reason="the number of classes to cut from")

        all_pins = get_inherited_pins(self)
        pins = {word: label for word, label in all_pins.items() if word in self.counts.word_ids}
        absent_pins = {word: label for word, label in all_pins.items() if word not in pins}
        pinned_rows = rows.row_indices[self.counts.find_ids(pins)]
        successors = _assign_successor_classes(set(pins.values()), n_classes)
        row_pins = np.full(rows.n_sampled, -1)
        row_pins[pinned_rows] = [successors.get(label, -1) for label in pins.values()]

        labels = fine_classes.merge_classes(n_classes, row_pins)[fine_classes.labels]
        is_pinned = np.isin(np.arange(rows.n_sampled), pinned_rows)
        chain = create_reassignment_chain(rows, n_classes, jobs=1)
        is_fixed = reassign_rare_words(chain, frequencies, labels, is_pinned)

        new_pins = dict(zip(pins, labels[pinned_rows].tolist(), strict=True))
        spec = replace(self.spec, n_classes=int(n_classes), pinned=new_pins)
        model = MixtureModel.from_chain(
            self.counts, rows, chain, is_fixed, spec, self.trace, fine_classes
        )
        model.notes["cut_from"] = self.n_classes
        transfer = ClassTransfer(self.labels, self.names.custom_names, successors, absent_pins)
        transfer.transfer_names_and_pins(model)
        return model

    @cached_property
    def _row_labels(self) -> Array:
        labels = np.empty(len(self._rows.words), np.int32)
        labels[self._rows.row_indices] = self.labels
        return labels

    @cached_property
    def _normalizer(self) -> Normalizer:
        rows = self._rows
        return Normalizer(self.counts, rows.words, rows.row_indices, rows.normalization_version)

    @cached_property
    def _scorer(self) -> MixtureScorer:
        return MixtureScorer(self.extractor, self._table)

    def _label_oov_words(self, text: Counts, word_ids: Array) -> Array:
        forms, row_indices = self._normalizer.map_words(text, word_ids)
        labels = self._row_labels[row_indices]
        is_new = row_indices < 0
        if len(new_ids := word_ids[is_new]):
            labels[is_new], _ = self._scorer.score_forms(text, forms, new_ids)
        return labels

    def _compute_oov_distributions(self, text: Counts, word_ids: Array) -> Array:
        forms, row_indices = self._normalizer.map_words(text, word_ids)
        probabilities = np.empty((len(word_ids), self.n_classes))
        is_new = row_indices < 0
        if not is_new.all():
            probabilities[~is_new] = self._compute_row_distributions(row_indices[~is_new])
        if len(new_ids := word_ids[is_new]):
            _, scores = self._scorer.score_forms(text, forms, new_ids, keep_scores=True)
            probabilities[is_new] = softmax(scores)
        return probabilities

    def _compute_distributions(self, word_ids: Array) -> Array:
        return self._compute_row_distributions(self._rows.row_indices[word_ids])

    def _compute_row_distributions(self, row_indices: Array) -> Array:
        """Return each row's Gibbs conditional given all other rows. A fixed row's is one-hot."""
        one_hot = encode_one_hot(self._row_labels[row_indices], self.n_classes)
        probabilities = one_hot.toarray().astype(float)
        # Unsampled rows are never fixed, and are all clipped to the appended element.
        is_fixed = np.append(self._is_fixed, False)[np.minimum(row_indices, len(self._is_fixed))]
        if not is_fixed.all():
            weights = (block.weight for block in self._rows.blocks)
            probabilities[~is_fixed] = softmax(self._score_rows(row_indices[~is_fixed], weights))
        return probabilities

    def _score_rows(self, row_indices: Array, block_weights: Iterable[float]) -> Array:
        """Return unnormalized log probabilities, of shape (len(row_indices), n_classes)."""
        blocks = [
            replace(block.select_rows(row_indices), weight=weight)
            for block, weight in zip(self._rows.blocks, block_weights, strict=True)
        ]
        is_sampled = row_indices < self._rows.n_sampled
        counted_labels = np.where(is_sampled, self._row_labels[row_indices], -1)
        _, scores = score_words(self._table, blocks, counted_labels, keep_scores=True)
        return scores

    def _count_sampled_tokens(self) -> Array:
        """Return the token count of each sampled row."""
        rows = self._rows
        frequencies = sum_by_group(rows.row_indices, self.counts.frequencies, len(rows.words))
        return frequencies[: rows.n_sampled]

    def _compute_class_similarity(self) -> Array:
        if self.fine_classes is None:
            return super()._compute_class_similarity()
        labels = self._row_labels[: self._rows.n_sampled]
        frequencies = self._count_sampled_tokens()
        return self.fine_classes.pool_classes(labels, frequencies, self.n_classes).similarity

    def _export_parameters(self) -> dict[str, Any]:
        rows = self._rows
        fine = self.fine_classes
        return {
            "normalized_words": rows.words,
            "normalized_ids": rows.row_indices,
            "normalization_version": rows.normalization_version,
            "blocks": [block.matrix for block in rows.blocks],
            "is_fixed": self._is_fixed,
            "count_table": self._table.to_state(),
            "fine_classes": fine
            and {"labels": fine.labels, "sizes": fine.sizes, "similarity": fine.similarity},
        }

    def _load_parameters(self, parameters: dict[str, Any]) -> None:
        row_words = parameters["normalized_words"]
        row_indices = parameters["normalized_ids"]
        check_ids(row_indices, len(self.words), len(row_words))
        blocks = []
        for layout, matrix in zip(self.extractor.layout, parameters["blocks"], strict=True):
            expected_shape = (len(row_words), len(layout.columns))
            if matrix.shape != expected_shape or matrix.data.min(initial=0) < 0:
                raise ValueError(f"the block {layout.name} must be {expected_shape} counts")
            blocks.append(replace(layout, matrix=matrix))
        self._is_fixed = parameters["is_fixed"]
        n_sampled = len(self._is_fixed)
        self._rows = WordRows(
            row_words,
            row_indices,
            blocks,
            n_sampled,
            self.extractor,
            parameters["normalization_version"],
        )
        self._table = CountTable.from_state(blocks, self.n_classes, parameters["count_table"])
        self.fine_classes = None
        if fine := parameters["fine_classes"]:
            check_ids(fine["labels"], n_sampled, len(fine["sizes"]))
            self.fine_classes = FineClasses(fine["labels"], fine["sizes"], fine["similarity"])


def _assign_successor_classes(pinned_classes: set[int], n_classes: int) -> dict[int, int]:
    """Map each class that has pins to one of `n_classes`, or return {} if there are too many.

    A class keeps its number if that is below `n_classes`.
    """
    if len(pinned_classes) > n_classes:
        warn_user(
            f"words are pinned to {len(pinned_classes)} classes, so some of those were merged"
        )
        return {}
    unused_labels = (label for label in range(n_classes) if label not in pinned_classes)
    return {
        label: label if label < n_classes else next(unused_labels)
        for label in sorted(pinned_classes)
    }
