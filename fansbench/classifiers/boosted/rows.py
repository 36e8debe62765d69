"""The training rows of one class pair, with the members' margins on them.

There are LANES members, one in each lane of the kernels' vectors.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..common.splitting import Groups, assign_groups
from ..kernels.arrays import Doubles, Floats
from ..kernels.rounds import Axes, TermTables, TrainingRows, add_tables
from ..kernels.simd import LANES
from ..kernels.wide import aligned_zeros
from .threads import Map

# A round reads one window of the rows. More would tell it little.
WINDOW_ROWS = 50_000
_MAX_WINDOWS = 8
# So many rows of each class are taken to be mislabelled. Otherwise two rows that differ by chance
# would give certainty.
_MISLABELLED_ROWS = 0.25


class Rows:
    """Rows in random order. Sorted by class, their float32 sums would drift."""

    def __init__(
        self,
        y: NDArray[np.bool_],
        weights: Doubles,
        groups: Groups,
        rng: np.random.Generator,
        in_threads: Map,
    ) -> None:
        class_sizes = np.bincount(y)[y.view(np.uint8)]  # of each row's class
        held_by = assign_groups(y, groups, LANES, rng)
        held_by[class_sizes == 1] = LANES  # every member trains on a class's only row
        signs = np.where(y, 1, -1).astype(np.float32)
        margins = aligned_zeros(len(y), LANES).ravel()
        self.arrays = TrainingRows(signs, weights.astype(np.float32), held_by, margins)
        self.shares = weights / weights.sum()
        # A class's only row counts in the loss too, or nothing would speak for that class.
        self.judges = held_by % LANES
        label_noise = _MISLABELLED_ROWS / (class_sizes + 2 * _MISLABELLED_ROWS)
        self.label_noise = label_noise.astype(np.float32)

        n_windows = int(np.clip(len(y) // WINDOW_ROWS, 1, _MAX_WINDOWS))
        bounds = np.linspace(0, len(y), n_windows + 1).astype(int).tolist()
        self.windows = [slice(*ends) for ends in pairwise(bounds)]
        self._held_out_indices = np.arange(len(y)) * LANES + self.judges
        self._in_threads = in_threads

    def __len__(self) -> int:
        return len(self.shares)

    def add(self, axes: Axes, tables: TermTables, but: slice | None = None) -> None:
        """Add tables to the margins in all windows but one."""

        def add_in(window: slice) -> None:
            add_tables(axes, tables, self.arrays.margins, window.start, window.stop)

        list(self._in_threads(add_in, [window for window in self.windows if window != but]))

    def held_out_margins(self, window: slice) -> Floats:
        return self.arrays.margins.take(self._held_out_indices[window])

    def held_out_losses(self) -> Floats:
        """Compute each row's loss by the member that holds it out."""

        def losses_in(window: slice) -> Floats:
            return self.losses(self.held_out_margins(window), window)

        return np.concatenate(list(self._in_threads(losses_in, self.windows)))

    def losses(self, margins: Floats, window: slice) -> Floats:
        """Compute the log loss of softened labels. The last axis of `margins` is the rows'."""
        own = self.arrays.signs[window] * margins
        plain = np.log1p(np.exp(-np.abs(own))) - np.minimum(own, 0)
        return np.asarray(plain + self.label_noise[window] * own)

    def residuals(self, margins: Floats) -> Doubles:
        """Give the weighted errors in the probabilities of the first rows."""
        signs = self.arrays.signs[: len(margins)]
        return np.asarray(
            self.arrays.weights[: len(margins)] * signs * expit(-signs * margins), float
        )


def mean_and_error(values: Floats, shares: Doubles) -> tuple[Doubles, Doubles]:
    """Give a weighted mean over the rows, which are the last axis, and its standard error."""
    mean = (values * shares).sum(axis=-1)
    deviations = (values - mean[..., None]) * shares
    return mean, np.sqrt((deviations**2).sum(axis=-1))
