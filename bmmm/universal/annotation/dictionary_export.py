"""Export the vocabulary as a draft dictionary, which a user can correct and give to `teach`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, compute_offsets, sum_by_group
from bmmm.io.class_tables import DICTIONARY_WRITERS
from bmmm.io.dictionary_entries import DraftEntry
from bmmm.io.input_files import PathLike
from bmmm.io.sheet_columns import DICTIONARY_COLUMNS, format_header
from bmmm.io.spreadsheets import Cell, write_table
from bmmm.models.word_classes import WordClasses
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, factorize
from bmmm.text.verses import format_reference
from bmmm.universal.annotation.answers import AllowedTags, Answers
from bmmm.universal.annotation.questions import MAX_CONTEXT_TOKENS, PREFERRED_SENTENCE_LENGTH
from bmmm.universal.annotation.spreadsheets import MIN_RUNNER_UP_PROBABILITY

DICTIONARY_FORMATS = ("csv", "xlsx", *DICTIONARY_WRITERS)


def rank_predictions(
    probabilities: Array, names: Sequence[str]
) -> tuple[list[str], list[float], list[str]]:
    """Return each row's most probable tag, its rounded probability, and the runner-up or "".

    `probabilities` has shape (n_words, len(names)). Columns with the same name are summed.
    """
    distinct_names, name_ids = factorize(names)
    rows = np.arange(len(probabilities))
    guess_ids = name_ids[probabilities.argmax(axis=1)]
    totals = probabilities @ np.eye(len(distinct_names))[name_ids]
    confidences = totals[rows, guess_ids].round(2)
    totals[rows, guess_ids] = 0
    runner_up_ids = np.where(totals.max(axis=1) < MIN_RUNNER_UP_PROBABILITY, -1, totals.argmax(1))
    name_array = np.array([*distinct_names, ""], object)
    return name_array[guess_ids].tolist(), confidences.tolist(), name_array[runner_up_ids].tolist()


def _select_example_tokens(corpus: Corpus) -> Array:
    """Return each word's first token among those whose sentence length is nearest the preferred."""
    lengths = np.diff(corpus.offsets)
    penalties = np.repeat(abs(lengths - PREFERRED_SENTENCE_LENGTH), lengths).astype(np.int64)
    keys = np.full(len(corpus.words), np.iinfo(np.int64).max)
    np.minimum.at(keys, corpus.ids, penalties * corpus.n_tokens + np.arange(corpus.n_tokens))
    return keys % max(corpus.n_tokens, 1)


def _format_examples(corpus: Corpus) -> tuple[list[str], list[str]]:
    """Return a concordance line and its reference for each word of `corpus`.

    Each line equals `str(ConcordanceLine)`, but is sliced from one string of the whole text.
    """
    forms = [*corpus.words, *(f"{word} " for word in corpus.words)]
    has_space = np.ones(corpus.n_tokens, bool) if corpus.no_space is None else ~corpus.no_space
    form_ids = corpus.ids + len(corpus.words) * has_space
    text = "".join(np.array(forms, object)[form_ids].tolist())
    offsets = compute_offsets(np.array(list(map(len, forms)), np.int64)[form_ids])

    token_indices = _select_example_tokens(corpus)
    sentence_indices = np.searchsorted(corpus.offsets, token_indices, "right") - 1
    sentence_starts = corpus.offsets[sentence_indices]
    sentence_stops = corpus.offsets[sentence_indices + 1]
    starts = np.maximum(sentence_starts, token_indices - MAX_CONTEXT_TOKENS)
    stops = np.minimum(sentence_stops, token_indices + MAX_CONTEXT_TOKENS + 1)
    lines = [
        f"{prefix}{text[start:center]}[{word}]{text[center + len(word) : stop].rstrip()}{suffix}"
        for word, prefix, start, center, stop, suffix in zip(
            corpus.words,
            np.where(starts > sentence_starts, "… ", "").tolist(),
            offsets[starts].tolist(),
            offsets[token_indices].tolist(),
            offsets[stops].tolist(),
            np.where(stops < sentence_stops, " …", "").tolist(),
            strict=True,
        )
    ]
    references = np.array(list(map(format_reference, corpus.sentence_ids)), object)
    return lines, references[sentence_indices].tolist()


def add_token_labels(masks: Array, text: Counts, answers: Answers, names: Sequence[str]) -> None:
    """Give each word of `text` that has no answer the tags of its labeled tokens, in `masks`.

    A lexicon lists what the user has confirmed in either way. `names` has each column's tag.
    """
    is_answered = masks.any(axis=1)
    columns = {name: column for column, name in enumerate(names)}
    for token, tags in answers.tokens.items():
        word_id = text.word_ids.get(token.word)
        if word_id is not None and not is_answered[word_id]:
            masks[word_id, [columns[tag] for tag in tags]] = True


def iter_dictionary_entries(
    word_classes: WordClasses,
    text: Counts,
    masks: Array,
    glosses: Sequence[list[str]],
    word_answers: Mapping[str, AllowedTags],
) -> Iterator[DraftEntry]:
    """Yield the words of `text` by decreasing count, then the answered words that it lacks.

    Words that differ only in case, and have the same answer and tag, share an entry.

    Args:
        word_classes: The model.
        text: The words to list. If it is a `Corpus`, it also supplies the examples.
        masks: The tags that the answers allow for each of `text.words`.
        glosses: The glosses of each of `text.words`.
        word_answers: The user's answers.
    """
    words = text.words
    names = list(word_classes.names)
    probabilities = word_classes.predict_word_probabilities(text)
    guesses, confidences, runner_ups = rank_predictions(probabilities, names)
    answers: list[AllowedTags] = [()] * len(words)
    for word_id in np.flatnonzero(masks.any(axis=1)).tolist():
        answers[word_id] = tuple(dict.fromkeys(compress(names, masks[word_id])))
        confidences[word_id] = 1
        runner_ups[word_id] = ""
    no_examples = [""] * len(words)
    examples, references = (
        _format_examples(text) if isinstance(text, Corpus) else (no_examples, no_examples)
    )

    casefolded_words = list(map(str.casefold, words))
    # A group's headword is its first word, which is its most frequent.
    head_ids_by_key: dict[tuple[str, AllowedTags, str], int] = {}
    keys = zip(casefolded_words, answers, guesses, strict=True)
    head_ids = np.array(
        list(map(head_ids_by_key.setdefault, keys, range(len(words)), strict=True)), np.int64
    )
    is_head = head_ids == np.arange(len(words))
    other_forms: list[list[str]] = [[] for _ in words]
    for word_id in np.flatnonzero(~is_head).tolist():
        other_forms[head_ids[word_id]].append(words[word_id])
    counts = sum_by_group(head_ids, text.frequencies, len(words))
    tags = [answer or (guess,) for answer, guess in zip(answers, guesses, strict=True)]
    writing_systems = text.writing_systems.fill_missing(word_classes.spec.writing_systems)
    rows = zip(
        *(words, tags, map(bool, answers), confidences, runner_ups, counts.tolist()),
        *(other_forms, glosses, examples, references, [writing_systems] * len(words)),
        strict=True,
    )
    entries = list(map(DraftEntry._make, rows))
    order = argsort_descending(counts)
    yield from map(entries.__getitem__, order[is_head[order]].tolist())

    listed_words = set(casefolded_words)
    for word, answer in word_answers.items():
        if word.casefold() not in listed_words:
            yield DraftEntry(word, answer, True, 1, "", 0, [], [], "", "", writing_systems)


def _format_entry_row(entry: DraftEntry) -> Sequence[Cell]:
    tags = ", ".join(entry.tags)
    return (
        entry.word,
        tags,
        tags if entry.is_answer else "",
        entry.tags[0],
        "",
        "yes" if entry.is_answer else "",
        entry.confidence,
        entry.runner_up,
        entry.count,
        " ".join(entry.other_forms),
        entry.example,
        entry.reference,
        "; ".join(entry.glosses),
    )


def write_dictionary(
    path: PathLike, format: str, entries: Iterable[DraftEntry], export_id: str
) -> None:
    """Write `entries` to `path`, in a `format` from `DICTIONARY_FORMATS`, with `export_id`."""
    if format in DICTIONARY_WRITERS:
        DICTIONARY_WRITERS[format](path, entries)
    else:
        header = format_header(DICTIONARY_COLUMNS, export_id)
        write_table(path, header, map(_format_entry_row, entries), format)
