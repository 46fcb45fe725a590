"""Find a labeled sentence in a text that has been edited since."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

import numpy as np

from bmmm._util.arrays import Array, concatenate_ranges
from bmmm.text.corpus import Corpus
from bmmm.text.counts import normalize_nfc
from bmmm.text.verses import format_reference
from bmmm.universal.adaptation.hashed_features import hash_vocabulary
from bmmm.universal.adaptation.regression import N_HASHED_COLUMNS, hash_to_columns, mix_hashes
from bmmm.universal.annotation.answers import SentenceKey, SentenceWords, TokenTarget

# The minimum `SequenceMatcher.ratio` between a sentence, or a word, and an edit of it.
MIN_REVISION_SIMILARITY = 0.6
# The minimum ratio between the characters of two sentences that no id links.
MIN_UNLINKED_SIMILARITY = 0.85
# A trigram that more indexed tokens have does not identify a sentence.
MAX_TRIGRAM_COUNT = 50
TRIGRAM_SALT = 400


@lru_cache(maxsize=64)  # It is called for each token of a sentence.
def align_revision(old_sentence: SentenceWords, new_sentence: SentenceWords) -> dict[int, int]:
    """Map positions in `old_sentence` to positions in `new_sentence`, which may be an edit of it.

    A token is mapped if its word is unchanged, and each neighbour is unchanged or respelled. No
    token is mapped if the sentences have little in common.
    """
    new_words = set(new_sentence)
    n_shared = sum(word in new_words for word in old_sentence)
    if 2 * n_shared < MIN_REVISION_SIMILARITY * (len(old_sentence) + len(new_sentence)):
        return {}
    matcher = SequenceMatcher(None, old_sentence, new_sentence, autojunk=False)
    if matcher.ratio() < MIN_REVISION_SIMILARITY:
        return {}
    # The index -1 and the index past the last word both select the appended boundary.
    old_padded = (*old_sentence, "")
    new_padded = (*new_sentence, "")

    def is_respelling(old_index: int, new_index: int) -> bool:
        similarity = SequenceMatcher(None, old_padded[old_index], new_padded[new_index]).ratio()
        return similarity >= MIN_REVISION_SIMILARITY

    return {
        old_start + offset: new_start + offset
        for old_start, new_start, size in matcher.get_matching_blocks()
        for offset in range(size)
        if (offset > 0 or is_respelling(old_start - 1, new_start - 1))
        and (offset < size - 1 or is_respelling(old_start + size, new_start + size))
    }


def is_positional_id(sentence_id: str) -> bool:
    """Return whether `sentence_id` is unknown, or is a line number, which an edit can shift."""
    return not sentence_id or sentence_id.isdigit()


def _parse_id(sentence_id: str) -> tuple[list[str], list[int]]:
    """Return the words and the numbers of `sentence_id`, which every format preserves."""
    reference = format_reference(sentence_id)
    return re.findall(r"[^\W\d_]+", reference), list(map(int, re.findall(r"\d+", reference)))


def pair_sentence_ids(old_ids: Sequence[str], new_ids: Sequence[str]) -> list[tuple[str, str]]:
    """Pair the ids that the copies of one sentence have in two versions of a text.

    Ids are paired if they differ only in spelling, or else in order if either are line numbers.
    """
    if not any(map(is_positional_id, (*old_ids, *new_ids))):
        ids_by_key = {str(_parse_id(old_id)): old_id for old_id in old_ids}
        matches = ((ids_by_key.get(str(_parse_id(new_id)), ""), new_id) for new_id in new_ids)
        return [(old_id, new_id) for old_id, new_id in matches if old_id]
    is_ordered = all(
        len({str(_parse_id(key)[0]) for key in ids}) == 1 for ids in (old_ids, new_ids)
    )
    if len(old_ids) != len(new_ids) or not is_ordered:
        return []
    return list(zip(sorted(old_ids, key=_parse_id), sorted(new_ids, key=_parse_id), strict=True))


def get_sentence_words(corpus: Corpus, index: int) -> SentenceWords:
    """Return the sentence of `corpus` at `index`, in NFC."""
    return tuple(map(normalize_nfc, corpus[index]))


def _hash_trigrams(corpus: Corpus) -> Array:
    """Return a hashed column for each token of `corpus`, from its word and its two neighbours."""
    word_hashes = hash_vocabulary(corpus.words)
    hashes = word_hashes[corpus.ids]
    for offset in (-1, 1):
        hashes += mix_hashes(word_hashes, 2 + offset)[corpus.get_neighbour_ids(offset)]
    return hash_to_columns(hashes, TRIGRAM_SALT)


class SimilarSentenceIndex:
    """An inverted index of the trigrams of `corpus`, which finds slight edits of its sentences."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        trigrams = _hash_trigrams(corpus)
        self._token_indices = np.argsort(trigrams)
        self._sorted_trigrams = trigrams[self._token_indices]
        self._is_indexed = np.zeros(N_HASHED_COLUMNS, bool)
        self._is_indexed[trigrams] = True

    def _find_candidates(self, queries: Corpus) -> tuple[Array, Array]:
        """Return the indices of the queries and the sentences that share half of their trigrams."""
        trigrams = _hash_trigrams(queries)
        token_indices = np.flatnonzero(self._is_indexed.take(trigrams))
        starts = np.searchsorted(self._sorted_trigrams, trigrams[token_indices])
        counts = np.searchsorted(self._sorted_trigrams, trigrams[token_indices], "right") - starts
        counts[counts > MAX_TRIGRAM_COUNT] = 0
        matched_tokens = self._token_indices[concatenate_ranges(starts, counts)]
        query_indices = np.searchsorted(queries.offsets, token_indices, "right").repeat(counts) - 1
        indices = np.searchsorted(self.corpus.offsets, matched_tokens, "right") - 1
        pairs, n_shared = np.unique(query_indices * len(self.corpus) + indices, return_counts=True)
        query_indices, indices = np.divmod(pairs, len(self.corpus))
        lengths = np.maximum(
            np.diff(queries.offsets)[query_indices], np.diff(self.corpus.offsets)[indices]
        )
        is_candidate = 2 * (n_shared + 1) >= lengths
        return query_indices[is_candidate], indices[is_candidate]

    def iter_similar_pairs(
        self, queries: Corpus, is_searched: Array | None = None
    ) -> Iterator[tuple[float, int, int]]:
        """Yield (similarity, index in `queries`, index in `corpus`) for each similar pair.

        Args:
            queries: The sentences to look up.
            is_searched: For each sentence of `corpus`, whether it may match. By default all may.
        """
        query_indices, indices = self._find_candidates(queries)
        for query_index, index in zip(query_indices.tolist(), indices.tolist(), strict=True):
            if is_searched is None or is_searched[index]:
                # The ratio depends on the order of its arguments, and the result must not.
                first, second = sorted(
                    " ".join(get_sentence_words(*pair))
                    for pair in ((queries, query_index), (self.corpus, index))
                )
                similarity = SequenceMatcher(None, first, second, autojunk=False).ratio()
                if similarity >= MIN_UNLINKED_SIMILARITY:
                    yield similarity, query_index, index


class TokenLocator:
    """Finds the tokens of an annotation log in `corpus`, as `TagConstraints` applies them."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._alignments: dict[SentenceKey, tuple[int, Mapping[int, int]]] = {}

    @cached_property
    def _sentences(self) -> list[SentenceWords]:
        return [get_sentence_words(self.corpus, index) for index in range(len(self.corpus))]

    @cached_property
    def _sentence_indices(self) -> dict[str | SentenceWords, list[int]]:
        """The indices of the sentences with a given id, or with given words."""
        indices: dict[str | SentenceWords, list[int]] = defaultdict(list)
        for index, sentence_id in enumerate(self.corpus.sentence_ids):
            indices[sentence_id].append(index)
            indices[self._sentences[index]].append(index)
        return indices

    @cached_property
    def _similar_sentence_index(self) -> SimilarSentenceIndex:
        return SimilarSentenceIndex(self.corpus)

    def _align_sentence(
        self, sentence_id: str, sentence: SentenceWords
    ) -> tuple[int, Mapping[int, int]]:
        """Return the index of a logged sentence in the corpus, and its tokens' positions there."""
        same_id = self._sentence_indices.get(sentence_id, [])
        if same_words := self._sentence_indices.get(sentence):
            index = min(set(same_id).intersection(same_words), default=same_words[0])
            return index, {position: position for position in range(len(sentence))}
        for index in same_id:
            if positions := align_revision(sentence, self._sentences[index]):
                return index, positions
        if is_positional_id(sentence_id):
            pairs = self._similar_sentence_index.iter_similar_pairs(Corpus([sentence]))
            if best_pair := max(pairs, default=None):
                return best_pair[2], align_revision(sentence, self._sentences[best_pair[2]])
        return 0, {}

    def find_token(self, target: TokenTarget) -> int | None:
        """Return the index of the token `target`, or None if the corpus does not have it."""
        key = (target.sentence_id, target.sentence)
        if key not in self._alignments:
            self._alignments[key] = self._align_sentence(*key)
        sentence_index, positions = self._alignments[key]
        if target.position not in positions:
            return None
        return int(self.corpus.offsets[sentence_index]) + positions[target.position]
