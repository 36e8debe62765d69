"""The types of the arrays that kernels take."""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Bins = NDArray[np.uint16]  # BoostedFANS's codes and bins
