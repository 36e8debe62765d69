"""The widest vectors that this CPU has, for loops whose meaning does not depend on the width."""

import numpy as np
from numba.extending import register_jitable

from .arrays import Floats
from .jit import CPU_FEATURES
from .simd import loader, splatter

LANES = 16 if "+avx512f" in CPU_FEATURES else 8

load = loader(list(range(LANES)))
splat = splatter(LANES)


@register_jitable
def aligned_zeros(rows: int, columns: int) -> Floats:
    """Allocate zeros that start at a multiple of a vector's size in memory."""
    # A vector that straddles two cache lines is slow to load and to store.
    zeros = np.zeros(rows * columns + LANES, np.float32)
    start = LANES - np.int64(zeros.ctypes.data) // 4 % LANES
    return zeros[start : start + rows * columns].reshape(rows, columns)
