"""The method "universal": encode the text, add the evidence, then adapt to the answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bmmm._util.arrays import Array, log_softmax, scale_to_unit_length
from bmmm._util.errors import InputError, warn_user
from bmmm._util.parallel import call_in_parallel, limit_blas_threads, limit_jobs, map_in_threads
from bmmm._util.progress import create_progress_bar
from bmmm._util.sparse import encode_one_hot
from bmmm.features.alignment import Alignment
from bmmm.features.pairs import detect_random_pairing, encode_sides
from bmmm.features.selection import FeatureDefaults
from bmmm.features.token_links import TokenLinks
from bmmm.induce.method_config import MethodConfig, Runtime
from bmmm.io.bitext import Bitext
from bmmm.io.corpus_reader import require_corpus
from bmmm.models.spec import Spec
from bmmm.models.word_classes import prune_counts, resolve_n_classes
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.normalization import merge_forms, normalize_corpus
from bmmm.text.shapes import compute_shape_features
from bmmm.text.translations import remove_placeholders
from bmmm.text.truecasing import recase_styled_words
from bmmm.text.upos import UPOS
from bmmm.universal import weights
from bmmm.universal.adaptation.gloss_features import GlossTable
from bmmm.universal.evidence.glosses import GlossedTokens
from bmmm.universal.evidence.lexicon import select_lexicon
from bmmm.universal.evidence.links import WordLinks
from bmmm.universal.evidence.text_evidence import TextEvidence, apply_evidence
from bmmm.universal.evidence.translation_tags import convert_classes, look_up_translation
from bmmm.universal.evidence.weights import load_shipped_heads
from bmmm.universal.initial_answers import collect_inherited_log, record_initial_answers
from bmmm.universal.inputs.build import build_graph
from bmmm.universal.inputs.context import project_onto_principal_axes
from bmmm.universal.model import UniversalModel
from bmmm.universal.segments import (
    MAX_SEGMENT_TOKENS,
    N_SAMPLED_SEGMENTS,
    extract_segment,
    find_segment_spans,
)
from bmmm.universal.weights import EncoderWeights
from bmmm.universal.word_table import WordTable

METHOD_CONFIG = MethodConfig(
    FeatureDefaults((), allow_empty=True),
    supported_parameters=("init", "pinned"),
    needs_tokens=True,
    reads_answers=True,
)
STORED_EMBEDDING_SIZE = 48
MIN_RELIABLE_TOKENS = 1_000
N_LANGUAGE_PROBE_WORDS = 1_000
# The encoder's sample of a translation. The OOV classifier tags its other words, which are rare.
N_SAMPLED_TRANSLATION_SEGMENTS = 1
# A text that is longer than its sample would be gets only this many of the ensemble's networks.
N_LONG_TEXT_NETWORKS = 2


class _AlignedTranslation(NamedTuple):
    """A translation's `links`, its words' UPOS `distributions` (None if unused) and `weight`."""

    links: TokenLinks
    distributions: Array | None
    weight: float


def _encode_segment(
    corpus: Corpus,
    encoder: EncoderWeights,
    seed: int,
    jobs: int,
    report_step: Callable[[], None],
    span: tuple[int, int],
) -> tuple[Array, Array, Array]:
    """Return each word of a segment as its id in `corpus`, its count, and a row of outputs.

    A row concatenates the fields of `EncoderPrediction`. `report_step` is called twice.
    """
    segment, word_ids = extract_segment(corpus, *span)
    graph, node_ids = build_graph(segment, seed, jobs)
    report_step()
    prediction = encoder.predict(graph, jobs)
    report_step()
    return word_ids, segment.frequencies, np.column_stack(prediction)[node_ids]


def _encode_segments(
    corpus: Corpus, encoder: EncoderWeights, seed: int, jobs: int, n_sampled_segments: int
) -> tuple[Array, Array, Array]:
    """Concatenate the results of `_encode_segment` over the segments of `corpus`."""
    spans = find_segment_spans(corpus, n_sampled_segments)
    if corpus.n_tokens > n_sampled_segments * MAX_SEGMENT_TOKENS:
        encoder = replace(encoder, networks=encoder.networks[:N_LONG_TEXT_NETWORKS])
    segment_jobs = max(jobs // len(spans), 1)
    with create_progress_bar("tagging", 2 * len(spans), "step") as progress_bar:
        encode_span = partial(
            _encode_segment, corpus, encoder, seed, segment_jobs, progress_bar.update
        )
        results = list(map_in_threads(encode_span, spans, min(jobs, len(spans))))
    word_ids, counts, outputs = map(np.concatenate, zip(*results, strict=True))
    return word_ids, counts, outputs


def build_word_table(
    corpus: Corpus,
    encoder: EncoderWeights,
    seed: int,
    jobs: int,
    n_sampled_segments: int = N_SAMPLED_SEGMENTS,
) -> WordTable:
    """Run the encoder, and average its outputs over each normalized word's tokens in all segments.

    Args:
        corpus: The training text.
        encoder: The networks to run.
        seed: The random seed of the BMMM chains.
        jobs: The number of threads.
        n_sampled_segments: The parameter of `find_segment_spans`.
    """
    recased, recased_ids = merge_forms(corpus, recase_styled_words(corpus))
    word_ids, counts, outputs = _encode_segments(recased, encoder, seed, jobs, n_sampled_segments)
    normalized_counts, normalized_ids = normalize_corpus(
        Counts(recased.words, recased.frequencies, recased.bigrams, {})
    )
    encoded_ids, encoded_rows = np.unique(normalized_ids[word_ids], return_inverse=True)
    encoded_counts = np.bincount(encoded_rows, counts)
    token_fractions = counts / encoded_counts[encoded_rows]
    averaging_matrix = encode_one_hot(encoded_rows, len(encoded_ids)).T.multiply(token_fractions)
    means = averaging_matrix.astype(np.float32) @ outputs
    probabilities, fractions, embeddings = np.split(means, [len(UPOS), len(UPOS) + 1], axis=1)

    encoded_words = [normalized_counts.words[word_id] for word_id in encoded_ids.tolist()]
    shapes = compute_shape_features(encoded_words)
    is_alphanumeric = ~(shapes["punctuation"] | shapes["symbol"])
    probabilities[is_alphanumeric, UPOS.index("PUNCT")] = 0
    log_probabilities = np.zeros((len(normalized_counts.words), len(UPOS)))
    logits = encoder.inverse_temperature * np.log(probabilities + 1e-6)
    log_probabilities[encoded_ids] = log_softmax(logits)
    embeddings = project_onto_principal_axes(embeddings, encoded_counts, STORED_EMBEDDING_SIZE)
    return WordTable(
        counts=prune_counts(corpus),
        normalized_counts=normalized_counts,
        normalized_ids=normalized_ids[recased_ids],
        encoded_ids=encoded_ids,
        log_probabilities=log_probabilities.astype(np.float16),
        embeddings=scale_to_unit_length(embeddings).astype(np.float16),
        majority_tag_fractions=fractions[:, 0].astype(np.float16),
        gloss_table=GlossTable.from_corpus(corpus, normalized_ids[recased_ids]),
    )


def _tag_translation(target: Corpus, translation: Alignment, spec: Spec, runtime: Runtime) -> Array:
    """Return UPOS probabilities for the words of `target`, which is the text of `translation`.

    The tags are the user's, or those of a shipped lexicon, or else those of a model of its own.
    """

    def fit_translation(target: Corpus) -> UniversalModel:
        encoder = weights.load_shipped_weights()
        table = build_word_table(
            target, encoder, spec.seed, runtime.jobs, N_SAMPLED_TRANSLATION_SEGMENTS
        )
        glossed = GlossedTokens.from_corpus(target, table.normalized_ids)
        table = apply_evidence(TextEvidence(table, [], glossed, encoder.lexicons))
        return UniversalModel.from_word_table(table, {}, Spec(method=spec.method), {})

    lexicons = list(load_shipped_heads().lexicons.values())
    lexicon = select_lexicon(lexicons, map(str.lower, target.words[:N_LANGUAGE_PROBE_WORDS]))
    if translation.classes is None and len(lexicon.hashes):
        return look_up_translation(lexicon, target.words)
    return convert_classes(translation.resolve_classes(target, fit_translation), target)


def _list_translations(corpus: Corpus, spec: Spec) -> Sequence[Alignment]:
    """Return the translations of `spec`, or else the usable ones among the corpus's own."""
    return spec.translation or [
        Alignment(target)
        for target in map(remove_placeholders, corpus.translations.values())
        if target.words and not Bitext.from_corpora(corpus, target).is_copy
    ]


def _check_pairs_match(bitext: Bitext) -> bool:
    """Return False, with a warning, if a file's own translations match no better than by chance.

    Other translations have passed the test for misalignment.
    """
    if not bitext.has_shared_records or not detect_random_pairing(*encode_sides(bitext)[:2]):
        return True
    warn_user(
        "the translations are not used: they match their sentences no better than the neighbouring "
        "sentences, so they are too few or they belong to other sentences"
    )
    return False


def _align_translations(corpus: Corpus, spec: Spec, runtime: Runtime) -> list[_AlignedTranslation]:
    """Align each translation with `corpus`, and tag those that match it."""
    aligned = []
    for translation in _list_translations(corpus, spec):
        links = translation.link_tokens(corpus)
        distributions = None
        if translation.links or _check_pairs_match(links.bitext):
            distributions = _tag_translation(links.bitext.target, translation, spec, runtime)
        aligned.append(_AlignedTranslation(links, distributions, translation.weight))
    return aligned


def _collect_glosses(table: WordTable, word_links: Iterable[WordLinks]) -> dict[str, list[str]]:
    glosses: dict[str, list[str]] = {}
    for links in word_links:
        for word, target_words in links.select_glosses(table.normalized_counts.words).items():
            glosses.setdefault(word, []).extend(target_words)
    return glosses


def fit_model(text: Counts, spec: Spec, runtime: Runtime) -> UniversalModel:
    """Fit a universal model.

    Args:
        text: The training text, which must be a `Corpus`.
        spec: The seed, the translations, and the answers in `init` and `pinned`.
        runtime: The number of threads.
    """
    corpus = require_corpus(text)
    resolve_n_classes(None, corpus)  # Rejects an empty corpus.
    if spec.features:
        raise InputError(
            "method='universal' takes no features: its encoder was trained on its own features"
        )
    inherited_log = collect_inherited_log(spec, corpus)
    encoder = weights.load_shipped_weights()
    # Each step has serial parts, which the other step overlaps.
    steps: list[Callable[[], Any]] = [
        partial(_align_translations, corpus, spec, runtime),
        partial(build_word_table, corpus, encoder, spec.seed, runtime.jobs),
    ]
    with limit_blas_threads(), limit_jobs(runtime.jobs):
        aligned, table = call_in_parallel(steps, runtime.jobs)
        translations = [
            (WordLinks.from_token_links(links, table.normalized_ids, distributions), weight)
            for links, distributions, weight in aligned
            if distributions is not None
        ]
        glossed = GlossedTokens.from_corpus(corpus, table.normalized_ids)
        table = apply_evidence(TextEvidence(table, translations, glossed, encoder.lexicons))
    if table.counts.bigrams is not corpus.bigrams:
        # The bigrams were pruned. Use only those from now on, as a saved and loaded model does.
        pruned = table.counts.merge_words(table.normalized_counts.words, table.normalized_ids)
        table = replace(table, normalized_counts=pruned, fitted_oov_classifier=table.oov_classifier)

    if glossed.glosses and table.gloss_classifier is None:
        warn_user(
            "the glosses are not used: they agree with the words' distribution no better than by "
            "chance, so they may belong to other words"
        )
    if corpus.n_tokens < MIN_RELIABLE_TOKENS and 2 * len(glossed.token_indices) <= corpus.n_tokens:
        warn_user(
            f"{corpus.n_tokens:,} tokens are too few to tell parts of speech apart: expect about "
            f"50% accuracy. Use at least {MIN_RELIABLE_TOKENS:,} tokens, and preferably 10,000"
        )
    glosses = _collect_glosses(table, (links for links, _ in translations))
    linked_fractions = [translation.links.linked_fraction for translation in aligned]
    notes = {"linked": linked_fractions} if linked_fractions else {}
    fitted_spec = replace(spec, init=None if spec.init is None else "given", pinned={})
    model = UniversalModel.from_word_table(table, glosses, fitted_spec, notes)
    return record_initial_answers(model, inherited_log, spec, corpus)
