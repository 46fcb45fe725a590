"""The specification of a fit: everything that determines its result, except the text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from bmmm import registry
from bmmm._util.validation import check_choice, check_integer
from bmmm.features.alignment import Alignment
from bmmm.features.base import FeatureKind
from bmmm.features.builtin import deserialize_feature, serialize_feature
from bmmm.text.read_options import ReadOptions
from bmmm.text.writing_systems import WritingSystems


@dataclass(frozen=True, kw_only=True)
class Spec:
    """The settings of a fit. `bmmm.fit` builds them, a method completes them, a model stores them.

    Attributes:
        method: The name of the induction method.
        n_classes: The number of classes, or None for the method's default.
        features: The configured features, before they were fitted to the text.
        translation: An `Alignment` for each translation.
        reading: The options that the text was read with.
        init: None, "random", "frequent", a model or a mapping. A model stores the last two as
            "given".
        pinned: The class of each pinned word. A model stores class numbers, and words in NFC. A
            method that reads answers itself may be given a `Path`, as it may for `init`.
        seed: The random seed.
        options: The method's own options, such as `sweeps`, as JSON values.
        derived_options: Those of `options` that the method chose for the text, and chooses anew
            for another.
        annotation_log: A universal model's answers and tag set, which the model itself saves.
        writing_systems: The language tags that the text declares.
    """

    method: str = registry.DEFAULT_METHOD
    n_classes: int | None = None
    features: tuple[FeatureKind, ...] = ()
    translation: tuple[Alignment, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    init: Any = None
    pinned: Any = field(default_factory=dict)
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    derived_options: tuple[str, ...] = ()
    annotation_log: Any = field(default=None, compare=False, repr=False)
    writing_systems: WritingSystems = field(default_factory=WritingSystems)

    def __post_init__(self) -> None:
        check_choice("method", self.method, registry.METHODS)
        check_integer("seed", self.seed, 0)
        if isinstance(self.pinned, Mapping):
            object.__setattr__(self, "pinned", frozendict(self.pinned))
        object.__setattr__(self, "options", frozendict(self.options))

    @property
    def all_features(self) -> list[FeatureKind]:
        """The features, followed by the translations."""
        return [*self.features, *self.translation]

    def strip_translations(self) -> Self:
        """Return a copy in which each translation has only the options that a model file stores."""
        states = map(serialize_feature, self.translation)
        translation: Any = tuple(map(deserialize_feature, states))
        return replace(self, translation=translation)

    def to_state(self) -> dict[str, Any]:
        """Return the specification as JSON values and arrays."""
        return {
            "method": self.method,
            "n_classes": self.n_classes,
            "features": list(map(serialize_feature, self.features)),
            "translation": list(map(serialize_feature, self.translation)),
            "reading": self.reading.to_state(),
            "writing_systems": self.writing_systems._asdict(),
            "init": self.init,
            "pinned": dict(self.pinned),
            "seed": int(self.seed),
            "options": dict(self.options),
            "derived_options": self.derived_options,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a specification from the result of `to_state`."""
        translation: Any = tuple(map(deserialize_feature, state["translation"]))
        return cls(
            method=state["method"],
            n_classes=state["n_classes"],
            features=tuple(map(deserialize_feature, state["features"])),
            translation=translation,
            reading=ReadOptions.from_state(state["reading"]),
            writing_systems=WritingSystems(**state.get("writing_systems", {})),
            init=state["init"],
            pinned=state["pinned"],
            seed=state["seed"],
            options=state["options"],
            derived_options=tuple(state["derived_options"]),
        )
