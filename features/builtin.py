"""The registry of built-in features, and their serialization."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from bmmm._util.errors import InputError
from bmmm.features.alignment import Alignment
from bmmm.features.base import FeatureKind, MissingFeature
from bmmm.features.context import Context, NeighbourClasses
from bmmm.features.morphs import Morfessor
from bmmm.features.paradigm import Paradigm
from bmmm.features.spelling import Affixes, Orthography, Word

# The attributes that a model file stores. They never include a path or a translation's text.
_SAVED_FIELDS: dict[type[FeatureKind], tuple[str, ...]] = {
    Context: ("window", "damping", "n_words", "words"),
    Morfessor: ("n_words", "seed", "segmentations", "labelled"),
    Orthography: ("joint", "letter_marks"),
    Affixes: ("suffixes", "prefixes", "min_types"),
    Paradigm: ("n_endings", "n_values", "endings", "stem_keys", "stem_endings"),
    NeighbourClasses: ("window", "damping", "n_classes", "seed", "words", "labels"),
    Word: (),
    Alignment: ("values", "n_classes", "n_words", "seed", "linked"),
}
_FEATURE_CLASSES = frozendict({cls.name: cls for cls in _SAVED_FIELDS})

NAMED_FEATURES = frozendict({cls.name: cls for cls in _SAVED_FIELDS if cls is not Alignment})
"""The features that can be requested by name, because they have no required argument."""


def is_built_in(feature: FeatureKind) -> bool:
    """Return whether the class of `feature` is built in. A subclass of one is not."""
    return type(feature) in _SAVED_FIELDS


def serialize_feature(feature: FeatureKind) -> dict[str, Any]:
    """Return `feature` as JSON values and arrays. A custom feature's "fields" is None."""
    field_values = None
    if is_built_in(feature):
        field_values = {name: getattr(feature, name) for name in _SAVED_FIELDS[type(feature)]}
    return {"name": feature.name, "weight": feature.weight, "fields": field_values}


def deserialize_feature(state: dict[str, Any]) -> FeatureKind:
    """Rebuild a feature from `serialize_feature`'s `state`, or return a `MissingFeature`."""
    saved_values = state["fields"]
    if saved_values is None:
        return MissingFeature(state["name"], state["weight"])
    cls = _FEATURE_CLASSES[state["name"]]
    arguments = {name: saved_values[name] for name in _SAVED_FIELDS[cls] if name in saved_values}
    for field in fields(cls):
        if isinstance(field.default, tuple) and field.name in arguments:
            arguments[field.name] = tuple(arguments[field.name])  # JSON has only lists.
    if cls is Alignment:
        arguments["translation"] = None
    return cls(weight=state["weight"], **arguments)


def replace_missing_features(
    features: Sequence[FeatureKind], replacements: Iterable[object]
) -> list[FeatureKind]:
    """Return `features` with each `MissingFeature` replaced, in order, by a custom feature.

    Args:
        features: The features of a loaded model.
        replacements: The custom features. Feature names and built-in features are ignored.
    """
    custom_features = [
        feature
        for feature in replacements
        if isinstance(feature, FeatureKind) and not is_built_in(feature)
    ]
    n_missing = sum(isinstance(feature, MissingFeature) for feature in features)
    if len(custom_features) != n_missing:
        raise InputError(
            f"the model has {n_missing} custom features, but features= has {len(custom_features)}"
        )
    return [
        custom_features.pop(0) if isinstance(feature, MissingFeature) else feature
        for feature in features
    ]
