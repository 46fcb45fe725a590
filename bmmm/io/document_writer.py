"""Write classes into a copy of a FLEx, ELAN or Toolbox file, or as a new FLEx text."""

from itertools import accumulate, chain, pairwise

import numpy as np

from bmmm._util.arrays import group_rows
from bmmm._util.errors import InputError
from bmmm._util.garbage_collection import pause_garbage_collection
from bmmm.io.corpus_reader import collect_corpus
from bmmm.io.detection import ChunkReader
from bmmm.io.formats import FORMATS
from bmmm.io.formats.base import ChunkTokens
from bmmm.io.formats.documents import DocumentFormat, TaggedToken
from bmmm.io.tag_status import (
    GUESS,
    Labeler,
    TagStatus,
    list_source_tags,
    select_tag_status,
)
from bmmm.text.corpus import Corpus
from bmmm.text.shapes import compute_shape_features
lazy from bmmm.io.formats.flex_writer import encode_flextext

NEW_DOCUMENT_FORMAT = "flextext"  # The only one that needs no source file in the same format.
DOCUMENT_FORMATS = tuple(
    name
    for name, format_class in FORMATS.items()
    if issubclass(format_class, DocumentFormat)
    and format_class.annotate_document is not DocumentFormat.annotate_document
)


def _tag_tokens(corpus: Corpus, labeler: Labeler, overwrite: bool) -> list[TaggedToken]:
    """Return each token of `corpus` with the tag to write.

    If the file has tags but none on punctuation, then punctuation gets no guess either.
    """
    source_tags, source_ids = list_source_tags(corpus)
    is_skipped = np.zeros(len(corpus.ids), bool)
    has_tag = np.array([bool(tag.tag) and not tag.is_guess for tag in source_tags])[source_ids]
    is_punctuation = compute_shape_features(corpus.words)["punctuation"][corpus.ids]
    if has_tag.any() and not has_tag[is_punctuation].any():
        is_skipped = is_punctuation

    distinct_rows, row_ids = group_rows(
        source_ids, labeler.label_tokens(corpus), labeler.find_answered_tokens(corpus), is_skipped
    )
    tags: list[tuple[str, TagStatus]] = []
    for source_id, label, answer_kind, skips_guess in distinct_rows:
        source = source_tags[source_id]
        name = "" if skips_guess and answer_kind == GUESS else labeler.names[label]
        status = select_tag_status(source, name, answer_kind, overwrite)
        tags.append((source.tag if status == "source" else name, status))
    words = chain.from_iterable(corpus)
    return [
        TaggedToken(word, *tags[row_id])
        for word, row_id in zip(words, row_ids.tolist(), strict=True)
    ]


@pause_garbage_collection()
def encode_document(
    reader: ChunkReader, labeler: Labeler, output_format: str, overwrite: bool
) -> bytes:
    """Tag the input, and return the content of the output file.

    Args:
        reader: The input. If it is one file in `output_format`, the result is a copy of that file.
        labeler: The model.
        output_format: One of `DOCUMENT_FORMATS`.
        overwrite: Whether the class names replace the input's confirmed tags.
    """
    input_formats = [format_class.name for format_class, _ in reader.detect_formats()]
    is_copy = input_formats == [output_format]
    if not is_copy and output_format != NEW_DOCUMENT_FORMAT:
        raise InputError(
            f"{output_format} output is a copy of one {output_format} file, which "
            f"{reader.source_name} is not: tag one such file, or write .flextext, .conllu or .tsv"
        )
    sentence_lengths: list[int] = []  # Unlike the corpus, this has the empty sentences too.

    def record_lengths(tokens: ChunkTokens) -> None:
        sentence_lengths.extend(np.diff(tokens.breaks, prepend=0).tolist())

    corpus = collect_corpus(reader, record_lengths if is_copy else None)
    tokens = _tag_tokens(corpus, labeler, overwrite)
    offsets = accumulate(sentence_lengths, initial=0) if is_copy else corpus.offsets.tolist()
    sentences = [tokens[start:end] for start, end in pairwise(offsets)]
    if not is_copy:
        return encode_flextext(corpus, sentences)
    [input_format] = reader.formats
    assert isinstance(input_format, DocumentFormat)
    [data] = (b"".join(blocks) for _, _, blocks in reader.iter_heads())
    return input_format.annotate_document(data, sentences)
