"""The universal part-of-speech tags of Universal Dependencies."""

UPOS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
_COMMON_TAGS = {
    *map(str.lower, UPOS),
    *("n", "v", "vt", "vi", "pn", "pro", "prep", "post", "conj", "art", "prt", "interj", "ideo"),
    *("adjective", "adverb", "pronoun", "preposition", "conjunction", "determiner", "numeral"),
}


def is_common_tag(name: str) -> bool:
    """Return whether `name` is a common tag in treebanks or dictionaries, for column detection."""
    return name.lower().rstrip(".") in _COMMON_TAGS
