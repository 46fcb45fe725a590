"""A fitted MPoSM, with the same interface as the other models."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self, override
from weakref import WeakKeyDictionary

import numpy as np
import torch

from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.errors import InputError
from bmmm.io.corpus_reader import require_corpus
from bmmm.io.input_files import PathLike
from bmmm.models.base import Model, Tagger
from bmmm.models.spec import Spec
from bmmm.models.word_classes import WordClasses, check_ids
from bmmm.neural.batches import NetworkInput
from bmmm.neural.config import Config
from bmmm.neural.devices import resolve_device, to_arrays, to_tensors
from bmmm.neural.encoder import PretrainedEncoder, resolve_encoder_name
from bmmm.neural.inference import CorpusPredictor
from bmmm.neural.layers import create_generator
from bmmm.neural.network import MaskedPosNetwork, NetworkSizes
from bmmm.neural.vocabulary import NetworkVocabulary, create_identity_normalizer
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.normalization import Normalizer


def _normalize_in_float64(probabilities: Array) -> Array:
    """Convert float32 `probabilities` to float64 rows that sum to 1 at that precision."""
    return normalize_rows(probabilities.astype(np.float64))


class NetworkTagger(Tagger):
    """Tags tokens with a trained network.

    Attributes:
        network: The trained network.
        vocabulary: The vocabulary of its training corpus.
        encoder_name: The directory or Hub name of its pretrained encoder, if it has one.
        is_encoder_on_hub: Whether `encoder_name` is known to be a Hub name, which may be
            downloaded.
        encoder_weights: The encoder's fine-tuned weights, which replace its own, or None.
        encoder: The pretrained encoder, which is loaded on first use.
        label_cache: The labels of the training corpus, so that tagging it, which usually follows
            a fit, does not run the encoder again.
    """

    def __init__(
        self,
        network: MaskedPosNetwork,
        vocabulary: NetworkVocabulary,
        encoder_name: str | None,
        is_encoder_on_hub: bool,
        encoder_weights: dict[str, Array] | None,
    ) -> None:
        self.network = network
        self.vocabulary = vocabulary
        self.encoder_name = encoder_name
        self.is_encoder_on_hub = is_encoder_on_hub
        self.encoder_weights = encoder_weights
        self.encoder: PretrainedEncoder | None = None
        self.label_cache: WeakKeyDictionary[Corpus, Array] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle omits the loaded encoder and the cache.
        arguments = (self.network, self.vocabulary, self.encoder_name, self.is_encoder_on_hub)
        return NetworkTagger, (*arguments, self.encoder_weights)

    def create_predictor(self, corpus: Corpus) -> CorpusPredictor:
        """Encode `corpus`, and return the predictor that runs the network over it."""
        config = self.network.config
        token_vectors = None
        if self.encoder_name is not None:
            self.encoder = self.encoder or self._load_encoder(self.encoder_name)
            token_vectors = self.encoder.encode_corpus(corpus, normalize=config.scale_encoder)
        inputs = self.vocabulary.encode_corpus(corpus, config, token_vectors)
        del token_vectors  # `inputs` has a copy.
        return CorpusPredictor(self.network, inputs)

    def _load_encoder(self, name: str) -> PretrainedEncoder:
        device = self.network.embeddings.device
        try:
            encoder = PretrainedEncoder.from_pretrained(name, device, self.is_encoder_on_hub)
            if self.encoder_weights is not None:
                encoder.load_tuned_weights(self.encoder_weights)
        except InputError as error:
            hint = "To set its location, call model.use_encoder(name) and save the model"
            raise InputError(f"{str(error).rstrip('.')}. {hint}") from error
        return encoder

    @override
    def predict_probabilities(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        batches = list(self.create_predictor(corpus).iter_probabilities())
        return _normalize_in_float64(np.concatenate(batches))

    @override
    def predict_labels(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        if corpus in self.label_cache:
            return self.label_cache[corpus].copy()
        labels, _ = self.create_predictor(corpus).classify_tokens()
        return labels


class NeuralModel(Model):
    """A fitted MPoSM.

    With a pretrained encoder, or any `tagging` other than "local", the tokens of one word can have
    different classes. `classes` and `distribution` then describe the mean over the word's tokens
    in the training corpus.

    Attributes:
        network: The torch module, with the weights that had the lowest loss.
        trace: The "restart", "epoch" and "loss" of each evaluation.
    """

    network: MaskedPosNetwork
    _word_distributions: Array
    _encoder_weights: dict[str, Array] | None
    _network_tagger: NetworkTagger

    @classmethod
    def from_network(
        cls,
        corpus: Corpus,
        inputs: NetworkInput,
        vocabulary: NetworkVocabulary,
        network: MaskedPosNetwork,
        spec: Spec,
        trace: Mapping[str, Array],
        encoder_weights: dict[str, Array] | None,
    ) -> Self:
        """Create a model by classifying the training corpus with a trained network.

        Args:
            corpus: The training corpus.
            inputs: That corpus, encoded by `vocabulary`.
            vocabulary: Its vocabulary.
            network: The trained network.
            spec: The resolved spec of the fit.
            trace: The evaluations during training, as one array for each field of `Check`.
            encoder_weights: The encoder's weights, if it was fine-tuned.
        """
        token_labels, word_distributions = CorpusPredictor(network, inputs).classify_tokens()
        model = cls.__new__(cls)
        model.extractor = vocabulary.extractor  # `Model.__init__` reads it.
        Model.__init__(model, corpus, word_distributions.argmax(1), spec, trace)
        model.network = network
        model._encoder_weights = encoder_weights
        model._word_distributions = word_distributions
        # `model.counts` has no sentences, unlike `corpus`.
        normalizer = replace(vocabulary.normalizer, training_counts=model.counts)
        model._attach_tagger(replace(vocabulary, normalizer=normalizer))
        model._network_tagger.label_cache[corpus] = token_labels
        return model

    def _attach_tagger(self, vocabulary: NetworkVocabulary, allow_download: bool = True) -> None:
        encoder_name = self.spec.options["encoder"]
        is_on_hub = allow_download and encoder_name is not None and not os.path.isabs(encoder_name)
        self._network_tagger = NetworkTagger(
            self.network, vocabulary, encoder_name, is_on_hub, self._encoder_weights
        )
        if self.network.config.tagging != "local" or encoder_name is not None:
            self.tagger = self._network_tagger

    @property
    @override
    def needs_tokens(self) -> bool:
        return True

    def to(self, device: str | torch.device) -> Self:
        """Move the model to `device`, or "auto", and return it. A loaded model is on the CPU."""
        self.network.to(resolve_device(device))
        self._network_tagger.encoder = None
        return self

    def use_encoder(self, encoder: PathLike) -> None:
        """Set the directory or Hub name of the `encoder` that the model was fitted with."""
        if self._network_tagger.encoder_name is None:
            raise InputError("use_encoder does not apply: this model was fitted without an encoder")
        options = {**self.spec.options, "encoder": resolve_encoder_name(encoder)}
        self.spec = replace(self.spec, options=options)
        self._attach_tagger(self._network_tagger.vocabulary)

    @override
    def _compute_distributions(self, word_ids: Array) -> Array:
        return _normalize_in_float64(self._word_distributions[word_ids])

    @override
    def _compute_oov_distributions(self, text: Counts, word_ids: Array) -> Array:
        predictor = self._network_tagger.create_predictor(require_corpus(text))
        _, word_distributions = predictor.classify_tokens()
        return _normalize_in_float64(word_distributions[word_ids])

    @override
    def _export_parameters(self) -> dict[str, Any]:
        vocabulary = self._network_tagger.vocabulary
        normalizer = vocabulary.normalizer
        parameters: dict[str, Any] = {}
        if normalizer.rules_version:
            parameters["normalizer"] = {
                "words": normalizer.words,
                "normalized_ids": normalizer.normalized_ids,
                "rules_version": normalizer.rules_version,
            }
        if self._encoder_weights is not None:
            parameters["encoder_weights"] = self._encoder_weights
        return parameters | {
            "sizes": self.network.sizes.to_state(),
            "weights": to_arrays(self.network.state_dict()),
            "distributions": self._word_distributions,
            "features": vocabulary.features,
            "encoder_on_hub": self._network_tagger.is_encoder_on_hub,
        }

    @override
    def _load_parameters(self, parameters: dict[str, Any]) -> None:
        n_words = len(self.words)
        config = Config(**self.spec.options["config"])
        sizes = NetworkSizes.from_state(parameters["sizes"])
        self.network = MaskedPosNetwork(config, sizes, create_generator(0))
        self.network.load_state_dict(to_tensors(parameters["weights"]))
        self._word_distributions = parameters["distributions"].reshape(n_words, self.n_classes)
        self._encoder_weights = parameters.get("encoder_weights")
        if "normalizer" in parameters:
            state = parameters["normalizer"]
            normalizer = Normalizer(
                self.counts, state["words"], state["normalized_ids"], state["rules_version"]
            )
            check_ids(normalizer.normalized_ids, n_words, len(normalizer.words))
        else:
            normalizer = create_identity_normalizer(self.counts)
        vocabulary = NetworkVocabulary(
            normalizer, sizes.n_words, self.extractor, parameters["features"]
        )
        self._attach_tagger(vocabulary, allow_download=parameters["encoder_on_hub"])
