"""Fit the word and token classifiers to the answers.

There are two stages. The first fits the sampled labels, and with few of them also the word answers.
The second fits a residual to the rest: the corrections, and with many samples the word answers. So
a new answer or correction does not repeat a long first stage. The single labels at the end of the
log are in neither stage: see `local_offsets`.
"""

from dataclasses import replace
from hashlib import sha256

from bmmm._util.parallel import limit_blas_threads
from bmmm.universal.adaptation.examples import AdaptationExamples
from bmmm.universal.adaptation.hashed_features import hash_tokens
from bmmm.universal.adaptation.label_weights import WeightedTokens, find_single_labels, weigh_labels
from bmmm.universal.adaptation.local_offsets import list_pending_labels
from bmmm.universal.adaptation.token_classifier import TokenClassifier
from bmmm.universal.adaptation.word_classifier import WordClassifier
from bmmm.universal.annotation.constraints import TagConstraints
from bmmm.universal.annotation.log import AnnotationLog

MAX_JOINT_LABELS = 3_000
# The labels have reduced the posterior variance, so an answer moves other words less.
RESIDUAL_ANSWER_WEIGHT = 0.1


def _compute_label_digest(constraints: TagConstraints, labels: WeightedTokens) -> str:
    """Hash all that a fit to `labels` depends on, other than the word table."""
    corpus = constraints.labeled_sentences.corpus
    tag_set = constraints.tag_set
    digest = sha256(repr((tag_set.names, sorted(tag_set.upos_names.items()))).encode())
    token_hashes = hash_tokens(corpus, labels.token_indices)
    for values in (token_hashes, labels.masks, labels.weights):
        digest.update(values.tobytes())
    return digest.hexdigest()


def _fit_labels(
    constraints: TagConstraints, labels: WeightedTokens, previous: TokenClassifier
) -> TokenClassifier:
    """Fit to `labels` alone, or reuse the first stage of `previous` if it had the same ones."""
    label_digest = _compute_label_digest(constraints, labels)
    if previous.label_digest != label_digest:
        examples = AdaptationExamples.from_tokens(constraints, labels)
        word_classifier = WordClassifier.fit(constraints.drop_word_answers(), examples)
        previous = TokenClassifier.fit(word_classifier, examples, labels)
    return TokenClassifier(
        WordClassifier(constraints, previous.word_classifier.gaussian_process),
        previous.gaussian_process,
        previous.context_weights,
        label_digest=label_digest,
    )


def _fit_jointly(constraints: TagConstraints, labels: WeightedTokens) -> TokenClassifier:
    if not constraints.answers.words and not labels and constraints.tag_set.is_upos:
        return TokenClassifier(WordClassifier(constraints))
    examples = AdaptationExamples.from_answers(constraints)
    if labels:
        examples = examples.concatenate_rows(AdaptationExamples.from_tokens(constraints, labels))
    return TokenClassifier.fit(WordClassifier.fit(constraints, examples), examples, labels)


def _fit_residual(
    classifier: TokenClassifier, corrections: WeightedTokens, includes_answers: bool
) -> TokenClassifier:
    """Add a residual for `corrections`, and if `includes_answers`, for the word answers."""
    constraints = classifier.word_classifier.constraints
    examples = AdaptationExamples.from_tokens(constraints, corrections) if corrections else None
    if includes_answers and constraints.answers.words:
        answers = AdaptationExamples.from_answers(constraints, RESIDUAL_ANSWER_WEIGHT)
        examples = answers if examples is None else answers.concatenate_rows(examples)
    return classifier if examples is None else classifier.fit_residual(examples, corrections)


def _fit_regressions(
    constraints: TagConstraints, log: AnnotationLog, previous: TokenClassifier
) -> TokenClassifier:
    """Fit both stages to `constraints`, which have the answers of `log`."""
    samples, corrections = weigh_labels(constraints, find_single_labels(log))
    has_many_samples = len(samples) > MAX_JOINT_LABELS
    if has_many_samples:
        classifier = _fit_labels(constraints, samples, previous)
    else:
        classifier = _fit_jointly(constraints, samples)
    return _fit_residual(classifier, corrections, includes_answers=has_many_samples)


def _replace_constraints(
    classifier: TokenClassifier, constraints: TagConstraints
) -> TokenClassifier:
    word_classifier = replace(classifier.word_classifier, constraints=constraints)
    word_classifier.restore_table_logits(classifier.word_classifier.table_logits)
    return replace(classifier, word_classifier=word_classifier)


def fit_classifiers(
    log: AnnotationLog, previous: TokenClassifier, previous_log: AnnotationLog
) -> tuple[WordClassifier, TokenClassifier | None]:
    """Fit the word classifier, and a token classifier for glosses or context-dependent answers.

    Args:
        log: The answers and the tag set.
        previous: The classifiers of a model of the same text. Their valid parts are reused.
        previous_log: The log that they were fitted to.
    """
    old = previous.word_classifier.constraints
    tag_set = log.tag_set
    constraints = TagConstraints(old.word_table, tag_set, log.answers)
    has_same_tags = (old.tag_set.names, old.tag_set.upos_names) == (
        tag_set.names,
        tag_set.upos_names,
    )
    pending = list_pending_labels(log)
    changed_ids = log.entries.keys() ^ previous_log.entries.keys()
    has_same_answers = (old.answers.words, old.answers.tokens) == (
        log.answers.words,
        log.answers.tokens,
    )
    with limit_blas_threads():
        if has_same_tags and has_same_answers and pending == list_pending_labels(previous_log):
            classifier = previous
        elif not pending:
            classifier = _fit_regressions(constraints, log, previous)
        else:
            classifier = previous
            if not (has_same_tags and changed_ids <= {entry.id for entry in pending}):
                fitted_log = log.truncate_entries(len(log.entries) - len(pending))
                fitted_constraints = replace(constraints, answers=fitted_log.answers)
                classifier = _fit_regressions(fitted_constraints, fitted_log, previous)
            classifier = _replace_constraints(classifier, constraints).fit_local_offsets(log)
    answers = log.answers
    depends_on_context = (
        answers.sentences
        or classifier.context_weights
        or classifier.residual_weights
        or any(len(tags) > 1 for tags in answers.words.values())
        or old.word_table.gloss_classifier
    )
    return classifier.word_classifier, classifier if depends_on_context else None
