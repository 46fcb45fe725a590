"""Hypothesis strategies for short texts that mix toy words with unseen words."""

from hypothesis import strategies as st

KNOWN_WORDS = [
    "the",
    "The",
    "a",
    "this",
    "in",
    "with",
    ".",
    "!",
    "balkon",
    "Balkon",
    "kramped",
    "1984",
]
STEMS = st.sampled_from(["balk", "Balk", "BALK", "kramp", "stund", "vend", "zorp", "İn", "7", "b"])
ENDINGS = st.sampled_from(["", "on", "ed", "ish", "s", "'s", "'ing", "-on", "ON", "\xadon", "😀"])
WORDS = st.one_of(
    st.sampled_from(KNOWN_WORDS),
    st.builds(str.__add__, STEMS, ENDINGS),
    st.text(min_size=1, max_size=6),
)
SENTENCES = st.lists(st.lists(WORDS, max_size=12), min_size=1, max_size=3)
# Repetition gives counts that damping changes.
TEXTS = st.builds(list.__mul__, SENTENCES, st.integers(1, 6))
