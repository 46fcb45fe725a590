"""Collect the tags, glosses, translations and other annotations of chunks into corpus layers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from bmmm._util.arrays import Array
from bmmm.io._tokens import Interner
from bmmm.io.formats.base import ChunkLayers, ChunkTokens, Format
from bmmm.io.formats.text import tokenize_translation
from bmmm.io.input_files import Chunk
from bmmm.text.corpus import NO_TAG, Corpus
from bmmm.text.counts import factorize
from bmmm.text.translations import is_copy, remove_placeholders


class LayerBuilder:
    """Accumulates the layers of successive chunks. Any chunk may lack any layer."""

    def __init__(self) -> None:
        self._tag_interner = Interner()
        # These are keyed by the index of the chunk's first token.
        self._tag_ids: dict[int, Array] = {}
        self._no_space: dict[int, Array | None] = {}
        self._layers: dict[int, ChunkLayers] = {}

    def add_chunk(self, chunk: Chunk, format: Format, tokens: ChunkTokens, start: int) -> None:
        """Add the layers that `format` finds for the `tokens` of `chunk`, from token `start` on."""
        layers = format.extract_layers(chunk, tokens)
        if (tags := layers.tags or tokens.tags) is not None:
            ids = self._tag_interner.add_spans(*tags)
            self._tag_ids[start] = ids if layers.tag_indices is None else ids[layers.tag_indices]
        self._no_space[start] = format.compute_no_space(tokens)
        self._layers[start] = replace(layers, tags=None, tag_indices=None)  # Frees the chunk.

    def attach_layers(self, corpus: Corpus) -> None:
        """Set the layers of `corpus`, which consists of the chunks that were added."""
        corpus.no_space = _merge_arrays(self._no_space, len(corpus.ids), np.False_)
        corpus.tags = self._build_tags(corpus)
        if corpus.tags is not None:
            corpus.is_guess = self._build_flags("is_guess", corpus)
            corpus.is_exported = self._build_flags("is_exported", corpus)
        corpus.glosses = self._build_strings("glosses", corpus)
        corpus.token_references = self._build_strings("references", corpus)
        corpus.translations = self._build_translations(corpus)
        corpus.multiword_tokens = {
            start + index: token
            for start, layers in self._layers.items()
            for index, token in layers.multiword_tokens.items()
        }

    def _collect_layer(self, name: str) -> dict[int, Any]:
        return {start: getattr(layers, name) for start, layers in self._layers.items()}

    def _build_tags(self, corpus: Corpus) -> Corpus | None:
        tags = [tag or NO_TAG for tag in self._tag_interner.get_words()]
        if not set(tags) - {NO_TAG}:
            return None
        ids = _merge_arrays(self._tag_ids, len(corpus.ids), np.int32(len(tags)))
        assert ids is not None
        if sum(map(len, self._tag_ids.values())) < len(ids):
            tags.append(NO_TAG)
        distinct_tags, distinct_ids = factorize(tags)
        return Corpus.from_ids(distinct_tags, distinct_ids[ids], corpus.offsets)

    def _build_flags(self, name: str, corpus: Corpus) -> Array | None:
        flags = _merge_arrays(self._collect_layer(name), len(corpus.ids), np.False_)
        return flags if flags is not None and flags.any() else None

    def _build_strings(self, name: str, corpus: Corpus) -> list[list[str]] | None:
        parts: dict[int, Sequence[str] | None] = self._collect_layer(name)
        if not any(any(part) for part in parts.values() if part):
            return None
        strings = [""] * len(corpus.ids)
        for start, part in parts.items():
            if part:
                strings[start : start + len(part)] = part
        return [strings[start:end] for start, end in pairwise(corpus.offsets.tolist())]

    def _build_translations(self, corpus: Corpus) -> dict[str, Corpus]:
        texts_by_language: dict[str, list[str]] = {}
        for start, layers in self._layers.items():
            token_indices = start + np.fromiter(layers.translations, np.int64)
            sentence_indices = np.searchsorted(corpus.offsets, token_indices).tolist()
            for index, texts in zip(sentence_indices, layers.translations.values(), strict=True):
                for language, text in texts.items():
                    if language not in texts_by_language:
                        # The extra element is for a comment that follows the last sentence.
                        texts_by_language[language] = [""] * (len(corpus) + 1)
                    texts_by_language[language][index] = text
        translations = {}
        for language, sentences in texts_by_language.items():
            translation = tokenize_translation(sentences[:-1])
            translation.origins = corpus.origins
            translation.is_inline = True
            translation = remove_placeholders(translation)
            source_ids = corpus.find_ids(translation.words)[translation.ids]
            if translation.words and not is_copy(
                corpus.ids, source_ids, corpus.offsets, translation.offsets
            ):
                translations[language] = translation
        return translations


def _merge_arrays(
    parts: Mapping[int, Array | None], size: int, default: np.generic
) -> Array | None:
    """Return an array of `size` with `parts` at their keys, or None if every part is None."""
    if all(part is None for part in parts.values()):
        return None
    merged = np.full(size, default)
    for start, part in parts.items():
        if part is not None:
            merged[start : start + len(part)] = part
    return merged
