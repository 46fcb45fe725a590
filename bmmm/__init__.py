"""Part-of-speech induction for untagged text."""

from ._util.version import __version__ as __version__

# Lazy imports keep NumPy, SciPy and Numba out of `import bmmm` and `bmmm --help`.
lazy from . import features, plots
lazy from . import neural as neural
lazy from ._util.errors import InputError, Notice
lazy from .analysis.evaluation import Scores, evaluate
lazy from .analysis.model_selection import suggest_classes
lazy from .induce.fit import fit
lazy from .io.bitext import read_bitext
lazy from .io.corpus_counter import count_corpus
lazy from .io.corpus_reader import read_corpus
lazy from .io.word_lists import read_classes
lazy from .models.base import Model
lazy from .models.export import tag_files
lazy from .models.serialization import load
lazy from .models.spec import Spec
lazy from .text.corpus import Corpus

# `neural` is omitted so that `from bmmm import *` does not require torch.
__all__ = [
    "Corpus",
    "InputError",
    "Model",
    "Notice",
    "Scores",
    "Spec",
    "count_corpus",
    "evaluate",
    "features",
    "fit",
    "load",
    "plots",
    "read_bitext",
    "read_classes",
    "read_corpus",
    "suggest_classes",
    "tag_files",
]
