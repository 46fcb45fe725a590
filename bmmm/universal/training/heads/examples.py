"""Training rows for the heads, from treebank windows with real, simulated or wrong evidence.

The target for wrong evidence is the prior, so a head learns to ignore it.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.sparse import count_pairs
from bmmm.features.token_links import link_tokens
from bmmm.text.corpus import Corpus
from bmmm.text.translations import remove_placeholders
from bmmm.text.upos import UPOS
from bmmm.universal.evidence.gloss_classifier import append_shared_features, compute_text_features
from bmmm.universal.evidence.glosses import GlossedTokens, GlossParser
from bmmm.universal.evidence.head import Evidence, HeadParameters, apply_head, build_head_inputs
from bmmm.universal.evidence.lexicon import TagLexicon
from bmmm.universal.evidence.links import WordLinks
from bmmm.universal.evidence.translation_tags import look_up_translation
from bmmm.universal.training.heads.priors import EncodedText, PriorSimulator, get_tag_ids

ROWS_PER_EXAMPLE = 400
# A row is sampled in proportion to its token count to this power.
COUNT_POWER = 0.7
WRONG_EVIDENCE_PROBABILITY = 0.1
PARTIAL_EVIDENCE_PROBABILITY = 0.15
UNKNOWN_LANGUAGE_PROBABILITY = 0.08
# The probability of using the encoder's real output, for a held-out and for another language.
HELD_OUT_OUTPUT_PROBABILITY = 0.7
SEEN_OUTPUT_PROBABILITY = 0.3
MIN_PARTIAL_FRACTION = 0.15
MIN_SENTENCES = 10


class TrainingRows(NamedTuple):
    """A sample of the rows of one text.

    Attributes:
        inputs: The first result of `build_head_inputs`, in float16.
        vectors: Its second result, in float16.
        targets: The tag probabilities to predict.
    """

    inputs: Array
    vectors: Array
    targets: Array


@dataclass(frozen=True)
class TrainingText:
    """A window of a treebank.

    Attributes:
        language: The treebank's name.
        encoded: The window, with the encoder's output.
        is_held_out: Whether that output is from networks that were trained without the language.
    """

    language: str
    encoded: EncodedText
    is_held_out: bool


class ExampleSampler:
    """Samples training rows.

    Args:
        prior_simulator: The source of simulated encoder outputs.
        lexicons: The shipped lexicons by language code. Translations are in English.
        seed: The random seed.
    """

    def __init__(
        self, prior_simulator: PriorSimulator, lexicons: dict[str, TagLexicon], seed: int
    ) -> None:
        self._prior_simulator = prior_simulator
        self._lexicons = lexicons
        self.rng = Random(seed)
        self._array_rng = np.random.default_rng(seed)

    def _sample_priors(self, text: TrainingText) -> Array:
        probability = HELD_OUT_OUTPUT_PROBABILITY if text.is_held_out else SEEN_OUTPUT_PROBABILITY
        if self.rng.random() < probability:
            return text.encoded.log_probabilities
        return self._prior_simulator.sample_priors(text.encoded, self._array_rng)

    def _sample_rows(
        self, priors: Array, evidence: Evidence, tag_counts: Array, is_wrong: bool
    ) -> TrainingRows:
        weights = normalize_rows(tag_counts.sum(axis=1) ** COUNT_POWER)
        rows = self._array_rng.choice(len(priors), ROWS_PER_EXAMPLE, p=weights)
        inputs, vectors = build_head_inputs(
            priors[rows], Evidence(*(part[rows] for part in evidence))
        )
        targets = normalize_rows(np.exp(priors[rows]) if is_wrong else tag_counts[rows])
        return TrainingRows(*(part.astype(np.float16) for part in (inputs, vectors, targets)))

    def _sample_prefix_length(self, sentences: Sequence[list[str]]) -> int:
        """Return the number of `sentences` that keep their evidence."""
        if self.rng.random() > PARTIAL_EVIDENCE_PROBABILITY:
            return len(sentences)
        return max(round(self.rng.uniform(MIN_PARTIAL_FRACTION, 1) * len(sentences)), MIN_SENTENCES)

    def _link_words(self, text: TrainingText, sentences: list[list[str]]) -> WordLinks:
        """Align `text` with the `sentences` of its translation."""
        target = Corpus(sentences)
        target.is_inline = True
        links = link_tokens(text.encoded.corpus, target, jobs=1)
        distributions = look_up_translation(self._lexicons["en"], links.bitext.target.words)
        return WordLinks.from_token_links(links, text.encoded.normalized_ids, distributions)

    def iter_link_rows(self, text: TrainingText, n_examples: int) -> Iterator[TrainingRows]:
        """Yield the rows of `n_examples` variants of `text`, which has a translation."""
        translation = list(remove_placeholders(*text.encoded.corpus.translations.values()))
        for _ in range(n_examples):
            is_wrong = self.rng.random() < WRONG_EVIDENCE_PROBABILITY
            sentences = self.rng.sample(translation, len(translation)) if is_wrong else translation
            n_untranslated = next(index for index, words in enumerate(sentences) if words)
            n_kept = min(n_untranslated + self._sample_prefix_length(sentences), len(sentences))
            links = self._link_words(text, sentences[:n_kept] + [[]] * (len(sentences) - n_kept))
            priors = self._sample_priors(text)[links.word_ids]
            tag_counts = text.encoded.tag_counts[links.word_ids]
            yield self._sample_rows(priors, links.compute_evidence(priors), tag_counts, is_wrong)

    def _sample_wrong_glosses(self, corpus: Corpus, glosses: list[list[str]]) -> list[list[str]]:
        """Shuffle or shift `glosses` over the tokens, or permute the distinct glosses."""
        tokens = list(chain(*glosses))
        distinct = sorted(set(tokens) - {""})
        permutation = dict(zip(distinct, self.rng.sample(distinct, len(distinct)), strict=True))
        shift = self.rng.choice([1, -1, 2, len(tokens) // 2])
        variants = [
            self.rng.sample(tokens, len(tokens)),
            tokens[shift:] + tokens[:shift],
            [permutation.get(gloss, "") for gloss in tokens],
        ]
        return corpus.split_by_sentence(np.array(self.rng.choice(variants), object))

    def sample_gloss_rows(
        self, text: TrainingText, glosses: list[list[str]], link_head: HeadParameters
    ) -> TrainingRows:
        """Return rows for `text` with these `glosses`. `link_head` applies any translation."""
        encoded = text.encoded
        corpus = copy.copy(encoded.corpus)
        priors = self._sample_priors(text).copy()
        linked_fraction = 0.0
        if corpus.translations and self.rng.random() < 0.5:
            links = self._link_words(text, list(*corpus.translations.values()))
            linked_priors = priors[links.word_ids]
            link_evidence = links.compute_evidence(linked_priors)
            priors[links.word_ids] = apply_head(link_head, linked_priors, link_evidence)
            linked_fraction = links.linked_fraction

        is_wrong = self.rng.random() < WRONG_EVIDENCE_PROBABILITY
        if is_wrong:
            glosses = self._sample_wrong_glosses(corpus, glosses)
        corpus.glosses = glosses[: self._sample_prefix_length(glosses)]
        glossed = GlossedTokens.from_corpus(corpus, encoded.normalized_ids)
        parser = GlossParser.from_glosses(
            glossed.glosses, glossed.counts, list(self._lexicons.values())
        )
        if self.rng.random() < UNKNOWN_LANGUAGE_PROBABILITY:
            parser = replace(parser, lexicon=TagLexicon.merge_lexicons([]))
        evidence = parser.compute_evidence(glossed.glosses)
        text_features = compute_text_features(glossed, evidence, priors, linked_fraction)
        word_counts = encoded.tag_counts.sum(axis=1)[glossed.word_ids]
        tag_counts = count_pairs(
            glossed.pair_indices,
            get_tag_ids(corpus)[glossed.token_indices],
            (len(glossed.glosses), len(UPOS)),
        )
        evidence = append_shared_features(evidence, word_counts, text_features)
        return self._sample_rows(priors[glossed.word_ids], evidence, tag_counts.toarray(), is_wrong)
