"""MPoSM's hyperparameters, and the named configurations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from bmmm._util.validation import check_choice, check_integer, reject_parameter

PRETRAINING_MODES = ("sampled", "soft", "linear", "dense")
TAGGING_MODES = ("local", "context", "posterior")

_INTEGER_MINIMUMS = frozendict(
    char_dim=0,
    bmmm_runs=0,
    pretraining_epochs=0,
    patience=0,
    word_dim=1,
    feature_dim=1,
    min_count=1,
    tag_dim=1,
    batch_size=1,
    epochs=1,
    min_steps=1,
    check_every=1,
    restarts=1,
    hidden_dim=2,
)


@dataclass(frozen=True)
class Config:
    """MPoSM's hyperparameters. The defaults are the paper's model.

    Attributes:
        word_dim: The size of a word embedding.
        char_dim: The size of a character embedding and of each direction of the character
            Bi-LSTM. 0 disables that LSTM.
        features: The names of the sparse features that the local tagger receives.
        feature_dim: The size of a feature embedding.
        feature_dropout: The dropout rate of the sparse features.
        min_count: The minimum frequency of a word that has its own embedding.
        fold: Whether to normalize case and digits, so that `The` is `the` and `1984` is `0000`.
        scale_encoder: Whether to apply RMS normalization to a pretrained encoder's vectors.
        tag_dim: The size of a tag embedding, and of a code in "dense" pretraining.
        hidden_dim: The size of the hidden layers.
        width: The number of context tags on each side. None is a Bi-LSTM over the sentence.
        word_inputs: Whether the context encoder receives words instead of tags (MPoSM-Word).
        tie: Whether P(x|z) is derived from the local tagger's P(z|x) by Bayes' rule.
        mask_rate: The fraction of masked tags. None predicts every tag from all the others.
        gumbel_temperature: The temperature of the Gumbel-softmax. None passes P(z|x) to the
            context encoder instead of a sample.
        feature_loss: The weight of the loss for reconstructing a word's features from its tag.
        dropout: The dropout rate of the hidden layers.
        exact: Whether each step sums over the whole vocabulary, instead of over its batch.
        tagging: The distribution that classifies a token: P(z|x) ("local"), P(z|C) ("context") or
            P(z|C) P(x|z) ("posterior").
        bmmm_runs: The number of BMMM runs whose consensus is the teacher, if there is no `init`.
        anchor: The weight of the teacher's tags in the reconstruction loss.
        rechunk: Whether each epoch adds a copy of the corpus with other sentence boundaries.
        batch_size: The number of sequences in a batch.
        learning_rate: Adam's initial learning rate.
        encoder_learning_rate: The same for a pretrained encoder's weights, outside masked
            language modeling. 0 freezes them.
        pretraining_epochs: The number of epochs in the first stage.
        pretraining: The context encoder's input in masked language modeling: "sampled" tags,
            "soft" tags, the tagger's "linear" outputs, or "dense" codes.
        balance: The weight of the entropy bonus on P(z) in masked language modeling.
        epochs: The maximum number of epochs in the second stage.
        min_steps: The minimum number of steps in an epoch. A small corpus is repeated.
        check_every: The number of epochs between evaluations of the loss over the corpus.
        patience: The number of consecutive evaluations without improvement that are allowed
            before the learning rate decays.
        restarts: The number of networks to train. The one with the lowest loss is kept.
    """

    # The local tagger
    word_dim: int = 100
    char_dim: int = 100
    features: tuple[str, ...] = ()
    feature_dim: int = 64
    feature_dropout: float = 0.0
    min_count: int = 1
    fold: bool = False
    scale_encoder: bool = False

    # Reconstruction
    tag_dim: int = 200
    hidden_dim: int = 128
    width: int | None = None
    word_inputs: bool = False
    tie: bool = True
    mask_rate: float | None = 0.15
    gumbel_temperature: float | None = 2.0
    feature_loss: float = 0.0
    dropout: float = 0.5
    exact: bool = False
    tagging: str = "local"

    # Training
    bmmm_runs: int = 0
    anchor: float = 0.0
    rechunk: bool = True
    batch_size: int = 80
    learning_rate: float = 1e-3
    encoder_learning_rate: float = 0.0
    pretraining_epochs: int = 12
    pretraining: str = "soft"
    balance: float = 0.3
    epochs: int = 20
    min_steps: int = 50
    check_every: int = 4
    patience: int = 2
    restarts: int = 1

    def __post_init__(self) -> None:
        for name, minimum in _INTEGER_MINIMUMS.items():
            check_integer(name, getattr(self, name), minimum)
        if self.width is not None:
            check_integer("width", self.width, 1)
        check_choice("tagging", self.tagging, TAGGING_MODES)
        check_choice("pretraining", self.pretraining, PRETRAINING_MODES)
        for name in ("dropout", "feature_dropout"):
            self._check_number(name, ">= 0 and < 1", lambda value: 0 <= value < 1)
        for name in ("anchor", "balance", "feature_loss", "encoder_learning_rate"):
            self._check_number(name, ">= 0", lambda value: value >= 0)
        self._check_number("learning_rate", "> 0", lambda value: value > 0)
        if self.gumbel_temperature is not None:
            self._check_number("gumbel_temperature", "> 0, or None", lambda value: value > 0)
        if self.mask_rate is not None:
            self._check_number("mask_rate", "> 0 and < 1, or None", lambda value: 0 < value < 1)

    def _check_number(self, name: str, bounds: str, is_in_bounds: Callable[[float], bool]) -> None:
        value = getattr(self, name)
        if not (isinstance(value, int | float) and is_in_bounds(value)):
            reject_parameter(name, value, f"a number {bounds}")


PAPER_CONFIG = Config()
CONFIGS = {
    "default": Config(
        word_dim=32,
        char_dim=0,
        features=("affixes", "orthography", "paradigm"),
        feature_dim=32,
        feature_dropout=0.2,
        min_count=4,
        fold=True,
        scale_encoder=True,
        tag_dim=32,
        hidden_dim=64,
        width=2,
        mask_rate=None,
        gumbel_temperature=None,
        feature_loss=0.3,
        dropout=0.0,
        tagging="posterior",
        anchor=0.8,
        rechunk=False,
        learning_rate=1e-2,
        pretraining="dense",
        pretraining_epochs=6,
        epochs=4,
        check_every=2,
    ),
    "refine": Config(
        word_dim=16,
        char_dim=0,
        features=("affixes", "orthography"),
        feature_dim=32,
        feature_dropout=0.3,
        min_count=4,
        tag_dim=32,
        hidden_dim=64,
        width=2,
        word_inputs=True,
        mask_rate=None,
        dropout=0.1,
        tagging="posterior",
        bmmm_runs=16,
        anchor=0.8,
        rechunk=False,
        learning_rate=5e-3,
        pretraining_epochs=2,
        epochs=6,
        check_every=2,
    ),
    "paper": PAPER_CONFIG,
    "finetune": replace(PAPER_CONFIG, char_dim=0, encoder_learning_rate=2e-5),
    "width1": replace(PAPER_CONFIG, width=1),
    "width2": replace(PAPER_CONFIG, width=2),
    "word": replace(PAPER_CONFIG, word_inputs=True, tagging="context"),
    "linear": replace(
        PAPER_CONFIG, char_dim=0, mask_rate=None, rechunk=False, pretraining="linear", balance=0.0
    ),
}


def resolve_config(config: str | Config | Mapping[str, Any], settings: Mapping[str, Any]) -> Config:
    """Return a configuration with some of its fields overridden.

    Args:
        config: A name in `CONFIGS`, a `Config`, or the fields of one as a spec stores them.
        settings: The fields to override, and their values.
    """
    if isinstance(config, Mapping):
        config = Config(**config)
    elif not isinstance(config, Config):
        check_choice("config", config, CONFIGS)
        config = CONFIGS[config]
    field_names = [field.name for field in fields(Config)]
    for name in settings:
        check_choice("setting", name, field_names)
    return replace(config, **settings)
