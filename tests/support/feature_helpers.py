"""Helpers for the tests of features and word alignment."""

SOURCE_SENTENCES = [["la", "casa", "NULL"], [], ["el", "gato"], ["sí"]]
TARGET_SENTENCES = [["the", "house"], ["missing"], ["cat", "the", "big"], []]
# These two files hold the same links between those sentences.
PHARAOH_LINKS = "0-0 1-1\n\n0-1 1-0\n\n"
A3_LINKS = (
    "# Sentence pair (1) source length 3 target length 2 alignment score : 0.1\nthe house \n"
    "NULL ({ }) la ({ 1 }) casa ({ 2 }) NULL ({ }) \n"
    "# Sentence pair (3) source length 2\ncat the big\nNULL ({ 3 }) el ({ 2 }) gato ({ 1 })\n"
)


def get_row_counts(table, word):
    """Return the non-zero counts of `word` in a `FeatureTable`, by column name."""
    counts = table.matrix[[table.words.index(word)]].todok()
    return {table.columns[column]: count for (_, column), count in counts.items()}


def format_lines(sentences):
    return "".join(" ".join(sentence) + "\n" for sentence in sentences)


def format_bitext(source_sentences, target_sentences):
    pairs = zip(source_sentences, target_sentences, strict=True)
    return format_lines([*source, "|||", *target] for source, target in pairs)
