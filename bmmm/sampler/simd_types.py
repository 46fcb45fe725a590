"""A Numba type for SIMD vectors, so that one operation scores 16, 32, 48 or 64 classes.

A value is one to four LLVM vectors of 16 lanes, held in AVX-512 registers or in as many narrower
ones as the host needs. Numba's cache does not detect edits to this file, `simd_ir.py` or
`simd_math.py`: after an edit, delete the `__pycache__` directories.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bmmm.sampler import simd_math
from bmmm.sampler.layout import CACHE_LINE_BYTES, VECTOR_WIDTH
from bmmm.sampler.simd_ir import FLOAT32_VECTOR, FLOAT64_VECTOR, INT32, Vector

_ALIGNMENT_BYTES = 4


class SimdType(types.Type):  # type: ignore[misc]
    """The Numba type of `n_parts` LLVM vectors whose lanes have the Numba type `dtype`."""

    def __init__(self, dtype: Any, n_parts: int) -> None:
        self.dtype = dtype
        self.n_parts = n_parts
        super().__init__(f"simd({dtype} x {n_parts})")


def _get_part_type(dtype: Any) -> Any:
    return FLOAT32_VECTOR if dtype == types.float32 else FLOAT64_VECTOR


@register_model(SimdType)
class _SimdDataModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, simd_type: SimdType) -> None:
        llvm_type = ir.ArrayType(_get_part_type(simd_type.dtype), simd_type.n_parts)
        super().__init__(manager, simd_type, llvm_type)


def _emit_call(
    function: Callable[..., Any], context: Any, builder: Any, signature: Any, values: Any
) -> Any:
    """Call `function`, which takes `Vector`s and LLVM scalars, on Numba's lowered `values`."""
    arguments = []
    for value, value_type in zip(values, signature.args, strict=True):
        if isinstance(value_type, SimdType):
            value = Vector(builder, cgutils.unpack_tuple(builder, value))
        arguments.append(value)
    result = function(*arguments)
    return cgutils.pack_array(builder, result.parts) if isinstance(result, Vector) else result


def _create_intrinsic(
    function: Callable[..., Any], dtype: Any = None, returns_scalar: bool = False
) -> Any:
    """Make `function` callable in a kernel.

    Args:
        function: A function of a `Vector` and up to two more arguments.
        dtype: The Numba type of the result's lanes, by default that of the first argument's.
        returns_scalar: Whether the result is one `dtype` value instead of a vector.
    """

    def infer_signature(first: SimdType, *others: Any) -> Any:
        result_type = dtype if returns_scalar else SimdType(dtype or first.dtype, first.n_parts)
        return result_type(first, *others), partial(_emit_call, function)

    # `intrinsic` reads the number of arguments from the typing function's parameters.
    typers_by_arity = {
        1: lambda _, first: infer_signature(first),
        2: lambda _, first, second: infer_signature(first, second),
        3: lambda _, first, second, third: infer_signature(first, second, third),
    }
    return intrinsic(typers_by_arity[function.__code__.co_argcount])


def _infer_operator_signature(left: Any, right: Any) -> Any:
    """Return the signature of a binary operator, or None if neither operand is a vector."""
    operand_types = [
        operand if isinstance(operand, SimdType) else types.float64 for operand in (left, right)
    ]
    for operand_type in operand_types:
        if isinstance(operand_type, SimdType):
            return operand_type(*operand_types)
    return None


def _register_operators() -> None:
    """Overload +, -, *, / and their in-place forms, for two vectors or a vector and a scalar."""
    signatures = ((SimdType, SimdType), (SimdType, types.float64), (types.float64, SimdType))
    for name in ("add", "sub", "mul", "truediv"):
        function = getattr(operator, name)
        for overloaded in (function, getattr(operator, f"i{name}")):
            type_callable(overloaded)(lambda _: _infer_operator_signature)
            for operand_types in signatures:
                lower_builtin(overloaded, *operand_types)(partial(_emit_call, function))


_register_operators()


@intrinsic
def create_zeros(_: Any, shape: Any) -> Any:
    """Return a float64 vector of zeros, with 16 lanes for each item of the tuple `shape`."""
    simd_type = SimdType(types.float64, len(shape))
    return simd_type(shape), lambda context, *_: context.get_constant_null(simd_type)


def _compute_addresses(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Return a pointer to each part of the vector that a load or a store accesses."""
    array_type, index_type, simd_type = signature.args
    array = context.make_array(array_type)(context, builder, values[0])
    index = context.cast(builder, values[1], index_type, types.intp)
    pointer_type = _get_part_type(array_type.dtype).as_pointer()
    start = builder.bitcast(builder.gep(array.data, [index]), pointer_type)
    return [builder.gep(start, [INT32(part)]) for part in range(simd_type.n_parts)]


@intrinsic
def load_vector(_: Any, array: Any, index: Any, template: Any) -> Any:
    """Load as many lanes as `template` has from the contiguous `array`, at the flat `index`.

    Bounds are not checked.
    """

    def emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _compute_addresses(context, builder, signature, values)
        parts = [builder.load(address, align=_ALIGNMENT_BYTES) for address in addresses]
        return cgutils.pack_array(builder, parts)

    return SimdType(array.dtype, template.n_parts)(array, index, template), emit_load


@intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store `vector` in the contiguous `array`, at the flat `index`. Bounds are not checked."""

    def emit_store(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for part, address in enumerate(_compute_addresses(context, builder, signature, values)):
            builder.store(builder.extract_value(values[2], part), address, align=_ALIGNMENT_BYTES)

    return types.none(array, index, SimdType(array.dtype, vector.n_parts)), emit_store


@intrinsic
def prefetch_vector(_: Any, array: Any, index: Any, template: Any) -> Any:
    """Start to load into the cache what `load_vector` would read with the same arguments."""

    def emit_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        first_part, *_ = _compute_addresses(context, builder, signature, values)
        start = builder.bitcast(first_part, cgutils.voidptr_t)
        n_bytes = template.n_parts * VECTOR_WIDTH * array.dtype.bitwidth // 8
        for offset in range(0, n_bytes, CACHE_LINE_BYTES):
            # A read of data, with the highest locality.
            builder.call(prefetch, [builder.gep(start, [INT32(offset)]), *map(INT32, (0, 3, 1))])

    return types.none(array, index, template), emit_prefetch


to_float32 = _create_intrinsic(Vector.to_float32, types.float32)
to_float64 = _create_intrinsic(Vector.to_float64, types.float64)
broadcast_value = _create_intrinsic(Vector.broadcast_value)
broadcast_max = _create_intrinsic(Vector.broadcast_max)
replace_lane = _create_intrinsic(Vector.replace_lane)
get_first_lane = _create_intrinsic(Vector.get_first_lane, types.float64, returns_scalar=True)
compare_greater = _create_intrinsic(
    lambda left, right: left.compare_lanes(">", right), types.int64, returns_scalar=True
)
compare_equal = _create_intrinsic(
    lambda left, right: left.compare_lanes("==", right), types.int64, returns_scalar=True
)
compute_log = _create_intrinsic(simd_math.compute_log, types.float32)
compute_log_ratio = _create_intrinsic(simd_math.compute_log_ratio, types.float32)
compute_log_rising_factorial = _create_intrinsic(simd_math.compute_log_rising_factorial)
sample_negative_gumbel = _create_intrinsic(simd_math.sample_negative_gumbel, types.float32)
