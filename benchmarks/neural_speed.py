"""Time a training step at the paper's sizes on udt-sv, and optionally that of the authors' code.

    python benchmarks/neural_speed.py [--peer DIRECTORY] [--device cuda]

Both implementations get the same sentences. A step is the forward pass, the backward pass and Adam,
and for bmmm also the construction of the batch. The authors' batches are padded only to their
longest sentence, not to the default of 250 tokens.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from itertools import cycle, islice
from typing import Any
from unittest import mock

import numpy as np
import torch
from corpora import load_corpus
from harness import print_header, print_row
from torch.nn.utils.rnn import pad_sequence

from bmmm import Corpus, read_corpus
from bmmm._util.arrays import Array
from bmmm.neural import CONFIGS, Config
from bmmm.neural.devices import resolve_device
from bmmm.neural.distributed import DistributedContext
from bmmm.neural.layers import create_generator
from bmmm.neural.network import MaskedPosNetwork, NetworkSizes
from bmmm.neural.objectives import ReconstructionLoss
from bmmm.neural.spelling import encode_spellings
from bmmm.neural.steps import create_step_runner
from bmmm.neural.vocabulary import NetworkVocabulary

PAPER_CONFIG = CONFIGS["paper"]
N_CLASSES = 12
N_WARMUP_CPU_STEPS = 2
N_EXACT_CPU_STEPS = 6  # For the implementations that sum over the vocabulary, which are slow.

# The sequence starts and lengths of each batch.
type BatchSpans = list[tuple[Array, Array]]
type TrainFunction = Callable[[BatchSpans], None]


def create_bmmm_trainer(
    corpus: Corpus, vocabulary: NetworkVocabulary, config: Config, device: torch.device
) -> TrainFunction:
    """Return a function that takes one step of bmmm's implementation for each batch."""
    inputs = vocabulary.encode_corpus(corpus, config)
    sizes = NetworkSizes(N_CLASSES, len(corpus.words), len(vocabulary.alphabet))
    objective = ReconstructionLoss(MaskedPosNetwork(config, sizes, create_generator(0)), None)
    runner = create_step_runner(objective, device, DistributedContext())
    rng = np.random.default_rng(0)

    def train_batches(spans: BatchSpans) -> None:
        batches = (inputs.build_training_batch(starts, lengths, rng) for starts, lengths in spans)
        runner.train_epoch(batches, [0])

    return train_batches


class PeerOptions(argparse.Namespace):
    """The options of the authors' code. An option that is not set is 0, which disables it."""

    def __getattr__(self, name: str) -> int:
        return 0


def create_peer_trainer(
    corpus: Corpus, vocabulary: NetworkVocabulary, peer_directory: str, device: torch.device
) -> TrainFunction:
    """Return a function that takes one step of the code in `peer_directory` for each batch."""
    # That code imports AllenNLP, which is discontinued and which this model never calls.
    for submodule in ("", ".nn", ".nn.util", ".modules", ".modules.matrix_attention"):
        sys.modules[f"allennlp{submodule}"] = mock.Mock()
    sys.path.insert(0, peer_directory)
    sys.dont_write_bytecode = True
    options = PeerOptions(
        pred_from_vocab=True,
        bind_xz=True,
        use_gumbel=True,
        use_chara=True,
        device=device,
        encoder="local",
        decoder="lstm",
        chara_model="rnn",
        order_loss="marginal",
        dec_layer_num=1,
        num_state=N_CLASSES,
        mask_rate=PAPER_CONFIG.mask_rate,
        dropout=PAPER_CONFIG.dropout,
        gumbel_temp=PAPER_CONFIG.gumbel_temperature,
        hidden_units=PAPER_CONFIG.hidden_dim,
        pos_embedding_dim=PAPER_CONFIG.tag_dim,
        char_embedding_dim=PAPER_CONFIG.char_dim,
    )
    model: Any = import_module("modules").OrderPOS(
        options, vocab=dict.fromkeys(corpus.words), char_vocab=dict.fromkeys(vocabulary.alphabet)
    )
    # Its first word is the padding, and its last is the unknown word.
    character_ids = [[0], *encode_spellings(corpus.words, vocabulary.alphabet), [0]]
    spellings = [torch.tensor(ids) for ids in character_ids]
    word_lengths = torch.tensor([len(spelling) for spelling in spellings])
    model.set_all_vocab_char_input(pad_sequence(spellings, batch_first=True), word_lengths, device)
    model.set_word_freq([0, *corpus.frequencies.tolist(), 0], device)
    optimizer = torch.optim.AdamW(model.to(device).parameters(), PAPER_CONFIG.learning_rate)
    word_ids = torch.from_numpy(corpus.ids + 1).long()

    def train_batches(spans: BatchSpans) -> None:
        # That code calls `cuda()` on its Gumbel noise, regardless of the device.
        with mock.patch.object(torch.Tensor, "cuda", lambda tensor: tensor.to(device)):
            for starts, lengths in spans:
                sentences = [
                    word_ids[start : start + length]
                    for start, length in zip(starts, lengths, strict=True)
                ]
                padded_ids = pad_sequence(sentences, batch_first=True).to(device)
                model(padded_ids, (padded_ids > 0).long())["loss"].backward()
                optimizer.step()
                optimizer.zero_grad()

    return train_batches


def measure_seconds(train_batches: TrainFunction, spans: BatchSpans, device: torch.device) -> float:
    """Return the wall time of `train_batches(spans)`, including the work queued on `device`."""
    start_time = time.perf_counter()
    train_batches(spans)
    torch.get_device_module(device).synchronize()
    return time.perf_counter() - start_time


def main() -> None:
    """Print the time per step and the throughput of each implementation."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", help="a checkout of owenzx/MPoSM")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--corpus", help="a file to use instead of udt-sv")
    parser.add_argument("--steps", type=int, default=150, help="the maximum number of timed steps")
    arguments = parser.parse_args()
    device = resolve_device(arguments.device)
    corpus = read_corpus(arguments.corpus) if arguments.corpus else load_corpus("udt-sv")[0]
    vocabulary = NetworkVocabulary.from_corpus(corpus)

    is_cpu = device.type == "cpu"
    n_exact_steps = min(N_EXACT_CPU_STEPS, arguments.steps) if is_cpu else arguments.steps
    exact_config = replace(PAPER_CONFIG, exact=True)
    exact_trainer = create_bmmm_trainer(corpus, vocabulary, exact_config, device)
    batch_trainer = create_bmmm_trainer(corpus, vocabulary, PAPER_CONFIG, device)
    implementations = [
        ("bmmm, exact=True", exact_trainer, n_exact_steps),
        ("bmmm, the sum over the batch", batch_trainer, arguments.steps),
    ]
    if arguments.peer:
        peer_trainer = create_peer_trainer(corpus, vocabulary, arguments.peer, device)
        implementations.append(("owenzx/MPoSM", peer_trainer, n_exact_steps))

    inputs = vocabulary.encode_corpus(corpus, PAPER_CONFIG)
    repeated_spans = cycle(inputs.iter_shuffled_spans(np.random.default_rng(0)))
    warmup_spans = list(islice(repeated_spans, N_WARMUP_CPU_STEPS if is_cpu else arguments.steps))
    spans = list(islice(repeated_spans, arguments.steps))

    print(f"torch {torch.__version__} on {device}, {torch.get_num_threads()} threads")
    print_header("code", "steps", "ms per step", "tokens per second")
    for name, train_batches, n_steps in implementations:
        measure_seconds(train_batches, warmup_spans, device)
        seconds = measure_seconds(train_batches, spans[:n_steps], device)
        n_tokens = sum(lengths.sum() for _, lengths in spans[:n_steps])
        print_row(name, n_steps, f"{1000 * seconds / n_steps:,.1f}", f"{n_tokens / seconds:,.0f}")


if __name__ == "__main__":
    main()
