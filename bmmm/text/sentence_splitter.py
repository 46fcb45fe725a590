"""Sentence segmentation with sentencex."""

import re

lazy from sentencex import segment

# sentencex never splits inside a quotation, and would parse a glottal stop as an opening quote.
_APOSTROPHE_PATTERN = re.compile(r"(?<=\w)['‘’`]|['‘’`](?=\w)")
_MODIFIER_APOSTROPHE = "ʼ"
# Its time is quadratic in unclosed quotations, so a very long paragraph is split into chunks.
_CHUNK_PATTERN = re.compile(r".{20000}.*?(?:\w{4}[.!?]\s+|[。।]\s*|\Z)|.+", re.S)
_MAX_QUOTATION_LENGTH = 1_000


def _split_unclosed_quotation(sentence: str) -> list[str]:
    """Split an overlong `sentence`, which an unclosed quotation mark has probably caused."""
    if len(sentence) > _MAX_QUOTATION_LENGTH:
        return re.split(r"(?<=[.!?])\s+(?=\w)", sentence)
    return [sentence]


def split_sentences(paragraph: str) -> list[str]:
    """Split `paragraph` into sentences, without their surrounding whitespace."""
    # Masking preserves the length, so offsets in `masked` are valid in `paragraph`.
    masked = _APOSTROPHE_PATTERN.sub(_MODIFIER_APOSTROPHE, paragraph)
    sentences = []
    start = 0
    for chunk in _CHUNK_PATTERN.findall(masked):
        for candidate in filter(None, map(str.strip, segment("und", chunk))):
            for masked_sentence in _split_unclosed_quotation(candidate):
                end = masked.index(masked_sentence, start) + len(masked_sentence)
                sentences.append(paragraph[start:end].strip())
                start = end
    return sentences
