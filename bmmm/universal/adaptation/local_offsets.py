"""The bounded effect of a single token label on other tokens.

A refit can retag any number of tokens. So the single labels at the end of a log are pending: the
regressions ignore them, and each instead adds logits to a neighbourhood that has at most
`MAX_TEXT_FRACTION_PER_CORRECTION` of the training text. No label affects another's offsets.

A neighbourhood is a set of cells, whose token counts the model knows exactly. A cell is a word, or
a word with a given left or right neighbour.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, normalize_rows
from bmmm._util.sparse import encode_one_hot, sum_rows
from bmmm.text.corpus import Corpus
from bmmm.universal.adaptation.gaussian_process import evaluate_kernel
from bmmm.universal.adaptation.label_weights import (
    MAX_LOCAL_LABELS,
    MAX_TEXT_FRACTION_PER_CORRECTION,
)
from bmmm.universal.adaptation.regression import N_HASHED_COLUMNS
from bmmm.universal.annotation.answers import TokenTarget
from bmmm.universal.annotation.log import AnnotationLog, LogEntry
from bmmm.universal.word_table import WordLookup, WordTable

# The step along a label's log-likelihood gradient. It was tuned on held-out training languages.
WORD_STEP = 2.5
SIMILAR_WORD_STEP = 2.0  # It is multiplied by the similarity of the words.
BIGRAM_STEP = 1.0
SIMILAR_BIGRAM_STEP = 2.0  # It is multiplied by the similarity of the neighbours.
# The weight of spelling and neighbour features in the similarity of words, against embeddings.
HASHED_FEATURE_WEIGHT = 0.7
MAX_SIMILAR_WORD_CANDIDATES = 1_000
# The offset of the neighbour that defines each type of cell. 0 is the word alone.
_CELL_OFFSETS = (0, -1, 1)

# The normalized ids of a token's word, and of its left and right neighbours.
type Trigram = tuple[int, int, int]


class Neighbourhood(NamedTuple):
    """The keys of the cells that a label affects, and the step size in each."""

    keys: Array
    steps: Array


def list_single_labels(log: AnnotationLog) -> list[LogEntry]:
    """Return the entries that came with at most `MAX_LOCAL_LABELS` labels, and no word answer."""
    entries = log.entries.values()
    batch_sizes = Counter((entry.generation, entry.origin) for entry in entries)
    for entry in entries:
        if isinstance(entry.target, str):
            batch_sizes[entry.generation, entry.origin] = MAX_LOCAL_LABELS + 1
    return [
        entry
        for entry in entries
        if batch_sizes[entry.generation, entry.origin] <= MAX_LOCAL_LABELS
    ]


def list_pending_labels(log: AnnotationLog) -> list[LogEntry]:
    """Return the single labels that no other entry of `log` follows, newest first."""
    entries = list(log.entries.values())
    if not entries or isinstance(entries[-1].target, str):
        return []
    single_ids = {entry.id for entry in list_single_labels(log)}
    return list(takewhile(lambda entry: entry.id in single_ids, reversed(entries)))


def _encode_cells(table: WordTable, word_ids: Any, offset: int, neighbour_ids: Any) -> Array:
    """Return the key of each cell. A neighbour may also be the boundary, or an OOV word."""
    pair_keys = np.asarray(word_ids, np.int64) * (table.n_words + 2) + neighbour_ids
    return len(_CELL_OFFSETS) * pair_keys + _CELL_OFFSETS.index(offset)


def pad_normalized_ids(table: WordTable, lookup: WordLookup) -> Array:
    """Return the ids of `lookup`, with `n_words` + 1 if OOV, then `n_words` for the boundary."""
    ids = lookup.normalized_ids
    return np.append(np.where(ids < table.n_words, ids, table.n_words + 1), table.n_words)


def _select_within_budget(similarities: Array, counts: Array, max_tokens: int) -> Array:
    """Return the indices of the most similar cells whose `counts` sum to at most `max_tokens`."""
    order = argsort_descending(similarities)
    order = order[counts[order] <= max_tokens]
    return order[np.cumsum(counts[order]) <= max_tokens]


def _find_similar_words(table: WordTable, word_id: int, max_tokens: int) -> Neighbourhood:
    """Return the neighbourhood of a word that has at most `max_tokens` tokens."""
    words = table.representations
    frequencies = table.normalized_counts.frequencies
    kernel = evaluate_kernel(words.embeddings, words.embeddings[word_id, None])[:, 0]
    n_candidates = min(MAX_SIMILAR_WORD_CANDIDATES, len(kernel))
    candidates = np.setdiff1d(np.argpartition(-kernel, n_candidates - 1)[:n_candidates], word_id)
    features = words.hashed_features[np.append(word_id, candidates)]
    word_features = np.zeros(N_HASHED_COLUMNS, np.float32)
    word_features[features.indices[: features.indptr[1]]] = features.data[: features.indptr[1]]
    norms = np.sqrt(sum_rows(features, features.data**2))
    cosines = (features @ word_features / (norms * norms[0]))[1:]
    similarities = (1 - HASHED_FEATURE_WEIGHT) * kernel[candidates]
    similarities += HASHED_FEATURE_WEIGHT * cosines
    selected = _select_within_budget(
        similarities, frequencies[candidates], max_tokens - frequencies[word_id]
    )
    return Neighbourhood(
        _encode_cells(table, np.append(word_id, candidates[selected]), 0, 0),
        np.append(WORD_STEP, SIMILAR_WORD_STEP * similarities[selected]),
    )


def _find_similar_bigrams(table: WordTable, trigram: Trigram, max_tokens: int) -> Neighbourhood:
    """Return the bigrams of a frequent word whose other word is most like that in `trigram`."""
    word_id, *neighbour_ids = trigram
    bigrams = table.normalized_counts.bigrams
    embeddings = table.representations.embeddings

    def get_embeddings(ids: Array) -> Array:
        return embeddings.take(ids, axis=0, mode="clip") * (ids < table.n_words)[:, None]

    keys = []
    steps = []
    sides = (bigrams[:, [word_id]].T.tocsr(), bigrams[[word_id]])
    for offset, neighbour_id, counts in zip((-1, 1), neighbour_ids, sides, strict=True):
        similarities = evaluate_kernel(
            get_embeddings(counts.indices), get_embeddings(np.array([neighbour_id]))
        )[:, 0]
        similarities[counts.indices == neighbour_id] = 1
        selected = _select_within_budget(similarities, counts.data, max_tokens // len(sides))
        keys.append(_encode_cells(table, word_id, offset, counts.indices[selected]))
        steps.append(BIGRAM_STEP + SIMILAR_BIGRAM_STEP * similarities[selected])
    return Neighbourhood(np.concatenate(keys), np.concatenate(steps))


def _select_generalized_tokens(
    table: WordTable, log: AnnotationLog, pending: Sequence[LogEntry], max_tokens: int
) -> list[TokenTarget]:
    """Return the labeled tokens of `pending` that have a neighbourhood.

    The first `MAX_LOCAL_LABELS` single labels have none, and nor has the first of a frequent word.
    A withdrawn label keeps its rank, so that it changes no other label's neighbourhood.
    """
    targets = dict.fromkeys(entry.target for entry in list_single_labels(log) if entry.tags)
    tokens = [target for target in targets if isinstance(target, TokenTarget)]
    words = list(dict.fromkeys(token.word for token in tokens))
    word_ids = dict(zip(words, table.look_up_words(words).normalized_ids.tolist(), strict=True))
    pending_targets = {entry.target for entry in pending}
    labeled_ids = set()
    selected = []
    for rank, token in enumerate(tokens):
        word_id = word_ids[token.word]
        is_pending = token in pending_targets and token in log.answers.tokens
        if is_pending and rank >= MAX_LOCAL_LABELS and word_id < table.n_words:
            is_rare = table.normalized_counts.frequencies[word_id] <= max_tokens
            selected += [token] if is_rare or word_id in labeled_ids else []
        labeled_ids.add(word_id)
    return selected


@dataclass(frozen=True)
class LocalOffsets:
    """The sum of the logits that the pending labels add.

    Attributes:
        keys: The keys of the cells, in ascending order.
        logits: Their logits, of shape (len(keys), n_tags).
        neighbourhoods: The labels' neighbourhoods. This is a cache for the next fit.
    """

    keys: Array
    logits: Array
    neighbourhoods: Mapping[Trigram, Neighbourhood] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        table: WordTable,
        log: AnnotationLog,
        predict_probabilities: Callable[[Corpus], Array],
        previous: Self | None,
    ) -> Self | None:
        """Return the offsets for the pending labels of `log`, or None if they have none.

        Args:
            table: The training text's words.
            log: The answers.
            predict_probabilities: Tags a text as the regressions do, with no label applied.
            previous: An earlier result for `table`, which saves time.
        """
        max_tokens = int(MAX_TEXT_FRACTION_PER_CORRECTION * table.counts.n_tokens)
        tokens = _select_generalized_tokens(table, log, list_pending_labels(log), max_tokens)
        if not tokens:
            return None
        corpus = Corpus(token.sentence for token in tokens)
        token_indices = corpus.offsets[:-1] + [token.position for token in tokens]
        tag_names = log.tag_set.names
        masks = np.array([[tag in log.answers.tokens[key] for tag in tag_names] for key in tokens])
        gradients = normalize_rows(masks) - predict_probabilities(corpus)[token_indices]

        ids = pad_normalized_ids(table, table.look_up_text(corpus))
        columns = (corpus.ids, corpus.get_neighbour_ids(-1), corpus.get_neighbour_ids(1))
        trigrams = list(zip(*(ids[item[token_indices]].tolist() for item in columns), strict=True))
        cache = dict(previous.neighbourhoods) if previous else {}
        for trigram in set(trigrams).difference(cache):
            if table.normalized_counts.frequencies[trigram[0]] <= max_tokens:
                cache[trigram] = _find_similar_words(table, trigram[0], max_tokens)
            else:
                cache[trigram] = _find_similar_bigrams(table, trigram, max_tokens)
        keys, steps = zip(*map(cache.__getitem__, trigrams), strict=True)
        distinct_keys, rows = np.unique(np.concatenate(keys), return_inverse=True)
        if not len(distinct_keys):
            return None
        terms = np.concatenate(steps)[:, None] * gradients.repeat(list(map(len, keys)), axis=0)
        logits = encode_one_hot(rows, len(distinct_keys)).T @ terms
        return cls(distinct_keys, logits.astype(np.float32), cache)

    def add_logits(self, logits: Array, table: WordTable, ids: Mapping[int, Array]) -> None:
        """Add the offsets to the `logits` of some tokens, in place.

        Args:
            logits: An array of shape (n_tokens, n_tags).
            table: The training text's words.
            ids: For the offsets -1, 0 and 1, the padded normalized id there, for each token.
        """
        for offset in _CELL_OFFSETS:
            keys = _encode_cells(table, ids[0], offset, ids[offset] if offset else 0)
            rows = np.searchsorted(self.keys, keys) % len(self.keys)
            has_offset = self.keys[rows] == keys
            logits[has_offset] += self.logits[rows[has_offset]]

    def to_state(self) -> dict[str, Any]:
        """Return the arrays to save."""
        return {"keys": self.keys, "logits": self.logits}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_tags: int) -> Self:
        """Restore the result of `to_state`, or raise `ValueError` if it has other dimensions."""
        keys = state["keys"].astype(np.int64).reshape(max(state["keys"].size, 1))
        return cls(keys, state["logits"].reshape(len(keys), n_tags))
