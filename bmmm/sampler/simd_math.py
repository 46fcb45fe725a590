"""Vectorized logarithms, Gumbel noise and rising factorials. A call to libm would be scalar.

Both logarithms use log(a / b) = 2 atanh(s) = 2 (s + s³/3 + s⁵/5 + ...) with s = (a - b) / (a + b).
`simd_types.py` makes these functions callable in a kernel.
"""

import math
from typing import Any

from bmmm.sampler.simd_ir import Vector

LOG_2 = math.log(2)
SQRT_2 = math.sqrt(2)


def _compute_log64(x: Vector) -> Vector:
    """Return the logarithm of the positive float64 vector `x`, to within 2e-14."""
    mantissa = x.extract_mantissa()
    s = (mantissa - SQRT_2) / (mantissa + SQRT_2)  # |s| < 0.172
    s2 = s * s
    s4 = s2 * s2
    odd_terms = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15)))
    even_terms = 2 + s4 * (2 / 5 + s4 * (2 / 9 + s4 * (2 / 13)))
    return s * (even_terms + s2 * odd_terms) + (x.extract_exponent() + 0.5).to_float64() * LOG_2


def compute_log_ratio(numerator: Vector, denominator: Vector) -> Vector:
    """Return log(`numerator` / `denominator`) in float32, for positive vectors.

    The ratio itself is never computed, so it may be outside the range of their type.
    """
    if not numerator.is_float32:
        exponent = numerator.extract_exponent() - denominator.extract_exponent()
        mantissas = (vector.extract_mantissa().to_float32() for vector in (numerator, denominator))
        return compute_log_ratio(*mantissas) + exponent * LOG_2
    scaled, exponent = numerator.rescale_toward(denominator)
    s = (scaled - denominator) / (scaled + denominator)  # |s| <= 1/5
    s2 = s * s
    return s * (2 + s2 * (2 / 3 + s2 * (2 / 5 + s2 * (2 / 7)))) + exponent * LOG_2


def compute_log(x: Vector) -> Vector:
    """Return the logarithm of the positive vector `x`, which is rounded to float32."""
    x = x.to_float32()
    return compute_log_ratio(x, x.broadcast_value(1.0))


def sample_negative_gumbel(template: Vector, seed: Any) -> Vector:
    """Return log(-log u) in float32 for each lane of `template`, with a uniform u from `seed`."""
    uniform = template.sample_uniform(seed) - (1 - 2.0**-24)  # In the open interval (0, 1).
    return compute_log(compute_log_ratio(uniform.broadcast_value(1.0), uniform))


def compute_log_rising_factorial(x: Vector, count: Any) -> Vector:
    """Return lgamma(`x` + `count`) - lgamma(`x`) in constant time, for `count` >= 4.

    The first four factors are multiplied directly, which leaves arguments that are large enough
    for Stirling's series. No terms of the order of `x` cancel, so the rounding error in the type of
    `x` is proportional to `count`.
    """
    log = compute_log if x.is_float32 else _compute_log64
    low = x + 4
    high = x + count
    n_stirling_factors = x.broadcast_value(count) - 4
    inverse_product = 1 / (low * high)
    inverse_high = inverse_product * low
    inverse_low = inverse_product * high
    inverse_high2 = inverse_high * inverse_high
    high_correction = inverse_high * (1 / 12 - inverse_high2 * (1 / 360))
    low_correction = inverse_low * (1 / 12 - inverse_low * inverse_low * (1 / 360))
    excess = n_stirling_factors * inverse_low
    ratio = 1 + excess
    rounding_error = excess - (ratio - 1)
    log_ratio = log(ratio) + rounding_error * (low * inverse_high)
    stirling = (low - 0.5) * log_ratio - n_stirling_factors + (high_correction - low_correction)
    first_factors = (x * (x + 1) * inverse_high2) * ((x + 2) * (x + 3) * inverse_high2)
    return stirling + log(first_factors) + log(high) * count
