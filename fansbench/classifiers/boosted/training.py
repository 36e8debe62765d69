"""Boosts the members of one class pair, until their held-out rows gain no more.

There are LANES members, one in each lane of the kernels' vectors.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..common.splitting import Groups, assign_groups
from ..kernels.arrays import Bins, Doubles, Floats, Indices
from ..kernels.rounds import TermTables, TrainingRows, boost, workspace
from ..kernels.simd import LANES
from ..kernels.wide import aligned_zeros
from .bins import BinLayout, make_axes
from .candidates import Candidates, curve_terms, pairs_to_try, survey

MAX_ROUNDS = 3000
# A fit that is still gaining after many rounds has little noise to fear, so its steps grow.
_FIRST_RATE = 0.15
_RATE_GROWTH = 0.001
_LAST_RATE = 0.8
_PATIENCE = 100  # rounds
_MIN_GAIN = 1e-3  # as a share of the first log loss
_SURVEYED_ROWS = 20_000
# So many rows of each class are taken to be mislabelled. Otherwise two rows that differ by chance
# would give certainty.
_MISLABELLED_ROWS = 0.25
# A row's `held_by` is the member that holds it out, or LANES if none does. For each such value,
# this has a mask of the members that train on the row.
TRAINING_MASKS = (1 - np.eye(LANES + 1, LANES, dtype=np.float32)).ravel()


class Booster:
    """The training rows of one class pair, binned and shared out among the members.

    The rows must be in random order. Sorted by class, their float32 sums would drift.
    """

    def __init__(
        self,
        layout: BinLayout,
        codes: Bins,
        y: NDArray[np.bool_],
        weights: Floats,
        groups: Groups,
        intercept: float,
        rng: np.random.Generator,
    ) -> None:
        self.layout = layout
        self.weights = weights
        self.intercept = intercept
        self.axes = make_axes([layout.curves, layout.surfaces], codes)
        self._survey_axes = make_axes([layout.surveys], codes[:, :_SURVEYED_ROWS].copy())
        self._n_features = len(codes)
        self._rng = rng

        class_sizes = np.bincount(y)[y.view(np.uint8)]  # of each row's class
        held_by = assign_groups(y, groups, LANES, rng)
        held_by[class_sizes == 1] = LANES  # every member trains on a class's only row
        signs = np.where(y, 1, -1).astype(np.float32)
        self._rows = TrainingRows(signs, weights, held_by, aligned_zeros(len(y), LANES).ravel())

        # A class's only row counts in the loss too, or nothing would speak for that class.
        self._held_out_indices = np.arange(len(y)) * LANES + held_by % LANES
        self._loss_shares = weights / weights.sum()
        label_noise = _MISLABELLED_ROWS / (class_sizes + 2 * _MISLABELLED_ROWS)
        self._label_noise = label_noise.astype(np.float32)

    def choose_pairs(self) -> Indices:
        """Choose the pairs of features that may get a surface."""
        self._rows.margins[:] = self.intercept
        return pairs_to_try(self._survey(curve_terms(self._n_features)), self._rng)

    def run(self, pairs: Indices) -> TermTables:
        """Boost a curve for each feature and surfaces for `pairs`. Return the best tables."""
        self._rows.margins[:] = self.intercept
        candidates = Candidates(self._n_features, pairs, self._rng)
        # The axes of surfaces follow those of curves.
        term_axes = np.concatenate([curve_terms(self._n_features), pairs + self._n_features])
        n_cells = self.axes.sizes[term_axes].prod(axis=1)
        tables = self._empty_tables(term_axes, n_cells)
        work = workspace(candidates.per_round, n_cells.max())

        best_tables = _snapshot(tables)
        best_loss = self._held_out_loss()
        min_gain = _MIN_GAIN * best_loss
        loss_at_last_gain = best_loss
        last_gain = 0
        next_survey = 0
        done = 0
        while done < min(MAX_ROUNDS, _PATIENCE + 1.25 * last_gain):
            if done >= next_survey:
                candidates.favour(self._survey(candidates.terms))
                next_survey = max(24, 3 * done)
            n_rounds = min(max(8, done // 7), MAX_ROUNDS - done)
            drawn, widths = candidates.draw(n_rounds)
            axes = term_axes[drawn]
            rate = min(_FIRST_RATE + _RATE_GROWTH * done, _LAST_RATE)
            boost(self.axes, self._rows, tables, drawn, axes, widths, rate, TRAINING_MASKS, work)
            done += n_rounds

            loss = self._held_out_loss()
            if loss < best_loss:
                best_tables = _snapshot(tables)
                best_loss = loss
            if loss < loss_at_last_gain - min_gain:
                last_gain = done
                loss_at_last_gain = loss
        return best_tables

    def _empty_tables(self, term_axes: Indices, n_cells: Indices) -> TermTables:
        """Make room for all terms. A curve gets its place now, a surface at its first step."""
        curve_ends = np.cumsum(n_cells[: self._n_features]) * LANES
        starts = np.full(len(term_axes) + 1, -1)
        starts[: self._n_features] = np.append(0, curve_ends[:-1])
        starts[-1] = curve_ends[-1]
        return TermTables(term_axes, starts, aligned_zeros(n_cells.sum(), LANES).ravel())

    def _held_out_loss(self) -> float:
        """Compute the log loss of softened labels, each by the member that holds its row out."""
        margins = self._rows.signs * self._rows.margins[self._held_out_indices]
        losses = np.logaddexp(0, -margins) + self._label_noise * margins
        return float((losses * self._loss_shares).sum(dtype=float))

    def _survey(self, terms: Indices) -> Doubles:
        """Survey the terms on the residuals of the members' mean."""
        signs = self._rows.signs[:_SURVEYED_ROWS]
        weights = self.weights[:_SURVEYED_ROWS]
        margins = self._rows.margins.reshape(-1, LANES)[:_SURVEYED_ROWS].mean(axis=1, dtype=float)
        residuals = weights * signs * expit(-signs * margins)
        return survey(self._survey_axes, terms, residuals)


def _snapshot(tables: TermTables) -> TermTables:
    used_sums = tables.sums[: tables.starts[-1]]
    return TermTables(tables.axes, tables.starts.copy(), used_sums.copy())
