"""A tokenized text as a flat array of word ids, with sentence offsets and per-token layers."""

import copy
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import count, pairwise, starmap
from operator import add
from typing import Any, NamedTuple, Self, overload

import numpy as np

from bmmm._util.arrays import Array, concatenate_ranges, deduplicate_sorted, sum_by_group
from bmmm._util.garbage_collection import pause_garbage_collection
from bmmm._util.sparse import Sparse, count_pairs
from bmmm._util.validation import check_choice, reject_parameter
from bmmm.text.counts import Counts, rank_words
from bmmm.text.verses import parse_reference

# Bigrams are counted in chunks, because counting takes several times the memory of the ids.
BIGRAM_CHUNK_TOKENS = 1 << 24
# Up to this size, a dense bigram matrix is faster to build than a sparse one.
MAX_DENSE_TOKENS = 300
NO_TAG = "_"
LAYER_NAMES = ("tags", "glosses", "translations", "token_references")
# The attributes that have an array element, or a nested list element, for each token.
_TOKEN_FLAG_NAMES = ("no_space", "is_guess", "is_exported")
_TOKEN_LIST_NAMES = ("glosses", "token_references")


@dataclass(frozen=True)
class SentenceOrigin:
    """The source of a run of sentences from one file.

    Attributes:
        prefix: Distinguishes the file's sentence ids from other files'. Verse references omit it.
        line_numbers: The 1-based line number of each sentence, or its ordinal in the file.
        ids: The ids that the file specifies, keyed by the sentence's index in the run.
    """

    prefix: str
    line_numbers: Array
    ids: dict[int, str]

    def iter_sentence_ids(self) -> Iterator[str]:
        """Yield each sentence's id, which defaults to its line number."""
        for index, line_number in enumerate(self.line_numbers.tolist()):
            sentence_id = self.ids.get(index) or str(line_number)
            if self.prefix and not parse_reference(sentence_id):
                sentence_id = self.prefix + sentence_id
            yield sentence_id


class MultiwordToken(NamedTuple):
    """A written `form`, such as "vom", that stands for `n_words` tokens, such as "von dem"."""

    form: str
    n_words: int


class Corpus(Counts, Sequence[list[str]]):
    """A tokenized text. It is also a sequence of sentences, each a list of tokens as written.

    Args:
        sentences: Any iterable of token lists. It is read in one pass.

    Attributes:
        ids: The word id of every token, in one flat array.
        offsets: Sentence i is `ids[offsets[i]:offsets[i + 1]]`.
        tags: The file's tags, as a corpus of the same shape with "_" for no tag, or None.
        is_guess: For each token, whether its tag is a program's unconfirmed guess. None means all
            False.
        is_exported: For each token, whether bmmm wrote its tag and nobody has changed it. None
            means all False.
        glosses: For each sentence, the gloss of each token, with "" for no gloss. It may be None.
        translations: By language, a corpus with a sentence, possibly empty, for each sentence.
        is_inline: Whether this is one of another corpus's `translations`.
        token_references: For each sentence, each token's id in its source file. It may be None.
        multiword_tokens: The multiword tokens, keyed by the index of their first token.
        no_space: For each token, whether the next follows with no space. None means all False.
        lines: For running text, the 0-based line of each sentence, then the number of lines.
        merged_lines: The lines whose verse is part of the previous line.
        origins: The data from which `sentence_ids` is built.
    """

    def __init__(self, sentences: Iterable[Iterable[str]] = ()) -> None:
        form_index: dict[str, int] = defaultdict(count().__next__)
        form_ids = array("i")
        offsets = array("q", [0])
        for sentence in sentences:
            if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
                reject_parameter(
                    "sentence",
                    sentence,
                    "a list of tokens, as in [['a', 'sentence'], ['another', 'one']]",
                )
            try:
                form_ids.extend(map(form_index.__getitem__, sentence))
            except TypeError:
                reject_parameter("sentence", sentence, "a list of strings")
            offsets.append(len(form_ids))
        for form in form_index:
            if not isinstance(form, str) or not form:
                reject_parameter("token", form, "a non-empty string")
        self._set_tokens(list(map(str, form_index)), np.asarray(form_ids), np.asarray(offsets))

    @classmethod
    def from_ids(cls, forms: list[str], ids: Array, offsets: Array) -> Self:
        """Build the corpus whose token i is `forms[ids[i]]`, with these sentence `offsets`."""
        corpus = cls.__new__(cls)
        corpus._set_tokens(forms, ids, offsets)
        return corpus

    def _set_tokens(self, forms: list[str], form_ids: Array, offsets: Array) -> None:
        form_frequencies = np.bincount(form_ids, minlength=len(forms))
        self.words, self.frequencies, word_ids, self.spellings = rank_words(forms, form_frequencies)
        self.ids: Array = word_ids[form_ids]
        self.offsets = offsets
        self.tags: Corpus | None = None
        self.is_guess: Array | None = None
        self.is_exported: Array | None = None
        self.glosses: list[list[str]] | None = None
        self.translations: dict[str, Corpus] = {}
        self.is_inline = False
        self.token_references: list[list[str]] | None = None
        self.multiword_tokens: dict[int, MultiwordToken] = {}
        self.no_space: Array | None = None
        self.lines: Array | None = None
        self.merged_lines: Array = np.zeros(0, np.int64)
        self.origins = [SentenceOrigin("", np.arange(1, len(offsets)), {})]
        self.sources = ()
        # The tokens as written need their own arrays only if some are not in NFC.
        self._forms = forms if self.spellings else self.words
        self._form_ids = form_ids if self.spellings else self.ids

    @property
    def confirmed_tags(self) -> Corpus | None:
        """`tags` with "_" in place of each guess, or None if no other tag remains."""
        if self.tags is None or self.is_guess is None:
            return self.tags
        names = [*self.tags.words, NO_TAG]
        no_tag_id = names.index(NO_TAG)
        used_ids, ids = np.unique(
            np.where(self.is_guess, no_tag_id, self.tags.ids), return_inverse=True
        )
        if (used_ids == no_tag_id).all():
            return None
        return Corpus.from_ids([names[tag_id] for tag_id in used_ids.tolist()], ids, self.offsets)

    def without(self, *layers: str) -> Corpus:
        """Return a shallow copy without these `layers`, each of which is in `LAYER_NAMES`."""
        corpus = copy.copy(self)
        for layer in layers:
            check_choice("layer", layer, LAYER_NAMES)
            setattr(corpus, layer, {} if layer == "translations" else None)
        if corpus.tags is None:
            corpus.is_guess = None
            corpus.is_exported = None
        return corpus

    def get_neighbour_ids(self, offset: int) -> Array:
        """Return the word id at `offset` from each token, or `boundary` outside its sentence."""
        neighbour_ids = np.concatenate([self.ids[offset:], self.ids[:offset]])
        starts = self.offsets[:-1]
        ends = self.offsets[1:]
        for distance in range(abs(offset)):
            token_indices = ends - 1 - distance if offset > 0 else starts + distance
            neighbour_ids[token_indices[ends - starts > distance]] = self.boundary
        return neighbour_ids

    def _count_offset_pairs(self, offset: int) -> Sparse:
        if abs(offset) == 1:
            return super()._count_offset_pairs(offset)
        shape = (self.boundary, self.boundary + 1)
        return count_pairs(self.ids, self.get_neighbour_ids(offset), shape)

    def insert_boundaries(self) -> Array:
        """Return `ids` with one `boundary` before and after each non-empty sentence."""
        offsets = deduplicate_sorted(self.offsets)
        is_token = np.ones(len(self.ids) + len(offsets), bool)
        is_token[offsets + np.arange(len(offsets))] = False
        stream = np.full(len(is_token), self.boundary, self.ids.dtype)
        stream[is_token] = self.ids
        return stream

    @cached_property
    def bigrams(self) -> Sparse:
        """Entry (i, j) counts word j following word i. The last id is the sentence boundary."""
        stream = self.insert_boundaries()
        shape = (self.boundary + 1, self.boundary + 1)
        starts = range(0, max(len(stream) - 1, 1), BIGRAM_CHUNK_TOKENS)
        chunks = (stream[start : start + BIGRAM_CHUNK_TOKENS + 1] for start in starts)
        return reduce(add, (count_pairs(chunk[:-1], chunk[1:], shape) for chunk in chunks))

    @property
    def bigram_matrix(self) -> Sparse | Array:
        """`bigrams` for use in matrix products, as a dense array if the corpus is short."""
        if len(self.ids) > MAX_DENSE_TOKENS:
            return self.bigrams
        size = self.boundary + 1
        stream = self.insert_boundaries()
        flat_indices = stream[:-1] * size + stream[1:]
        return np.bincount(flat_indices, minlength=size * size).reshape(size, size)

    def merge_words(self, words: list[str], new_ids: Array) -> Corpus:
        """Return the corpus with word i replaced by `words[new_ids[i]]`, and without `tags`."""
        corpus = Corpus()
        corpus.words = corpus._forms = words
        corpus.ids = corpus._form_ids = new_ids[self.ids]
        corpus.frequencies = sum_by_group(new_ids, self.frequencies, len(words))
        corpus.offsets = self.offsets
        corpus.glosses = self.glosses
        corpus.translations = self.translations
        corpus.no_space = self.no_space
        corpus.lines = self.lines
        corpus.merged_lines = self.merged_lines
        corpus.origins = self.origins
        return corpus

    @cached_property
    def sentence_ids(self) -> list[str]:
        """The verse reference, annotation id or line number of each sentence."""
        return [
            sentence_id for origin in self.origins for sentence_id in origin.iter_sentence_ids()
        ]

    def text(self, sentence: int) -> str:
        """Return the sentence with index `sentence` as a string, with its original spacing."""
        tokens = self[sentence]
        if self.no_space is None or not tokens:
            return " ".join(tokens)
        start = int(self.offsets[self._resolve_index(sentence)])
        no_space = self.no_space[start : start + len(tokens)].tolist()
        for index in range(len(tokens)) if self.multiword_tokens else ():
            if multiword_token := self.multiword_tokens.get(start + index):
                n_extra = min(multiword_token.n_words, len(tokens) - index) - 1
                tokens[index : index + n_extra + 1] = [multiword_token.form, *[""] * n_extra]
                no_space[index : index + n_extra] = [True] * n_extra
        spaced_tokens = (
            token if is_joined else f"{token} "
            for token, is_joined in zip(tokens[:-1], no_space, strict=False)
        )
        return "".join(spaced_tokens) + tokens[-1]

    def get_first_words(self, n_words: int = 20) -> list[str]:
        """Return the first `n_words` tokens, in NFC."""
        return [self.words[word_id] for word_id in self.ids[:n_words].tolist()]

    def split_by_sentence(self, values: Array) -> list[list[Any]]:
        """Split `values`, which has an element for each token, into a list for each sentence."""
        flat_values = values.tolist()
        with pause_garbage_collection():
            return [flat_values[start:end] for start, end in pairwise(self.offsets.tolist())]

    def _resolve_index(self, index: int) -> int:
        """Return the non-negative equivalent of a sentence `index`, or raise `IndexError`."""
        return range(len(self.offsets) - 1)[index]

    def _slice_sentences(self, selection: slice) -> Corpus:
        indices = np.arange(len(self))[selection]
        subset = Corpus(map(self.__getitem__, indices.tolist()))
        subset.tags = None if self.tags is None else self.tags[selection]
        subset.read_options = self.read_options
        subset.writing_systems = self.writing_systems
        subset.is_inline = self.is_inline
        subset.sentence_ids = self.sentence_ids[selection]
        if any(origin.ids for origin in self.origins):
            subset.origins = [SentenceOrigin("", indices + 1, dict(enumerate(subset.sentence_ids)))]
        token_indices = concatenate_ranges(self.offsets[indices], np.diff(subset.offsets))
        for name in _TOKEN_FLAG_NAMES:
            if (flags := getattr(self, name)) is not None:
                setattr(subset, name, flags[token_indices])
        for name in _TOKEN_LIST_NAMES:
            if (sentences := getattr(self, name)) is not None:
                setattr(subset, name, sentences[selection])
        if self.multiword_tokens:
            subset.multiword_tokens = {
                new_index: self.multiword_tokens[index]
                for new_index, index in enumerate(token_indices.tolist())
                if index in self.multiword_tokens
            }
        subset.translations = {
            language: translation[selection] for language, translation in self.translations.items()
        }
        return subset

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> list[str]: ...
    @overload
    def __getitem__(self, index: slice) -> Corpus: ...
    def __getitem__(self, index: int | slice) -> list[str] | Corpus:
        """Return a sentence, or for a slice, a corpus with its layers, ids and spacing."""
        if isinstance(index, slice):
            return self._slice_sentences(index)
        index = self._resolve_index(index)
        return self._get_forms(self.offsets.item(index), self.offsets.item(index + 1))

    def _get_forms(self, start: int, end: int) -> list[str]:
        forms = self._forms
        return [forms[form_id] for form_id in self._form_ids[start:end].tolist()]

    def __iter__(self) -> Iterator[list[str]]:
        return starmap(self._get_forms, pairwise(self.offsets.tolist()))
