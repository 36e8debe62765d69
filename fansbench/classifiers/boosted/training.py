"""Boosts the members of one class pair, until their held-out rows gain no more."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..dealing import Groups, deal_groups
from ..kernels.exact import Doubles, Floats
from ..kernels.rounds import Bins, Indices, Rows, Tables, boost, workspace
from ..kernels.simd import LANES
from ..kernels.wide import aligned_zeros
from .bins import Layout, axes_of
from .candidates import Candidates, Survey, curves_of, pairs_to_try

MOST_ROUNDS = 3000
# A fit that is still gaining after many rounds has little noise to fear, so its steps grow.
_FIRST_RATE, _RATE_GROWTH, _LAST_RATE = 0.15, 0.001, 0.8
_PATIENCE, _LEAST_GAIN = 100, 1e-3  # rounds, and a share of the first log loss
_SURVEYED_ROWS = 20_000
_DOUBT = 0.25  # rows of the other class, or two rows that differ by chance would give certainty
# For each value of `held_by`, the members that train on the row.
TRAINS = (1 - np.eye(LANES + 1, LANES, dtype=np.float32)).ravel()


class Booster:
    """The rows must be in random order. Sorted by class, their float32 sums would drift."""

    def __init__(
        self,
        layout: Layout,
        codes: Bins,
        y: NDArray[np.bool_],
        weights: Floats,
        groups: Groups,
        intercept: float,
        rng: np.random.Generator,
    ) -> None:
        self.axes, self._features = axes_of([layout.curves, layout.surfaces], codes), len(codes)
        self._survey = Survey(axes_of([layout.surveys], codes[:, :_SURVEYED_ROWS].copy()))
        self._intercept, self._rng = intercept, rng
        class_rows = np.bincount(y)[y.view(np.uint8)]
        self._doubts = (_DOUBT / (class_rows + 2 * _DOUBT)).astype(np.float32)
        held_by = np.where(class_rows > 1, deal_groups(y, groups, LANES, rng), LANES)
        signs = np.where(y, 1, -1).astype(np.float32)
        self._rows = Rows(signs, weights, held_by, aligned_zeros(len(y), LANES).ravel())
        # A class's only row counts too, though it is trained on, or nothing would speak for it.
        self._held = np.arange(len(y)) * LANES + held_by % LANES, weights / weights.sum()

    def all_pairs(self) -> Indices:
        self._rows.margins[:] = self._intercept
        return pairs_to_try(self._survey(curves_of(self._features), self._residuals()), self._rng)

    def run(self, pairs: Indices) -> Tables:
        """The tables at the best round: a curve for each feature, and then these pairs."""
        self._rows.margins[:] = self._intercept
        candidates = Candidates(self._features, pairs, self._rng)
        term_axes = np.concatenate([curves_of(self._features), pairs + self._features])
        cells = self.axes.sizes[term_axes].prod(axis=1)
        curve_starts = np.append(0, np.cumsum(cells[: self._features])) * LANES
        starts = np.concatenate([curve_starts[:-1], np.full(len(pairs), -1), curve_starts[-1:]])
        tables = Tables(term_axes, starts, aligned_zeros(cells.sum(), LANES).ravel())
        work = workspace(candidates.in_round, cells.max())

        best, least = _copy(tables), self._loss()
        done, gained_at, survey_at, mark, gain = 0, 0, 0, least, _LEAST_GAIN * least
        while done < min(MOST_ROUNDS, _PATIENCE + 1.25 * gained_at):
            if done >= survey_at:
                candidates.favour(self._survey(candidates.terms, self._residuals()))
                survey_at = max(24, 3 * done)
            rounds = min(max(8, done // 7), MOST_ROUNDS - done)
            drawn, widths = candidates.draw(rounds)
            rate = min(_FIRST_RATE + _RATE_GROWTH * done, _LAST_RATE)
            boost(
                self.axes, self._rows, tables, drawn, term_axes[drawn], widths, rate, TRAINS, work
            )
            done, loss = done + rounds, self._loss()
            if loss < least:
                best, least = _copy(tables), loss
            if loss < mark - gain:
                gained_at, mark = done, loss
        return best

    def _loss(self) -> float:
        """Of each row, by the member that does not train on it, with its label softened."""
        places, shares = self._held
        margins = self._rows.signs * self._rows.margins[places]
        losses = np.logaddexp(0, -margins) + self._doubts * margins
        return float((losses * shares).sum(dtype=float))

    def _residuals(self) -> Doubles:
        signs, weights = (each[: self._survey.rows] for each in self._rows[:2])
        margins = self._rows.margins.reshape(-1, LANES)[: len(signs)].mean(axis=1, dtype=float)
        return np.asarray(weights * signs * expit(-signs * margins))


def _copy(tables: Tables) -> Tables:
    return tables._replace(
        starts=tables.starts.copy(), sums=tables.sums[: tables.starts[-1]].copy()
    )
