"""exp and log on vectors, to about 2e-7. numba's own take one number at a time."""

import math

from .jit import inline
from .simd import Vector, from_bits, maximum, rint, to_bits

# The product of two results stays a normal number; denormals are a hundred times slower.
_LEAST_EXPONENT = -62.0
_MANTISSA = 2.0**23
_BIAS = 127.0


@inline
def _power_of_two(whole: Vector) -> Vector:
    return from_bits(whole * _MANTISSA + _BIAS * _MANTISSA)


@inline
def exp2(x: Vector) -> Vector:
    x = maximum(x, _LEAST_EXPONENT)
    whole = rint(x)
    t = x - whole
    # The minimax polynomial for 2**t on [-1/2, 1/2].
    series = 0.0555073374 + t * (0.00967151266 + t * 0.00132647269)
    return (1.0 + t * (0.693146978 + t * (0.240222421 + t * series))) * _power_of_two(whole)


@inline
def log1p(x: Vector) -> Vector:
    """For x between -1/2 and 1, as the series of 2 artanh(z)."""
    z = x / (x + 2.0)
    s = z * z
    return z * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * (2 / 11))))))


@inline
def log(x: Vector) -> Vector:
    whole = rint(to_bits(x) * (1 / _MANTISSA) - _BIAS)
    return whole * math.log(2) + log1p(x * _power_of_two(0.0 - whole) - 1.0)
