"""Word features, and feature matrices for other clustering algorithms."""

from bmmm.features.alignment import Alignment
from bmmm.features.base import FeatureKind, WordFeature
from bmmm.features.context import Context, NeighbourClasses
from bmmm.features.extractor import Extractor
from bmmm.features.morphs import Morfessor
from bmmm.features.paradigm import Paradigm
from bmmm.features.spelling import Affixes, Orthography, Word
from bmmm.features.table import FeatureTable, extract
from bmmm.sampler.blocks import Block

__all__ = [
    "Affixes",
    "Alignment",
    "Block",
    "Context",
    "Extractor",
    "FeatureKind",
    "FeatureTable",
    "Morfessor",
    "NeighbourClasses",
    "Orthography",
    "Paradigm",
    "Word",
    "WordFeature",
    "extract",
]
