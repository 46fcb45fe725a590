"""An English demo corpus that ships with Python: the language reference behind `help()`."""

import re
lazy from pydoc_data.topics import topics

from bmmm.text.tokenizer import tokenize

_NON_PROSE_PATTERN = r"[-=*~^]{4}|>>>|::=| = "  # Headings, tables, grammar rules and code.
_SENTENCE_BOUNDARY_PATTERN = r"(?<=[.?!]) (?=[A-Z])"
_INLINE_MARKUP_PATTERN = r'["*]|\(\)'


def load_demo_sentences() -> list[list[str]]:
    """Return the tokenized sentences of the reference's prose."""
    sentences = []
    for topic in topics.values():
        for wrapped_paragraph in topic.split("\n\n"):
            paragraph = " ".join(wrapped_paragraph.split())
            if not re.search(_NON_PROSE_PATTERN, paragraph):
                sentences += re.split(_SENTENCE_BOUNDARY_PATTERN, paragraph)
    return [tokenize(re.sub(_INLINE_MARKUP_PATTERN, "", sentence)) for sentence in sentences]
