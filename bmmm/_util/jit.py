"""Numba decorators for the package's compiled kernels."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Kernels work in place on arrays that NumPy owns, so they need no reference counting (`_nrt`).
_NJIT_OPTIONS = frozendict(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


class _FastLoadingCache(FunctionCache):  # type: ignore[misc]
    """A disk cache that, unlike its base class, loads code without initializing the compiler."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call, and cache the machine code on disk."""
    compiled = njit(**_NJIT_OPTIONS)(function)
    with suppress(RuntimeError):  # No cache directory is writable, so every process compiles.
        compiled._cache = _FastLoadingCache(function)
    return compiled


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` for inlining into kernels. Python code cannot call the result."""
    return njit(forceinline=True, no_cpython_wrapper=True, **_NJIT_OPTIONS)(function)


def compile_module_loops(
    namespace: dict[str, Any], kernel_names: Iterable[str], inline_names: Iterable[str]
) -> None:
    """Replace a Cython module's loops with Numba's versions, where no C compiler has built it.

    Args:
        namespace: The module's `globals()`.
        kernel_names: The functions that Python code calls.
        inline_names: The functions that only those kernels call.
    """
    namespace.update({name: compile_kernel(namespace[name]) for name in kernel_names})
    namespace.update({name: compile_inline(namespace[name]) for name in inline_names})
