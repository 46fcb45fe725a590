"""The interface between `bmmm.fit` and an induction method."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bmmm._util.errors import InputError
from bmmm._util.validation import check_integer
from bmmm.features.selection import FeatureDefaults
from bmmm.io.checkpoint import Checkpoint, compute_fingerprint
from bmmm.io.input_files import PathLike
from bmmm.models.spec import Spec


@dataclass(frozen=True)
class Runtime:
    """The execution settings of a fit. Unlike its `Spec`, they are not saved with the model.

    The attributes are the parameters of `bmmm.fit` and `bmmm.neural.fit` with the same names.
    """

    jobs: int = 1
    progress: bool = True
    checkpoint: PathLike | None = None
    client: Any = None
    device: Any = "auto"
    on_check: Callable[..., None] | None = None

    def create_checkpoint(self, spec: Spec, *data: object) -> Checkpoint | None:
        """Return the fit's checkpoint, or None if `checkpoint` is not set.

        Args:
            spec: The fit's spec, with its defaults resolved.
            *data: The fit's inputs. Only a fit with the same `spec` and `data` can resume.
        """
        if self.checkpoint is None:
            return None
        fingerprint = compute_fingerprint(spec.to_state(), data)
        return Checkpoint(os.path.abspath(self.checkpoint), fingerprint)


@dataclass(frozen=True)
class MethodConfig:
    """A method's defaults and requirements, which `bmmm.fit` needs before it reads the text.

    Attributes:
        features: The default features.
        options: The default of each method-specific option. Unless a subclass overrides
            `resolve_options`, the options are positive integers.
        supported_parameters: Which of init, pinned, checkpoint, client, device and on_check the
            method accepts.
        needs_tokens: Whether the method requires a `Corpus`, and not only `Counts`.
        reads_answers: Whether the method reads the files of `init` and `pinned` itself, and
            accepts `use_tags`.
    """

    features: FeatureDefaults
    options: Mapping[str, Any] = frozendict()
    supported_parameters: tuple[str, ...] = ("init", "pinned", "checkpoint", "client")
    needs_tokens: bool = False
    reads_answers: bool = False

    @property
    def option_names(self) -> Collection[str]:
        """The keywords that `resolve_options` accepts."""
        return self.options.keys()

    def resolve_options(self, method: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """Validate the user's options, and return them merged with the defaults.

        Args:
            method: The method's name, for error messages.
            options: The method-specific options. A value of None selects the default.
        """
        resolved = dict(self.options)
        for name, value in options.items():
            if value is None:
                continue
            if name not in self.options:
                raise InputError(f"{name} does not apply to the method {method}")
            check_integer(name, value, 1)
            resolved[name] = int(value)
        return resolved

    def get_features(self, options: Mapping[str, Any]) -> FeatureDefaults:
        """Return the default features for the resolved `options`. A subclass may override this."""
        return self.features
