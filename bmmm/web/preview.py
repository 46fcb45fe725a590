"""The start page's description of what was read."""

import os

import numpy as np

from bmmm._util.errors import InputError
from bmmm.io.word_lists import read_word_list
from bmmm.models.serialization import is_model_file, read_model
from bmmm.text.corpus import NO_TAG, Corpus
from bmmm.universal.model import UniversalModel
from bmmm.universal.storage import is_same_language
from bmmm.web.payloads import JsonObject, encode_array, encode_interlinear_text, get_token_indices
from bmmm.web.project import ProjectInputs

N_PREVIEW_SENTENCES = 3


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _describe_dictionary(path: str, encoding: str, corpus: Corpus) -> str:
    """Return the size of the word list or the model at `path`, or reject it for `corpus`."""
    name = os.path.basename(path)
    if not is_model_file(path):
        headwords = read_word_list(path, encoding, corpus.word_ids)
        n_matches = sum(word in corpus.word_ids for word in headwords)
        return f"{name}: {_format_count(len(headwords), 'headword')}, {n_matches:,} in the text"
    model = read_model(path)
    if not isinstance(model, UniversalModel):
        raise InputError(f"{name} is a {model.method} model, which has no answers")
    if not is_same_language(model.words, corpus.words):
        raise InputError(f"{name} is a model of another language")
    return (
        f"{name}: {_format_count(len(model.answers), 'answered word')} and "
        f"{_format_count(model.answers.n_tokens, 'tagged token')}"
    )


def encode_preview(inputs: ProjectInputs) -> JsonObject:
    """Return the size and the layers of a text, and its first sentences."""
    corpus = inputs.corpus
    tags = corpus.confirmed_tags
    facts = [
        f"Read as {corpus.format_description}",
        f"{_format_count(len(corpus), 'sentence')}, {_format_count(corpus.n_tokens, 'token')} and "
        f"{_format_count(len(corpus.words), 'different word')}",
    ]
    sentence_indices = np.flatnonzero(np.diff(corpus.offsets))[:N_PREVIEW_SENTENCES]
    tags_payload = None
    if tags is not None:
        is_tag = np.array([tag != NO_TAG for tag in tags.words])
        facts.append(
            f"{_format_count(tags.frequencies[is_tag].sum(), 'tagged token')}, "
            f"with {_format_count(is_tag.sum(), 'tag')}"
        )
        tags_payload = {
            "tagNames": ["" if tag == NO_TAG else tag for tag in tags.words],
            "tokenLabels": encode_array(tags.ids[get_token_indices(corpus, sentence_indices)]),
        }
    if corpus.glosses:
        n_glossed = sum(bool(gloss) for sentence in corpus.glosses for gloss in sentence)
        facts.append(_format_count(n_glossed, "glossed token"))
    if inputs.free_translations:
        facts.append(_format_count(sum(map(bool, inputs.free_translations)), "translated sentence"))
    if path := inputs.project.dictionary_path:
        facts.append(_describe_dictionary(path, inputs.project.encoding, corpus))
    text_payload = encode_interlinear_text(corpus, sentence_indices, inputs.free_translations)
    return {"facts": facts, "text": text_payload, "tags": tags_payload}
