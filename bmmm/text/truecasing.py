"""Truecasing: decide which capitals are positional or stylistic, and not part of the word.

In this module, `sources` is the text being normalized, followed by the training text if there is
one. The last source is the reference for how words are usually written.
"""

from itertools import compress, count, islice

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.sparse import Sparse
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, factorize
from bmmm.text.shapes import is_punctuation

_NON_TERMINAL_PUNCTUATION = ",;،、，"
_N_FREQUENT_WORDS = 1_000
# The title-case fraction is estimated from frequent words that are too long to be function words.
_MIN_PROBE_LENGTH = 4
_MIN_PROBE_WORDS = 5
_MAX_PROBE_WORDS = 100
_MIN_TITLE_FRACTION = 0.02
# A sentence is styled, in title case or capitals, if over this fraction of its words have capitals.
_MIN_STYLED_WORD_FRACTION = 0.7
_MIN_STYLED_SENTENCE_WORDS = 4
# Ordinary text has fewer of its words in styled sentences, which are headings and lists of names.
_MIN_STYLED_TEXT_FRACTION = 0.08


def _get_frequencies(text: Counts, words: list[str]) -> Array:
    """Return the frequency in `text` of each of `words`, which is 0 if it is absent."""
    word_ids = text.find_ids(words)
    return text.frequencies[word_ids] * (word_ids >= 0)


def lowercase_forms(forms: list[str], sources: list[Counts]) -> list[str]:
    """Lowercase `forms`. `İ` becomes `i`, and `I` becomes `ı` if `sources` spell the word so."""
    lowercased = list(map(str.lower, forms))
    characters = "".join(forms)
    has_capital_i = "I" in characters or "İ" in characters
    if has_capital_i and any("ı" in "".join(text.words[:_N_FREQUENT_WORDS]) for text in sources):
        indices = [index for index, form in enumerate(forms) if "I" in form or "İ" in form]
        ambiguous_forms = [forms[index].replace("İ", "i") for index in indices]
        dotted_forms = [form.lower() for form in ambiguous_forms]
        dotless_forms = [form.replace("I", "ı").lower() for form in ambiguous_forms]
        dotless_margins = np.sum(
            [
                _get_frequencies(text, dotless_forms) - _get_frequencies(text, dotted_forms)
                for text in sources
            ],
            axis=0,
        )
        candidates = zip(indices, dotted_forms, dotless_forms, dotless_margins, strict=True)
        for index, dotted_form, dotless_form, margin in candidates:
            lowercased[index] = dotless_form if margin >= 0 else dotted_form
    if "İ" in characters:
        return [form.replace("i\u0307", "i") for form in lowercased]
    return lowercased


def _count_sentence_initial(text: Counts, bigrams: Sparse | Array) -> Array:
    """Count each word's tokens after a sentence boundary, or punctuation that may mark one."""
    terminator_ids = [
        word_id
        for word_id, word in enumerate(text.words[:_N_FREQUENT_WORDS])
        if not word.isalnum() and is_punctuation(word) and word not in _NON_TERMINAL_PUNCTUATION
    ]
    return bigrams[[*terminator_ids, text.boundary]].sum(axis=0)[:-1]


def _detect_capitalized_runs(
    text: Counts, bigrams: Sparse | Array, cased_ids: Array, is_usually_lowercase: Array
) -> Array:
    """Flag the usually lowercase words that mostly occur in runs of 3 or more capitalized words."""
    half_frequencies = text.frequencies[cased_ids] // 2

    def find_adjacent(word_ids: Array) -> tuple[Array, Array]:
        """Flag the cased words that mostly follow `word_ids`, and those that mostly precede."""
        indicator = np.bincount(word_ids, minlength=text.boundary + 1)
        follows = (indicator @ bigrams)[cased_ids] > half_frequencies
        precedes = (bigrams @ indicator)[cased_ids] > half_frequencies
        return follows, precedes

    is_interior = is_usually_lowercase & np.logical_and(*find_adjacent(cased_ids))
    if not is_interior.any():
        return is_interior
    is_interior &= np.logical_or(*find_adjacent(cased_ids[is_usually_lowercase]))
    is_run_end = np.logical_or(*find_adjacent(cased_ids[is_interior]))
    return is_interior | (is_usually_lowercase & is_run_end)


def _estimate_title_fraction(
    text: Counts, reference: Counts, lowercased: list[str], medial_counts: Array
) -> float:
    """Estimate the fraction of `text` in title case, from how often frequent words have capitals.

    Args:
        text: The text being normalized.
        reference: The text whose frequent lowercase words are the probes.
        lowercased: The lowercase form of each cased word of `text`.
        medial_counts: The number of each cased word's tokens that are not sentence-initial.
    """
    probe_words = (
        word
        for word in reference.words[:_N_FREQUENT_WORDS]
        if len(word) >= _MIN_PROBE_LENGTH and word.islower()
    )
    capitalized_counts = dict.fromkeys(islice(probe_words, _MAX_PROBE_WORDS), 0)
    indices = list(compress(count(), map(capitalized_counts.__contains__, lowercased)))
    # Reversed, so that the most frequent cased variant of each word takes precedence.
    for index in reversed(indices):
        capitalized_counts[lowercased[index]] = int(medial_counts[index])
    word_ids = text.word_ids
    fractions = []
    for word, n_capitalized in capitalized_counts.items():
        if n_capitalized or word in word_ids:
            n_lowercase = text.frequencies[word_ids[word]] if word in word_ids else 0
            fractions.append(n_capitalized / (n_capitalized + n_lowercase))
    return float(np.median(fractions)) if len(fractions) >= _MIN_PROBE_WORDS else 0


def detect_spurious_capitals(
    sources: list[Counts],
    forms: list[str],
    cased_ids: Array,
    lowercased: list[str],
    detect_titles: bool,
) -> Array:
    """Flag the cased words that should be lowercased.

    A word's capitals are spurious if it is mostly sentence-initial or is all capitals, and its
    lowercase form is at least as frequent in `sources` as the word is in medial position.

    Args:
        sources: The text being normalized, then the training text if there is one.
        forms: The form of every word of the text.
        cased_ids: The ids of the words whose forms have a capital.
        lowercased: The lowercase form of each of `cased_ids`.
        detect_titles: Whether capitals in title-case passages are spurious too.

    Returns:
        A boolean for each of `cased_ids`.
    """
    text = sources[0]
    reference = sources[-1]
    bigrams = text.bigram_matrix
    lowercase_counts_by_source = [_get_frequencies(source, lowercased) for source in sources]
    lowercase_counts = sum(lowercase_counts_by_source)
    initial_counts = _count_sentence_initial(text, bigrams)[cased_ids]
    medial_counts = text.frequencies[cased_ids] - initial_counts
    is_all_capitals = np.array([forms[word_id].isupper() for word_id in cased_ids.tolist()])
    is_emphasized = is_all_capitals & (lowercase_counts > 0)
    is_mostly_initial = initial_counts >= medial_counts
    is_spurious = (lowercase_counts >= medial_counts) & (is_mostly_initial | is_emphasized)
    if not detect_titles or not medial_counts.any():
        return is_spurious

    title_fraction = _estimate_title_fraction(text, reference, lowercased, medial_counts)
    if title_fraction > 0.5:
        return np.ones(len(cased_ids), bool)
    if reference is text:
        cased_counts = text.frequencies[cased_ids]
    else:
        cased_words = [text.words[word_id] for word_id in cased_ids.tolist()]
        cased_counts = _get_frequencies(reference, cased_words)
    is_usually_lowercase = lowercase_counts_by_source[-1] >= np.maximum(cased_counts, 1)
    if title_fraction > _MIN_TITLE_FRACTION:
        # Titles explain up to about 3 times the expected number of medial capitals, plus 2.
        max_explained = 2 + 3 * title_fraction * lowercase_counts_by_source[0]
        is_spurious |= is_usually_lowercase & (
            medial_counts * (1 - title_fraction) <= max_explained
        )
    return is_spurious | _detect_capitalized_runs(text, bigrams, cased_ids, is_usually_lowercase)


def _detect_styled_tokens(corpus: Corpus, is_capitalized: Array) -> Array | None:
    """Flag the tokens of sentences in title case or capitals, or return None if there are few.

    `is_capitalized` has a flag for each of `corpus.words`.
    """
    is_alphabetic = is_capitalized | [word[0].isalpha() for word in corpus.words]
    n_capitalized = corpus.frequencies @ is_capitalized
    if n_capitalized <= _MIN_STYLED_TEXT_FRACTION * (corpus.frequencies @ is_alphabetic):
        return None
    lengths = np.diff(corpus.offsets)
    starts = corpus.offsets[:-1][lengths > 0]
    word_counts = np.add.reduceat(is_alphabetic[corpus.ids], starts, dtype=np.int32)
    capitalized_counts = np.add.reduceat(is_capitalized[corpus.ids], starts, dtype=np.int32)
    is_styled = capitalized_counts > _MIN_STYLED_WORD_FRACTION * word_counts
    # A short sentence can be all names, so only the long ones decide whether the text is styled.
    long_counts = word_counts * (word_counts >= _MIN_STYLED_SENTENCE_WORDS)
    if long_counts @ is_styled <= _MIN_STYLED_TEXT_FRACTION * long_counts.sum():
        return None
    return is_styled.repeat(lengths[lengths > 0])


def recase_styled_words(corpus: Corpus) -> list[str]:
    """Return `corpus.words`, without the capitals that come from title case or all-capital lines.

    A word that occurs mostly in such sentences takes its most frequent spelling in the other
    sentences, or else lower case. A text with few such sentences is unchanged.
    """
    words = corpus.words
    is_capitalized = np.array([word != word.lower() for word in words], bool)
    is_styled = _detect_styled_tokens(corpus, is_capitalized)
    if is_styled is None:
        return words
    ordinary_counts = np.bincount(corpus.ids[~is_styled], minlength=len(words))
    lowercased = lowercase_forms(words, [corpus])
    spellings, spelling_ids = factorize(lowercased)
    for word_id in np.argsort(ordinary_counts, kind="stable").tolist():
        if 2 * ordinary_counts[word_id] >= corpus.frequencies[word_id]:
            spellings[spelling_ids[word_id]] = words[word_id]
    is_recased = is_capitalized & (2 * ordinary_counts < corpus.frequencies)
    return [
        spellings[spelling_id] if should_recase else word
        for word, spelling_id, should_recase in zip(words, spelling_ids, is_recased, strict=True)
    ]
