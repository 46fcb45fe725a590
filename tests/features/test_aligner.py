"""The aligner, against an EM implementation that enumerates every alignment path."""

from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest

from bmmm import Corpus
from bmmm.features import aligner
from bmmm.features.forward_backward import MAX_JUMP, N_JUMPS, NULL_PROBABILITY
from bmmm.features.pairs import encode_sides
from bmmm.features.token_links import link_tokens
from bmmm.io.bitext import Bitext


def enumerate_posteriors(emissions, null_emissions, jump_weights):
    """Return the link posteriors, with the null word last, and the expected jump counts.

    `emissions` has shape (n_words, n_positions). `jump_weights=None` gives IBM Model 1.
    """
    n_words, n_positions = emissions.shape

    def get_weight_terms(jump):
        if jump_weights is None:
            return np.eye(N_JUMPS + 1)[-1]
        return np.array([*(np.arange(-MAX_JUMP, MAX_JUMP + 1) == jump), 1]) * jump_weights

    states = range(-1, n_positions)
    terms = {
        (state, i): get_weight_terms(i - state) for state in states for i in range(n_positions)
    }
    totals = {state: sum(terms[state, i].sum() for i in range(n_positions)) for state in states}
    links = np.zeros((n_words, n_positions + 1))
    jump_counts = np.zeros(N_JUMPS + 1)
    for path in product(range(n_positions + 1), repeat=n_words):
        probability = 1.0
        state = -1
        path_jump_counts = np.zeros(N_JUMPS + 1)
        for j, i in enumerate(path):
            if i == n_positions:
                probability *= null_emissions[j]
                continue
            weight = terms[state, i].sum()
            probability *= (1 - NULL_PROBABILITY) * weight / totals[state] * emissions[j, i]
            path_jump_counts += terms[state, i] / weight
            state = i
        links[range(n_words), path] += probability
        jump_counts += probability * path_jump_counts
    return links / links[0].sum(), jump_counts / links[0].sum()


def run_reference_em(pairs):
    """Return the (target position, posterior) of each source token's best link."""
    translations = [defaultdict(lambda: 1e-3) for _ in range(2)]
    nulls = [defaultdict(lambda: NULL_PROBABILITY * 1e-3) for _ in range(2)]
    jump_weights = np.array([aligner.INITIAL_JUMP_WEIGHTS] * 2)
    for is_hmm in [False] * aligner.N_MODEL_1_ITERATIONS + [True] * aligner.N_HMM_ITERATIONS:
        link_counts = Counter()
        null_counts = [Counter(), Counter()]
        jump_counts = np.ones((2, N_JUMPS + 1))
        best_links = []
        for source, target in pairs:
            directed_posteriors = []
            for side, (words, generators) in enumerate([(source, target), (target, source)]):
                posteriors, pair_jump_counts = enumerate_posteriors(
                    np.array([[translations[side][f, e] for e in generators] for f in words]),
                    [nulls[side][f] for f in words],
                    jump_weights[side] if is_hmm else None,
                )
                jump_counts[side] += pair_jump_counts
                for word, posterior in zip(words, posteriors[:, -1], strict=True):
                    null_counts[side][word] += posterior
                directed_posteriors.append(posteriors[:, :-1])
            joint_posteriors = directed_posteriors[0] * directed_posteriors[1].T
            best_links += [(row.argmax(), row.max()) for row in joint_posteriors]
            for (i, j), posterior in np.ndenumerate(joint_posteriors):
                link_counts[source[i], target[j]] += posterior

        smoothing = aligner.HMM_SMOOTHING if is_hmm else 1e-9
        for side in range(2):
            totals = Counter()
            for words, count in link_counts.items():
                totals[words[1 - side]] += count
            for words, count in link_counts.items():
                probability = count / (totals[words[1 - side]] + smoothing)
                translations[side][words[side], words[1 - side]] = probability + 1e-7
            null_total = null_counts[side].total() + 0.1 * len(null_counts[side])
            nulls[side] = {
                word: NULL_PROBABILITY * (count + 0.1) / null_total
                for word, count in null_counts[side].items()
            }
            if is_hmm:
                jump_counts[side, -1] /= np.mean([len(pair[1 - side]) for pair in pairs])
                jump_weights[side] = jump_counts[side] / jump_counts[side].sum()
    return best_links


def test_aligner_matches_path_enumeration():
    rng = np.random.default_rng(0)
    # 37 pairs fill two batches and part of a third.
    pair_lengths = [(6, 2), (1, 7), (2, 6), *rng.integers(1, 4, (34, 2))]
    pairs = []
    for source_length, target_length in pair_lengths:
        words = rng.permutation(list("abcdefghi"))
        target_words = rng.permutation(words[:target_length])
        pairs.append((words[:source_length].tolist(), target_words.tolist()))
    source, target = (Corpus(sentences) for sentences in zip(*pairs, strict=True))

    source_side, target_side, _ = encode_sides(Bitext.from_corpora(source, target))
    source_tokens, target_tokens, posteriors = aligner.align_tokens(source_side, target_side)

    expected_positions, expected_posteriors = np.array(run_reference_em(pairs)).T
    expected_targets = target.offsets[:-1].repeat(np.diff(source.offsets)) + expected_positions
    assert len(source_tokens) > 40
    assert source_tokens.tolist() == np.flatnonzero(expected_posteriors > 0.5).tolist()
    assert target_tokens.tolist() == expected_targets[source_tokens].tolist()
    assert posteriors == pytest.approx(expected_posteriors[source_tokens], abs=1e-4)


@pytest.fixture(scope="module")
def reordered_bitext(generate_toy_text):
    """Return a text and its translation, which end with an overlong pair and an empty pair."""
    sentences, _ = generate_toy_text(300)
    translations = [
        [f"{word}x" for word in (second, first, *rest)] for first, second, *rest in sentences
    ]
    return Corpus([*sentences, ["x"] * 1_500, []]), Corpus([*translations, ["y"], ["z"]])


def test_aligner_recovers_true_links(reordered_bitext):
    source, target = reordered_bitext
    links = link_tokens(source, target)
    word_id_pairs = zip(
        source.ids[links.source_tokens], target.ids[links.target_tokens], strict=True
    )
    n_correct = sum(f"{source.words[i]}x" == target.words[j] for i, j in word_id_pairs)
    assert n_correct > 0.85 * (source.n_tokens - 1_500)


def test_posteriors_do_not_depend_on_jobs(reordered_bitext):
    serial, parallel = (link_tokens(*reordered_bitext, jobs=jobs) for jobs in (1, 2))
    assert np.array_equal(serial.posteriors, parallel.posteriors)
