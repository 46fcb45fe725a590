"""Device selection, and the transfer of tensors between the host and a device."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from itertools import batched
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from bmmm._util.arrays import Array
from bmmm._util.validation import reject_parameter

BATCHES_PER_UPLOAD = 64
MIN_TRITON_CAPABILITY = (8, 0)


def resolve_device(name: str | torch.device) -> torch.device:
    """Return the device `name`, after checking that torch can use it.

    "auto" is a CUDA GPU if one is available. Under torchrun, "cuda" is the GPU of `LOCAL_RANK`.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        if device == torch.device("cuda") and "LOCAL_RANK" in os.environ:
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.Generator(device)
        torch.empty(1, device=device)
    except RuntimeError, AssertionError, ImportError, TypeError:
        reject_parameter("device", name, "'auto' or a device that torch can use on this machine")
    return device


@cache
def supports_triton(device: torch.device) -> bool:
    """Return whether Triton kernels can run on `device`. Triton needs a C compiler."""
    if device.type != "cuda" or find_spec("triton") is None:
        return False
    has_compiler = any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
    return has_compiler and torch.cuda.get_device_capability(device) >= MIN_TRITON_CAPABILITY


@contextmanager
def allow_tf32(device: torch.device) -> Iterator[None]:
    """Let matrix products on a CUDA `device` use TensorFloat-32, as torch's LSTM does already."""
    if device.type != "cuda":
        yield
        return
    previous_precision = torch.backends.cuda.matmul.fp32_precision
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    try:
        yield
    finally:
        torch.backends.cuda.matmul.fp32_precision = previous_precision


def _group_tensors(value: Any, groups: dict[torch.dtype, list[Tensor]]) -> None:
    """Append each tensor in the nested tuples and lists of `value` to its dtype's group."""
    for item in value:
        if isinstance(item, Tensor):
            groups.setdefault(item.dtype, []).append(item)
        elif isinstance(item, tuple | list):
            _group_tensors(item, groups)


class DeviceCopy[Value]:
    """A copy on `device` of `value`, which is nested tuples of one-dimensional host tensors.

    Attributes:
        value: The copy, whose tensors are views of one buffer for each dtype.
    """

    def __init__(self, value: Value, device: torch.device) -> None:
        # An asynchronous copy keeps its source alive only if that is pinned, and only CUDA pins.
        self._is_pinned = device.type == "cuda"
        self._buffers = {}
        views = {}
        for dtype, tensors, source in self._iter_sources(value):
            self._buffers[dtype] = source.to(device, non_blocking=self._is_pinned)
            sizes = [len(tensor) for tensor in tensors]
            views[dtype] = iter(self._buffers[dtype].split_with_sizes(sizes))
        self.value: Value = tree_map_only(Tensor, lambda tensor: next(views[tensor.dtype]), value)

    def overwrite_value(self, value: Value) -> None:
        """Copy `value`, which must have the same structure and shapes, to the same addresses."""
        for dtype, _, source in self._iter_sources(value):
            self._buffers[dtype].copy_(source, non_blocking=self._is_pinned)

    def _iter_sources(self, value: Value) -> Iterator[tuple[torch.dtype, list[Tensor], Tensor]]:
        """Yield each dtype, its tensors in `value`, and their concatenation."""
        groups: dict[torch.dtype, list[Tensor]] = {}
        _group_tensors([value], groups)
        for dtype, tensors in groups.items():
            size = sum(tensor.numel() for tensor in tensors)
            source = torch.empty(size, dtype=dtype, pin_memory=self._is_pinned)
            yield dtype, tensors, torch.cat(tensors, out=source)


def upload_batches[Batch](batches: Iterable[Batch], device: torch.device) -> Iterator[Batch]:
    """Yield `batches` on `device`, with one `DeviceCopy` for each `BATCHES_PER_UPLOAD` of them."""
    for group in batched(batches, BATCHES_PER_UPLOAD, strict=False):
        yield from DeviceCopy(group, device).value


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    """Copy the `tensors` of a state dict, from any device, to NumPy arrays."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    """Return a state dict of CPU tensors that share memory with `arrays`."""
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
