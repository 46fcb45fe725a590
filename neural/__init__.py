"""MPoSM, the Masked Part-of-Speech Model, in PyTorch."""

from bmmm._util.errors import import_optional
lazy from bmmm.neural.agreement import agreement_corpus
lazy from bmmm.neural.config import CONFIGS, Config
lazy from bmmm.neural.information import tag_mutual_information
lazy from bmmm.neural.method import fit
lazy from bmmm.neural.model import NeuralModel
lazy from bmmm.neural.training import Check

# Fail on import, with an error that names the extra, if torch is not installed.
import_optional("torch", "neural")

__all__ = [
    "CONFIGS",
    "Check",
    "Config",
    "NeuralModel",
    "agreement_corpus",
    "fit",
    "tag_mutual_information",
]
