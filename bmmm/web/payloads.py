"""The JSON encoding of a corpus for the workbench and the report. See static/tagged-text.js."""

import base64
import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bmmm._util.arrays import Array, compute_offsets, concatenate_ranges
from bmmm.features.token_links import pair_sentences
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, factorize
from bmmm.text.verses import format_reference

MAX_TITLE_FILES = 3

type JsonObject = dict[str, Any]


def encode_array(values: Array) -> JsonObject:
    """Encode non-negative integer `values` as the smallest JavaScript typed array that fits.

    Values that need more than 32 bits are encoded as float64.
    """
    item_size = np.min_scalar_type(int(values.max(initial=0))).itemsize
    content = values.astype(f"<u{item_size}" if item_size < 8 else "<f8").tobytes()
    return {"itemSize": item_size, "base64": base64.b64encode(content).decode()}


def format_title(text: Counts) -> str:
    """Return the base names of the source files of `text`, or "" if it has none."""
    return format_file_names(text.sources)


def format_file_names(paths: Sequence[str]) -> str:
    """Return the base names of `paths`, or the first name and a count if there are many."""
    names = [os.path.basename(path) for path in paths]
    if len(names) > MAX_TITLE_FILES:
        return f"{names[0]} and {len(names) - 1} other files"
    return ", ".join(names)


def get_token_indices(corpus: Corpus, sentence_indices: Array) -> Array:
    """Return the indices of all tokens in the sentences `sentence_indices` of `corpus`."""
    lengths = np.diff(corpus.offsets)[sentence_indices]
    return concatenate_ranges(corpus.offsets[sentence_indices], lengths)


def encode_text(
    corpus: Corpus,
    sentence_indices: Array,
    words: Sequence[str],
    frequencies: Array,
    page_word_ids: Array,
) -> JsonObject:
    """Encode sentences of a corpus for the page's `TaggedText` class.

    Args:
        corpus: The corpus.
        sentence_indices: The sentences to include.
        words: The page's vocabulary.
        frequencies: The frequency to show for each of `words`.
        page_word_ids: For each word id of `corpus`, its index in `words`.
    """
    token_indices = get_token_indices(corpus, sentence_indices)
    sentence_lengths = np.diff(corpus.offsets)[sentence_indices]
    sentence_ids = corpus.sentence_ids
    no_space = corpus.no_space
    return {
        "words": words,
        "frequencies": encode_array(frequencies),
        "wordIds": encode_array(page_word_ids[corpus.ids[token_indices]]),
        "sentenceOffsets": encode_array(compute_offsets(sentence_lengths)),
        "noSpaceAfter": None if no_space is None else encode_array(no_space[token_indices]),
        "references": [format_reference(sentence_ids[i]) for i in sentence_indices.tolist()],
    }


def encode_interlinear_text(
    corpus: Corpus, sentence_indices: Array, free_translations: Sequence[str] | None
) -> JsonObject:
    """Encode the sentences `sentence_indices` of `corpus`, with their glosses and translations."""
    word_ids = np.arange(len(corpus.words))
    payload = encode_text(corpus, sentence_indices, corpus.words, corpus.frequencies, word_ids)
    indices = sentence_indices.tolist()
    if corpus.glosses:
        names, gloss_ids = factorize(gloss for index in indices for gloss in corpus.glosses[index])
        payload |= {"glossNames": names, "glossIds": encode_array(gloss_ids)}
    if free_translations:
        payload["translations"] = [free_translations[index] for index in indices]
    return payload


def _find_sentence_indices(corpus: Corpus, token_indices: Array) -> list[int]:
    return np.repeat(np.arange(len(corpus)), np.diff(corpus.offsets))[token_indices].tolist()


def _match_translation(corpus: Corpus, translation: Corpus) -> list[str]:
    """Return the text of `translation` that is paired with each sentence of `corpus`, or ""."""
    bitext, misaligned_pairs = pair_sentences(corpus, translation)
    skipped_pairs = set(misaligned_pairs.tolist())
    source_sentences = _find_sentence_indices(corpus, bitext.source_tokens)
    target_sentences = _find_sentence_indices(bitext.target, bitext.target_tokens)
    source_ranges = pairwise(bitext.source_offsets.tolist())
    target_ranges = pairwise(bitext.target_offsets.tolist())
    translations = [""] * len(corpus)
    pairs = enumerate(zip(source_ranges, target_ranges, strict=True))
    for pair_index, (source_range, target_range) in pairs:
        if pair_index in skipped_pairs:
            continue
        target_indices = dict.fromkeys(target_sentences[slice(*target_range)])
        target_text = " ".join(map(bitext.target.text, target_indices))
        for sentence_index in set(source_sentences[slice(*source_range)]):
            translations[sentence_index] = target_text
    return translations


def match_translations(corpus: Corpus, translations: Sequence[Corpus]) -> list[str] | None:
    """Return each sentence's translations, one per line, or None if there is no translation.

    Args:
        corpus: The text. Its own `translations` are included.
        translations: Translations from other files.

    Raises:
        InputError: One of `translations` is out of step, as `fit` would find.
    """
    columns = [
        list(map(inline.text, range(len(corpus)))) for inline in corpus.translations.values()
    ]
    columns += [_match_translation(corpus, translation) for translation in translations]
    return ["\n".join(filter(None, row)) for row in zip(*columns, strict=True)] or None
