"""SIMD arithmetic that emits LLVM IR as Python evaluates it, while a kernel is compiled.

Numba would take a second to compile the same formulas as separate functions.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from llvmlite import ir

from bmmm.sampler.layout import VECTOR_WIDTH

INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
INT32_VECTOR = ir.VectorType(INT32, VECTOR_WIDTH)
INT64_VECTOR = ir.VectorType(INT64, VECTOR_WIDTH)
FLOAT32_VECTOR = ir.VectorType(ir.FloatType(), VECTOR_WIDTH)
FLOAT64_VECTOR = ir.VectorType(ir.DoubleType(), VECTOR_WIDTH)

# IEEE 754 formats.
_FLOAT32_MANTISSA_BITS = 23
_FLOAT32_EXPONENT_BIAS = 127
_FLOAT64_MANTISSA_BITS = 52
_FLOAT64_EXPONENT_BIAS = 1023

# The random number generator: the step between lanes, and each round's shift and multiplier.
_GOLDEN_RATIO_32 = 0x9E3779B9
_HASH_ROUNDS = ((16, 0x21F0AAAD), (15, 0x735A2D97))


def _create_constant(number: float, vector_type: Any = INT32_VECTOR) -> Any:
    """Return an LLVM vector with the Python `number` in every lane."""
    return ir.Constant(vector_type, [number] * VECTOR_WIDTH)


def _shuffle_lanes(builder: Any, part: Any, lane_indices: Iterable[int]) -> Any:
    return builder.shuffle_vector(part, part, ir.Constant(INT32_VECTOR, list(lane_indices)))


def _broadcast_scalar(builder: Any, scalar: Any) -> Any:
    """Return an LLVM vector with the LLVM `scalar` in every lane."""
    zeros = ir.Constant(ir.VectorType(scalar.type, VECTOR_WIDTH), None)
    part = builder.insert_element(zeros, scalar, INT32(0))
    return _shuffle_lanes(builder, part, [0] * VECTOR_WIDTH)


def _convert_mantissa_bits(builder: Any, bits: Any) -> Any:
    """Return the float32 values in [1, 2) whose mantissas are the low 23 of `bits`."""
    mantissa = builder.and_(bits, _create_constant((1 << _FLOAT32_MANTISSA_BITS) - 1))
    exponent = _create_constant(_FLOAT32_EXPONENT_BIAS << _FLOAT32_MANTISSA_BITS)
    return builder.bitcast(builder.or_(mantissa, exponent), FLOAT32_VECTOR)


@dataclass
class Vector:
    """A SIMD value at compile time. Arithmetic returns the type of its first `Vector` operand.

    Attributes:
        builder: The `IRBuilder` to which each operation appends instructions.
        parts: One to four LLVM vectors, each of 16 float32 or float64 lanes.
    """

    builder: Any
    parts: list[Any]

    @property
    def is_float32(self) -> bool:
        """Whether the lanes are float32, and not float64."""
        return bool(self.parts[0].type == FLOAT32_VECTOR)

    def _map_parts(self, emit: Callable[[Any], Any]) -> Vector:
        return Vector(self.builder, [emit(part) for part in self.parts])

    def _cast_to(self, vector_type: Any) -> Vector:
        cast = self.builder.fptrunc if vector_type == FLOAT32_VECTOR else self.builder.fpext
        return self._map_parts(lambda part: cast(part, vector_type))

    def to_float32(self) -> Vector:
        """Convert every lane to float32."""
        return self._cast_to(FLOAT32_VECTOR)

    def to_float64(self) -> Vector:
        """Convert every lane to float64."""
        return self._cast_to(FLOAT64_VECTOR)

    def broadcast_value(self, value: Any) -> Vector:
        """Convert `value`, a `Vector`, Python number or LLVM double, to this shape and type."""
        vector_type = self.parts[0].type
        if isinstance(value, Vector):
            return value._cast_to(vector_type)
        if isinstance(value, int | float):
            part = _create_constant(float(value), vector_type)
        else:
            part = _broadcast_scalar(self.builder, self.builder.fptrunc(value, vector_type.element))
        return Vector(self.builder, [part] * len(self.parts))

    def _emit_arithmetic(self, instruction: str, left: Vector, right: Vector) -> Vector:
        emit = getattr(self.builder, instruction)
        operands = zip(left.parts, right.parts, strict=True)
        # The "contract" flag allows fused multiply-add.
        return Vector(self.builder, [emit(*pair, flags=["contract"]) for pair in operands])

    def __add__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fadd", self, self.broadcast_value(other))

    def __radd__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fadd", self.broadcast_value(other), self)

    def __sub__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fsub", self, self.broadcast_value(other))

    def __rsub__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fsub", self.broadcast_value(other), self)

    def __mul__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fmul", self, self.broadcast_value(other))

    def __rmul__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fmul", self.broadcast_value(other), self)

    def __truediv__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fdiv", self, self.broadcast_value(other))

    def __rtruediv__(self, other: Any) -> Vector:
        return self._emit_arithmetic("fdiv", self.broadcast_value(other), self)

    def replace_lane(self, lane: Any, value: Any) -> Vector:
        """Return a copy with `value` at the index `lane`. An index out of range has no effect."""
        builder = self.builder
        new_part = self.broadcast_value(value).parts[0]
        target_lane = _broadcast_scalar(builder, builder.trunc(lane, INT32))
        parts = []
        for index, old_part in enumerate(self.parts):
            lanes = list(range(index * VECTOR_WIDTH, (index + 1) * VECTOR_WIDTH))
            is_target = builder.icmp_signed("==", ir.Constant(INT32_VECTOR, lanes), target_lane)
            parts.append(builder.select(is_target, new_part, old_part))
        return Vector(builder, parts)

    def broadcast_max(self) -> Vector:
        """Return a vector with the maximum over all lanes in every lane."""
        builder = self.builder

        def select_larger(first: Any, second: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", first, second), first, second)

        maximum = reduce(select_larger, self.parts)
        for stride in (8, 4, 2, 1):  # A butterfly reduction.
            partner_lanes = (lane ^ stride for lane in range(VECTOR_WIDTH))
            maximum = select_larger(maximum, _shuffle_lanes(builder, maximum, partner_lanes))
        return Vector(builder, [maximum] * len(self.parts))

    def get_first_lane(self) -> Any:
        """Return lane 0 as an LLVM double."""
        value = self.builder.extract_element(self.parts[0], INT32(0))
        return self.builder.fpext(value, FLOAT64_VECTOR.element)

    def compare_lanes(self, comparison: str, other: Vector) -> Any:
        """Return an int64 whose bit i is set if `comparison`, such as ">", holds in lane i."""
        builder = self.builder
        mask = INT64(0)
        operands = zip(self.parts, self.broadcast_value(other).parts, strict=True)
        for index, (left, right) in enumerate(operands):
            results = builder.fcmp_ordered(comparison, left, right)
            bits = builder.zext(builder.bitcast(results, ir.IntType(VECTOR_WIDTH)), INT64)
            mask = builder.or_(mask, builder.shl(bits, INT64(index * VECTOR_WIDTH)))
        return mask

    def rescale_toward(self, reference: Vector) -> tuple[Vector, Vector]:
        """Write each lane as x · 2^k, where x is within a factor of 1.5 of `reference`'s lane.

        Both vectors must be positive float32. The result is x and k, as float32.
        """
        builder = self.builder
        exponent_unit = 1 << _FLOAT32_MANTISSA_BITS
        scaled_parts = []
        exponent_parts = []
        for part, reference_part in zip(self.parts, reference.parts, strict=True):
            # The bits of a positive float are a piecewise linear approximation of its logarithm.
            bits = builder.bitcast(part, INT32_VECTOR)
            difference = builder.sub(bits, builder.bitcast(reference_part, INT32_VECTOR))
            rounded = builder.add(difference, _create_constant(exponent_unit // 2))
            exponent_bits = builder.and_(rounded, _create_constant(-exponent_unit))
            scaled_parts.append(builder.bitcast(builder.sub(bits, exponent_bits), FLOAT32_VECTOR))
            exponent = builder.ashr(rounded, _create_constant(_FLOAT32_MANTISSA_BITS))
            exponent_parts.append(builder.sitofp(exponent, FLOAT32_VECTOR))
        return Vector(builder, scaled_parts), Vector(builder, exponent_parts)

    def extract_exponent(self) -> Vector:
        """Return floor(log2 x) for each float64 lane x, which must be positive, as float32."""
        builder = self.builder
        shift = _create_constant(_FLOAT64_MANTISSA_BITS, INT64_VECTOR)

        def emit_exponent(part: Any) -> Any:
            biased = builder.lshr(builder.bitcast(part, INT64_VECTOR), shift)
            return builder.sitofp(builder.trunc(biased, INT32_VECTOR), FLOAT32_VECTOR)

        return self._map_parts(emit_exponent) - _FLOAT64_EXPONENT_BIAS

    def extract_mantissa(self) -> Vector:
        """Return the exact mantissa of each float64 lane, in [1, 2)."""
        builder = self.builder
        mask = _create_constant((1 << _FLOAT64_MANTISSA_BITS) - 1, INT64_VECTOR)
        exponent = _create_constant(_FLOAT64_EXPONENT_BIAS << _FLOAT64_MANTISSA_BITS, INT64_VECTOR)
        bits = self._map_parts(lambda part: builder.and_(builder.bitcast(part, INT64_VECTOR), mask))
        return bits._map_parts(
            lambda part: builder.bitcast(builder.or_(part, exponent), FLOAT64_VECTOR)
        )

    def sample_uniform(self, seed: Any) -> Vector:
        """Return uniform float32 values in [1, 2), in this vector's shape.

        Each is a multiply-xorshift hash of the lane's index and the 64-bit `seed`.
        """
        builder = self.builder
        shifted_seed = builder.lshr(seed, INT64(32))
        low_seed = _broadcast_scalar(builder, builder.trunc(seed, INT32))
        high_seed = _broadcast_scalar(builder, builder.trunc(shifted_seed, INT32))
        parts = []
        for first_lane in range(0, len(self.parts) * VECTOR_WIDTH, VECTOR_WIDTH):
            lanes = range(first_lane, first_lane + VECTOR_WIDTH)
            counters = [lane * _GOLDEN_RATIO_32 % 2**32 for lane in lanes]
            bits = builder.add(low_seed, ir.Constant(INT32_VECTOR, counters))
            for shift, multiplier in _HASH_ROUNDS:
                seeded_bits = builder.xor(bits, high_seed)
                bits = builder.xor(seeded_bits, builder.lshr(bits, _create_constant(shift)))
                bits = builder.mul(bits, _create_constant(multiplier))
            high_bits = builder.lshr(bits, _create_constant(32 - _FLOAT32_MANTISSA_BITS))
            parts.append(_convert_mantissa_bits(builder, high_bits))
        return Vector(builder, parts)
