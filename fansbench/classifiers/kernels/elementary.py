"""exp and log on vectors, to about 2e-7. numba's own take one number at a time."""

import math

from .jit import inline
from .simd import Vector, exponent, mantissa, maximum, scale_by_last_bits

# The product of two results stays a normal number; denormals are a hundred times slower.
_MIN_EXPONENT = -62.0
_ROUNDER = 1.5 * 2.0**23  # adding it leaves the nearest integer in the last bits


@inline
def exp2(x: Vector) -> Vector:
    """Compute 2**x, from the nearest integer and the rest t."""
    x = maximum(x, _MIN_EXPONENT)
    rounded = x + _ROUNDER
    t = x - (rounded - _ROUNDER)
    # The minimax polynomial for 2**t on [-1/2, 1/2].
    series = 0.0555073374 + t * (0.00967151266 + t * 0.00132647269)
    return scale_by_last_bits(1.0 + t * (0.693146978 + t * (0.240222421 + t * series)), rounded)


@inline
def log1p(x: Vector) -> Vector:
    """Compute log(1 + x) for x between -1/2 and 1, as the series of 2 artanh(z)."""
    z = x / (x + 2.0)
    s = z * z
    return z * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * (2 / 11))))))


@inline
def log(x: Vector) -> Vector:
    """Compute the natural log of a positive x, from its exponent and its mantissa 1 + t."""
    t = mantissa(x) - 1.0
    # The minimax polynomial for log(1 + t) between √½ and √2.
    series = 0.19888276 + t * (-0.173259991 + t * (0.163356552 + t * -0.100346176))
    series = -0.500005844 + t * (0.333352614 + t * (-0.249614647 + t * series))
    return exponent(x) * math.log(2) + t * (1.0 + t * series)
