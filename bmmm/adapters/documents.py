"""Sentence splitting and batch tagging of documents, shared by the adapters."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm.models.base import Model
from bmmm.text.corpus import Corpus
from bmmm.text.sentence_splitter import split_sentences

type Document = list[list[str]]  # The tokens of each sentence.


def _replace_line_breaks(text: str) -> str:
    return re.sub("[\r\n]", " ", text)


def find_sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of each sentence of `text`.

    A blank line ends a sentence, and a single line break counts as a space.
    """
    unwrapped_text = _replace_line_breaks(text)
    end = 0
    for paragraph in re.split(r"\n\s*\n", text):
        for sentence in split_sentences(_replace_line_breaks(paragraph)):
            start = unwrapped_text.index(sentence, end)
            end = start + len(sentence)
            yield start, end


def _label_batch(model: Model, documents: Sequence[Document]) -> list[Array]:
    """Label `documents` as one corpus, and split the labels by document."""
    if not documents:
        return []
    token_counts = np.array([sum(map(len, document)) for document in documents], np.int64)
    labels = model.label_tokens(Corpus(chain(*documents)))
    return np.split(labels, compute_offsets(token_counts)[1:-1])


def label_documents(model: Model, documents: Sequence[Document]) -> list[Array]:
    """Return the class of each token of each document, independently of the other documents.

    An out-of-vocabulary word is classified from all its contexts in a corpus, and a token-level
    tagger may also use the whole corpus. Only documents that involve neither are batched.
    """
    vocabulary = model.counts.word_ids
    is_batchable = [
        model.tagger is None and all(map(vocabulary.__contains__, chain(*document)))
        for document in documents
    ]
    batch_labels = iter(_label_batch(model, list(compress(documents, is_batchable))))
    return [
        next(batch_labels) if is_in_batch else model.label_tokens(Corpus(document))
        for document, is_in_batch in zip(documents, is_batchable, strict=True)
    ]
