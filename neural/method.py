"""The "mposm" method, which validates the options, encodes the corpus and trains the network."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, override

import numpy as np
import torch

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm.features import Affixes, Orthography
from bmmm.features.selection import FeatureDefaults, Features
from bmmm.induce.fit import fit as fit_method
from bmmm.induce.method_config import MethodConfig, Runtime
from bmmm.io.corpus_reader import CorpusSource, require_corpus
from bmmm.io.input_files import PathLike
from bmmm.models.base import Model
from bmmm.models.spec import Spec
from bmmm.neural.batches import NetworkInput
from bmmm.neural.config import Config, resolve_config
from bmmm.neural.devices import resolve_device
from bmmm.neural.distributed import join_process_group
from bmmm.neural.encoder import PretrainedEncoder, resolve_encoder_name
from bmmm.neural.fine_tuning import EncoderTuner
from bmmm.neural.inference import CorpusPredictor
from bmmm.neural.model import NeuralModel
from bmmm.neural.network import MaskedPosNetwork, NetworkSizes
from bmmm.neural.teacher import resolve_teacher
from bmmm.neural.training import Check, NetworkTrainer
from bmmm.neural.vectors import read_vectors
from bmmm.neural.vocabulary import NetworkVocabulary
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts


@dataclass(frozen=True)
class _NeuralMethodConfig(MethodConfig):
    """Also accepts the fields of `Config` as options, and takes its default features from them."""

    @property
    @override
    def option_names(self) -> Collection[str]:
        return [*self.options, *(field.name for field in fields(Config))]

    @override
    def resolve_options(self, method: str, options: Mapping[str, Any]) -> dict[str, Any]:
        settings = {**self.options, **options}
        config = settings.pop("config")
        vectors = settings.pop("vectors")
        encoder = settings.pop("encoder")
        if vectors is not None and encoder is not None:
            raise InputError(f"pass either vectors={vectors!r} or encoder={encoder!r}, not both")
        config = resolve_config(config, settings)
        if config.encoder_learning_rate and encoder is None:
            raise InputError(
                f"fine-tuning (encoder_learning_rate={config.encoder_learning_rate!r}) requires "
                "an encoder, such as 'google-bert/bert-base-multilingual-cased'"
            )
        return {
            "config": asdict(config),
            "vectors": None if vectors is None else os.fspath(vectors),
            "encoder": None if encoder is None else resolve_encoder_name(encoder),
        }

    @override
    def get_features(self, options: Mapping[str, Any]) -> FeatureDefaults:
        features = self.features.resolve_features(options["config"]["features"])
        return replace(self.features, features=features)


METHOD_CONFIG = _NeuralMethodConfig(
    features=FeatureDefaults(
        features=(),
        presets=(
            # Affixes of fewer than `min_types` words would let the tagger memorize single words.
            Affixes(suffixes=(1, 2, 3, 4), prefixes=(1, 2, 3), min_types=5),
            Orthography(joint=True),
        ),
        allow_empty=True,
    ),
    options={"config": "default", "vectors": None, "encoder": None},
    supported_parameters=("init", "checkpoint", "device", "on_check"),
    needs_tokens=True,
)


def fit(
    corpus: CorpusSource,
    n_classes: int | None = None,
    *,
    seed: int = 0,
    config: str | Config = "default",
    features: Features | None = None,
    init: Model | PathLike | None = None,
    vectors: PathLike | None = None,
    encoder: PathLike | None = None,
    device: str | torch.device = "auto",
    checkpoint: PathLike | None = None,
    on_check: Callable[[Check, Array], None] | None = None,
    progress: bool = True,
    **settings: Any,
) -> NeuralModel:
    """Train the Masked Part-of-Speech Model.

    Args:
        corpus: A `Corpus`, a path, or any iterable of token lists.
        n_classes: The number of tags. The default is that of `init`, or 12.
        seed: Determines the result, for a given device and number of threads and processes.
        config: A name in `CONFIGS`, or a `Config`.
        features: The local tagger's features, instead of the configuration's.
        init: A fitted model, or its file, whose tags are the targets of pretraining.
        vectors: A text file of word2vec or fastText vectors.
        encoder: The Hub name or directory of a Hugging Face encoder. It is fine-tuned if the
            configuration has an `encoder_learning_rate`, as "finetune" does.
        device: "auto", or any torch device.
        checkpoint: A file that is rewritten after each epoch. The same call resumes from it.
        on_check: Called after each evaluation, with its `Check` and each token's current class.
        progress: Whether to show a progress bar in a terminal or notebook.
        **settings: Any field of `Config`, such as `epochs` or `restarts`, and the options of
            `bmmm.fit` for reading, features and translations.

    Returns:
        The model of the epoch and restart with the lowest loss.
    """
    model = fit_method(
        corpus,
        n_classes,
        method="mposm",
        seed=seed,
        config=config,
        features=features,
        init=init,
        vectors=vectors,
        encoder=encoder,
        device=device,
        checkpoint=checkpoint,
        on_check=on_check,
        progress=progress,
        **settings,
    )
    assert isinstance(model, NeuralModel)
    return model


def fit_model(text: Counts, spec: Spec, runtime: Runtime) -> NeuralModel:
    """Fit MPoSM, for `bmmm.fit`.

    Args:
        text: The training text, which must be a `Corpus`.
        spec: The specification of the fit.
        runtime: The device, checkpoint, callback and progress setting.
    """
    config = Config(**spec.options["config"])
    corpus = require_corpus(text)
    device = resolve_device(runtime.device)
    distributed = join_process_group(device)
    initialization, teacher_tags = resolve_teacher(corpus, spec, config.bmmm_runs)

    vectors_path = spec.options["vectors"]
    min_count = config.min_count if vectors_path is None else 1
    vocabulary = NetworkVocabulary.from_corpus(corpus, spec.all_features, min_count, config.fold)
    word_vectors = None
    if vectors_path is not None:
        word_vectors = read_vectors(vectors_path, vocabulary.normalizer.words)
    inputs, tuner = _encode_training_corpus(
        corpus, vocabulary, config, spec.options["encoder"], device, runtime.progress
    )
    sizes = NetworkSizes(
        n_classes=initialization.n_classes,
        n_words=vocabulary.n_embedded_words,
        n_characters=len(vocabulary.alphabet),
        n_features=0 if vocabulary.features is None else vocabulary.features.shape[1],
        vector_dim=0 if word_vectors is None else word_vectors.shape[1],
        encoder_dim=0 if inputs.encoder_vectors is None else inputs.encoder_vectors.shape[1],
    )

    def create_network(generator: torch.Generator) -> MaskedPosNetwork:
        network = MaskedPosNetwork(config, sizes, generator)
        if word_vectors is not None:
            network.embeddings[1:] = torch.from_numpy(word_vectors)
        return network

    def report_check(check: Check, network: MaskedPosNetwork) -> None:
        if runtime.on_check is not None:
            token_labels, _ = CorpusPredictor(network, inputs).classify_tokens()
            runtime.on_check(check, token_labels)

    fingerprint_data = (
        sizes,
        corpus.words,
        corpus.ids,
        corpus.offsets,
        teacher_tags,
        word_vectors,
        vocabulary.features,
    )
    teacher_tensor = None
    if teacher_tags is not None:
        teacher_tensor = torch.from_numpy(teacher_tags).to(device, torch.int64)
    trainer = NetworkTrainer(
        create_network=create_network,
        inputs=inputs,
        tuner=tuner,
        teacher_tags=teacher_tensor,
        seed=spec.seed,
        device=device,
        distributed=distributed,
        checkpoint=runtime.create_checkpoint(initialization.spec, fingerprint_data),
        on_check=report_check,
    )
    network = trainer.train_network()
    trace = {
        name: np.array([getattr(check, name) for check in trainer.history])
        for name in Check._fields
    }
    model = NeuralModel.from_network(
        corpus,
        inputs,
        vocabulary,
        network,
        initialization.spec,
        trace,
        trainer.best_encoder_weights,
    )
    initialization.transfer.transfer_names_and_pins(model)
    return model


def _encode_training_corpus(
    corpus: Corpus,
    vocabulary: NetworkVocabulary,
    config: Config,
    encoder_name: str | None,
    device: torch.device,
    show_progress: bool,
) -> tuple[NetworkInput, EncoderTuner | None]:
    """Convert `corpus` to network inputs, with the vectors of `encoder_name` if it is set.

    The second result is the encoder, if `config` fine-tunes it.
    """
    if encoder_name is None:
        return vocabulary.encode_corpus(corpus, config), None
    encoder = PretrainedEncoder.from_pretrained(encoder_name, device)
    if config.encoder_learning_rate:
        encoder.model.float()  # A 16-bit weight would round away Adam's updates.
    token_vectors = encoder.encode_corpus(corpus, show_progress, config.scale_encoder)
    if not config.encoder_learning_rate:
        del encoder  # Free its memory before the vectors are copied.
        return vocabulary.encode_corpus(corpus, config, token_vectors), None
    inputs = vocabulary.encode_corpus(corpus, config, token_vectors)
    return inputs, EncoderTuner(encoder, corpus, inputs)
