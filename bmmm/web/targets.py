"""The mapping between the page's word ids and token indices, and an annotation log's targets."""

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.validation import check_integer
from bmmm.models.base import Model
from bmmm.text.corpus import Corpus
from bmmm.text.verses import format_reference
from bmmm.universal.annotation.answers import (
    AllowedTags,
    AnnotationTarget,
    TokenTarget,
    get_target_word,
)
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.annotation.sentence_matching import TokenLocator
from bmmm.universal.model import UniversalModel
from bmmm.web.payloads import JsonObject


def find_canonical_ids(model: Model, corpus: Corpus) -> Array:
    """Map each word id of `corpus` to the most frequent form that shares its answer in `model`."""
    word_ids = np.arange(len(corpus.words))
    if not isinstance(model, UniversalModel):
        return word_ids
    normalized_ids = model.word_table.find_normalized_ids(corpus)
    n_known_words = model.word_table.n_words
    # Each out-of-vocabulary word is in a group of its own.
    group_keys = np.where(normalized_ids < n_known_words, normalized_ids, n_known_words + word_ids)
    # Word ids are in order of decreasing frequency, so a group's first word is its most frequent.
    _, first_ids, group_ids = np.unique(group_keys, return_index=True, return_inverse=True)
    return first_ids[group_ids]


class TargetLocator(TokenLocator):
    """Converts between targets and the words and tokens of `corpus`.

    Attributes:
        canonical_ids: The result of `find_canonical_ids`, of shape (n_words,).
    """

    def __init__(self, corpus: Corpus, canonical_ids: Array) -> None:
        super().__init__(corpus)
        self.canonical_ids = canonical_ids

    def describe_target(self, target: AnnotationTarget) -> JsonObject:
        """Return the word and the reference of `target`, its canonical id and its token index."""
        word = get_target_word(target)
        word_id = self.corpus.word_ids.get(word)
        token = target if isinstance(target, TokenTarget) else None
        return {
            "word": word,
            "wordId": None if word_id is None else int(self.canonical_ids[word_id]),
            "isToken": token is not None,
            "tokenIndex": token and self.find_token(token),
            "reference": format_reference(token.sentence_id) if token else "",
        }

    def get_forms(self, word_id: int) -> list[str]:
        """Return the forms that share an answer with `word_id`, by decreasing frequency."""
        check_integer("word_id", word_id, 0, len(self.canonical_ids) - 1)
        form_ids = np.flatnonzero(self.canonical_ids == self.canonical_ids[word_id])
        return [self.corpus.words[form_id] for form_id in form_ids.tolist()]

    def get_word_tags(self, log: AnnotationLog, word_id: int) -> AllowedTags:
        """Return the tags of the most frequent form of `word_id` that has an answer in `log`."""
        return next(filter(None, map(log.get_tags, self.get_forms(word_id))), ())

    def get_token_target(self, log: AnnotationLog, token_index: int) -> TokenTarget:
        """Return the target for `token_index`, which is a token of `log` if only that labels it."""
        check_integer("token_index", token_index, 0, self.corpus.n_tokens - 1)
        token = TokenTarget.from_corpus(self.corpus, token_index)
        if log.get_history(token):
            return token
        # The sentence may have moved to another line, or have been edited.
        for old_token in (*log.find_copies(token), *log.find_similar_tokens(token)):
            if log.get_heads(old_token) and self.find_token(old_token) == token_index:
                return old_token if old_token.sentence_id or not log.get_tags(token) else token
        return token
