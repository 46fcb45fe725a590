"""Token vectors from a Hugging Face encoder, averaged over its layers and subwords."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm
from torch.nn.utils.rnn import pad_sequence

from bmmm._util.arrays import Array, compute_offsets, concatenate_ranges
from bmmm._util.errors import InputError, import_optional
from bmmm._util.progress import create_progress_bar
from bmmm.io.input_files import PathLike
from bmmm.neural.devices import to_arrays, to_tensors
from bmmm.text.corpus import Corpus

# Smaller batches have less padding, and larger ones launch fewer kernels.
SUBWORDS_PER_CPU_BATCH = 512
SUBWORDS_PER_GPU_BATCH = 2048
TARGET_RMS = 0.5  # Similar to BERT's. GPT-2's and T5's are 15 to 70 times as large.
MAX_MAGNITUDE = 6e4  # The largest float16 is 65,504.
# For an encoder with relative positions, whose memory is quadratic in the sequence length.
DEFAULT_MAX_POSITIONS = 512


class SubwordWindow(NamedTuple):
    """A span of subwords that the encoder receives, and the subspan whose outputs are kept."""

    start: int
    output_start: int
    output_stop: int
    stop: int

    @property
    def length(self) -> int:
        """The number of subwords that the encoder receives."""
        return self.stop - self.start


class WordSubwords(NamedTuple):
    """The concatenated subword ids of some words, and the offset of each word's first one."""

    ids: Array
    offsets: Array


def iter_windows(start: int, stop: int, window_size: int) -> Iterator[SubwordWindow]:
    """Cover the subwords from `start` to `stop` with windows of at most `window_size`.

    The windows overlap, so that each output has a quarter of a window as context on each side.
    """
    margin = window_size // 4
    output_start = start
    while output_start < stop:
        window_start = max(start, min(output_start - margin, stop - window_size))
        window_stop = min(stop, window_start + window_size)
        output_stop = stop if window_stop == stop else window_stop - margin
        yield SubwordWindow(window_start, output_start, output_stop, window_stop)
        output_start = output_stop


def resolve_encoder_name(encoder: PathLike) -> str:
    """Return a Hub name unchanged, or a directory's absolute path, which cannot be a Hub name."""
    name = os.fspath(encoder)
    is_path = os.path.isdir(name) or not isinstance(encoder, str) or name.startswith((".", "~"))
    return os.path.abspath(os.path.expanduser(name)) if is_path else name


class PretrainedEncoder:
    """A Hugging Face model, or the encoder half of one, with its tokenizer and without dropout.

    Attributes:
        output_dim: The size of a token vector.
        prefix_ids: The special tokens that precede each sequence.
        suffix_ids: The special tokens that follow each sequence.
        window_size: The maximum number of subwords in a sequence, excluding special tokens.
    """

    def __init__(self, model: Any, tokenizer: Any, device: torch.device) -> None:
        config = model.config
        self.model = (model.get_encoder() if config.is_encoder_decoder else model).to(device).eval()
        # The subword embeddings are half of mBERT, and a corpus uses few of them.
        self.model.get_input_embeddings().requires_grad_(False)
        self.tokenizer = tokenizer
        self.device = device
        self.output_dim: int = config.hidden_size

        # The tokenizer adds the same special tokens to a sample word as to any sentence.
        word_ids = tokenizer.encode("a", add_special_tokens=False)
        sequence_ids = tokenizer.encode("a", add_special_tokens=True)
        word_start = sequence_ids.index(word_ids[0])
        self.prefix_ids = sequence_ids[:word_start]
        self.suffix_ids = sequence_ids[word_start + len(word_ids) :]

        # RoBERTa's positions start at 2. XLNet reports -1 positions, and T5 has no such field.
        n_positions = getattr(config, "max_position_embeddings", None) or 0
        max_positions = n_positions - 2 if n_positions > 0 else DEFAULT_MAX_POSITIONS
        max_length = min(tokenizer.model_max_length, max_positions)
        self.window_size: int = max_length - len(self.prefix_ids) - len(self.suffix_ids)

    @classmethod
    def from_pretrained(cls, name: str, device: torch.device, allow_download: bool = True) -> Self:
        """Load an encoder without running any code that it contains.

        Args:
            name: A Hub name, or a directory's absolute path.
            device: The device to run the encoder on.
            allow_download: False uses only local files.
        """
        transformers = import_optional("transformers", "neural")
        if os.path.isabs(name) and not os.path.isdir(name):
            raise InputError(f"cannot load the encoder {name!r}: there is no such directory")
        # If trust_remote_code is unset, transformers prompts the user to run the encoder's code.
        options = {"trust_remote_code": False, "local_files_only": not allow_download}
        try:
            model = transformers.AutoModel.from_pretrained(name, **options)
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                name, add_prefix_space=True, **options
            )
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            if "trust_remote_code" in str(error):
                reason = "it requires custom code, which bmmm never runs"
            raise InputError(f"cannot load the encoder {name!r}: {reason}") from error
        return cls(model, tokenizer, device)

    def get_tunable_parameters(self) -> dict[str, nn.Parameter]:
        """Return the parameters that fine-tuning updates, by name."""
        parameters = self.model.named_parameters()
        return {name: parameter for name, parameter in parameters if parameter.requires_grad}

    def copy_tunable_weights(self) -> dict[str, Array]:
        """Return the values of `get_tunable_parameters`, on the host."""
        return to_arrays(self.get_tunable_parameters())

    def load_tuned_weights(self, weights: Mapping[str, Array]) -> None:
        """Restore the result of `copy_tunable_weights`."""
        shapes = {name: value.shape for name, value in self.get_tunable_parameters().items()}
        if shapes != {name: array.shape for name, array in weights.items()}:
            raise InputError(
                f"the encoder {self.model.name_or_path!r} does not have the architecture of the "
                "encoder that was fine-tuned"
            )
        self.model.float().load_state_dict(to_tensors(weights), strict=False)

    @torch.no_grad()
    def encode_corpus(
        self, corpus: Corpus, show_progress: bool = False, normalize: bool = False
    ) -> Tensor:
        """Compute a vector for each token.

        Args:
            corpus: The sentences to encode.
            show_progress: Whether to show a progress bar.
            normalize: Whether to scale each subword's vector to `TARGET_RMS`.

        Returns:
            Shape (n_tokens, output_dim) on the device, in float16 to halve the memory.
        """
        subwords = self.tokenize_words(corpus.words)
        return self.encode_tokens(
            subwords, corpus.ids, corpus.offsets, normalize, torch.float16, show_progress
        )

    def tokenize_words(self, words: Sequence[str]) -> WordSubwords:
        """Split each of `words` into at least one subword."""
        tokenized_words = self.tokenizer(words, add_special_tokens=False)["input_ids"]
        ids_by_word = [ids or [self.tokenizer.unk_token_id or 0] for ids in tokenized_words]
        word_lengths = np.array([len(ids) for ids in ids_by_word])
        return WordSubwords(np.concatenate(ids_by_word), compute_offsets(word_lengths))

    def encode_tokens(
        self,
        subwords: WordSubwords,
        word_ids: Array,
        sentence_offsets: Array,
        normalize: bool,
        dtype: torch.dtype,
        show_progress: bool = False,
    ) -> Tensor:
        """Compute a differentiable vector for each token, of shape (n_tokens, output_dim).

        Args:
            subwords: The subwords of the vocabulary.
            word_ids: Each token's index in the vocabulary.
            sentence_offsets: The index of each sentence's first token, then the number of tokens.
            normalize: Whether to scale each subword's vector to `TARGET_RMS`.
            dtype: The type of the result.
            show_progress: Whether to show a progress bar.
        """
        first_subwords = subwords.offsets[word_ids]
        subword_counts = subwords.offsets[word_ids + 1] - first_subwords
        subword_ids = subwords.ids[concatenate_ranges(first_subwords, subword_counts)]
        subword_tokens = np.repeat(np.arange(len(word_ids)), subword_counts)
        token_weights = 1 / torch.from_numpy(subword_counts).to(self.device)[:, None]
        windows = [
            window
            for start, stop in pairwise(compute_offsets(subword_counts)[sentence_offsets].tolist())
            for window in iter_windows(start, stop, self.window_size)
        ]

        vectors = torch.zeros(len(word_ids), self.output_dim, dtype=dtype, device=self.device)
        with create_progress_bar("encoding", len(windows), "sentence", show_progress) as bar:
            for batch in _batch_windows(windows, self.device):
                sequences = [subword_ids[window.start : window.stop].tolist() for window in batch]
                starts, output_starts, output_stops, _ = np.array(batch).T
                output_counts = output_stops - output_starts
                positions = concatenate_ranges(output_starts, output_counts)
                rows = np.repeat(np.arange(len(batch)), output_counts)
                outputs = self._compute_layer_mean(sequences)[rows, positions - starts[rows]]
                if normalize:
                    outputs = TARGET_RMS * rms_norm(outputs.float(), [self.output_dim], eps=1e-12)
                tokens = torch.from_numpy(subword_tokens[positions]).to(self.device)
                weighted = outputs.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE) * token_weights[tokens]
                vectors.index_add_(0, tokens, weighted.to(dtype))
                bar.update(len(batch))
        return vectors

    def _compute_layer_mean(self, sequences: list[list[int]]) -> Tensor:
        """Return the mean hidden state, of shape (n_sequences, length, output_dim).

        The leading special tokens are omitted.
        """
        rows = [torch.tensor(self.prefix_ids + ids + self.suffix_ids) for ids in sequences]
        padded_ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(self.device)
        is_token = padded_ids >= 0
        # The attention mask hides the padding, so any id works if there is no pad token.
        input_ids = padded_ids.where(is_token, self.tokenizer.pad_token_id or 0)
        output = self.model(
            input_ids=input_ids, attention_mask=is_token.long(), output_hidden_states=True
        )
        return torch.stack(output.hidden_states).mean(0)[:, len(self.prefix_ids) :]


def _batch_windows(
    windows: list[SubwordWindow], device: torch.device
) -> Iterator[list[SubwordWindow]]:
    """Group `windows` of similar length, longest first, into batches that suit `device`."""
    max_subwords = SUBWORDS_PER_CPU_BATCH if device.type == "cpu" else SUBWORDS_PER_GPU_BATCH
    pending = sorted(windows, key=lambda window: window.length)
    while pending:
        batch_size = max(1, max_subwords // pending[-1].length)
        yield pending[-batch_size:]
        del pending[-batch_size:]
