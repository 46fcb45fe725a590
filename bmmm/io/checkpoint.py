"""Checkpoints of a fit, from which only the same fit can resume."""

import hashlib
import json
import math
import os
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from bmmm._util.errors import InputError
from bmmm.io import archive


def compute_fingerprint(*parts: object) -> str:
    """Return the SHA-256 digest of `parts`, which nest JSON values, arrays and CSR matrices."""

    def encode_value(value: Any) -> object:
        if isinstance(value, sparse.csr_array):
            return value.shape, value.data, value.indices, value.indptr
        return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()

    return hashlib.sha256(json.dumps(parts, default=encode_value).encode()).hexdigest()


@dataclass
class Checkpoint:
    """A file that stores the progress of one fit.

    Attributes:
        path: The file.
        fingerprint: The digest of the fit's specification and data.
    """

    path: str
    fingerprint: str
    _last_write_time: float = field(default=-math.inf, repr=False)

    def read_state(self) -> dict[str, Any] | None:
        """Return the state that was last written, or None if the file does not exist."""
        if not os.path.exists(self.path):
            return None
        _, state = archive.read_archive(self.path)
        if state.get("fingerprint") != self.fingerprint:
            raise InputError(
                f"{self.path} is not a checkpoint of this corpus with these options: "
                "delete it, or choose another name"
            )
        return state

    def write_state(self, state: dict[str, Any]) -> None:
        """Atomically save `state` with the fingerprint."""
        archive.write_archive(self.path, {"fingerprint": self.fingerprint, **state})
        self._last_write_time = time.monotonic()

    @property
    def seconds_since_write(self) -> float:
        """The time since this process last wrote the file, which is infinite if it never has."""
        return time.monotonic() - self._last_write_time
