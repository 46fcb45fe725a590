"""Read answers from mappings, labeled sentences, word lists and spreadsheets."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bmmm._util.errors import InputError
from bmmm._util.validation import reject_parameter
from bmmm.io.formats.base import NO_TAG
from bmmm.io.input_files import PathLike
from bmmm.text.corpus import Corpus
from bmmm.text.counts import normalize_nfc
from bmmm.universal.annotation.answer_files import read_answer_file
from bmmm.universal.annotation.answers import AnswerRecord, Answers, TokenTarget
from bmmm.universal.annotation.baselines import LearntRows
from bmmm.universal.annotation.tagset import TagSet

if TYPE_CHECKING:
    from bmmm.universal.model import UniversalModel

type AnnotationSource = Mapping[Any, Any] | Corpus | Iterable[Any] | PathLike


def _to_tag_list(tags: object) -> list[Any]:
    if tags is None:
        return []
    return list(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else [tags]


def _validate_word(word: object) -> str:
    if not isinstance(word, str) or not word:
        reject_parameter("word", word, "a non-empty string")
    return normalize_nfc(word)


def _is_sentence_pair(value: object) -> bool:
    return (
        isinstance(value, Sequence)
        and len(value) == 2
        and all(isinstance(part, Sequence) and not isinstance(part, str) for part in value)
    )


def _read_sentence_pairs(pairs: Iterable[Any]) -> Iterator[AnswerRecord]:
    """Yield the labeled tokens of (words, tags) `pairs`."""
    for sentence_number, pair in enumerate(pairs, 1):
        if not _is_sentence_pair(pair):
            raise InputError(
                "teach takes a mapping from words to tags, a corpus with tags, "
                f"(sentence, tags) pairs or a path, not {pair!r:.60}"
            )
        words, labels = pair
        sentence = tuple(map(_validate_word, words))
        if len(labels) != len(sentence):
            raise InputError(
                f"sentence {sentence_number} has {len(sentence)} words but {len(labels)} tags"
            )
        for position, tags in enumerate(labels):
            if tags != NO_TAG:
                location = f"sentence {sentence_number}, word {position + 1}"
                yield AnswerRecord(
                    TokenTarget("", sentence, position), _to_tag_list(tags), location
                )


def read_tagged_corpus(corpus: Corpus) -> Iterator[AnswerRecord]:
    """Yield a record for each token of `corpus` that has a tag which is not a guess."""
    name = ", ".join(map(os.path.basename, corpus.sources)) or "the corpus"
    if corpus.tags is None:
        raise InputError(f"{name} has no tags to teach: its tag column is missing or all '_'")
    for index, labels in enumerate(corpus.confirmed_tags or ()):
        sentence = tuple(map(normalize_nfc, corpus[index]))
        start = corpus.offsets[index]
        for position, tag in enumerate(labels):
            if tag != NO_TAG:
                is_exported = (
                    corpus.is_exported is not None and corpus.is_exported[start + position]
                )
                yield AnswerRecord(
                    TokenTarget(corpus.sentence_ids[index], sentence, position),
                    (tag,),
                    f"{name}, sentence {index + 1}, word {position + 1}",
                    (tag,) if is_exported else None,
                    bool(is_exported),
                )


def _read_mapping(mapping: Mapping[Any, Any]) -> Iterator[AnswerRecord]:
    """Yield the answer of each word or `TokenTarget` in `mapping`, which may be an `Answers`."""
    items = mapping.to_target_dict().items() if isinstance(mapping, Answers) else mapping.items()
    for key, tags in items:
        if isinstance(key, TokenTarget):
            yield AnswerRecord(key, _to_tag_list(tags), f"the label of {key.word!r}")
        else:
            yield AnswerRecord(_validate_word(key), _to_tag_list(tags), f"the answer for {key!r}")


def read_answers(
    source: AnnotationSource,
    model: UniversalModel,
    tag_set: TagSet,
    encoding: str = "utf-8",
    learn: LearntRows | None = None,
) -> list[AnswerRecord]:
    """Return the answers in `source`, with their tags as they were written.

    Args:
        source: Any source that `UniversalModel.teach` accepts, except a model.
        model: The model that is being taught.
        tag_set: The tag set that is being taught.
        encoding: The encoding of `source`, if it is a file.
        learn: As for `UniversalModel.teach`.
    """
    if isinstance(source, str | os.PathLike):
        return read_answer_file(source, model, tag_set.names, encoding, learn)
    if isinstance(source, Corpus):
        return list(read_tagged_corpus(source))
    if isinstance(source, Mapping):
        return list(_read_mapping(source))
    return list(_read_sentence_pairs(source if isinstance(source, Iterable) else [source]))
