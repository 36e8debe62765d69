"""Boosts the members of one class pair, until their held-out rows gain no more."""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bins, Doubles, Indices
from ..kernels.rounds import TermTables, boost, workspace
from ..kernels.simd import LANES
from ..kernels.wide import aligned_zeros
from .bins import BinLayout, make_axes, set_joint_axis
from .candidates import Candidates, curve_terms, pairs_to_try, survey
from .rows import Rows, mean_and_error
from .triples import MAX_TRIPLES, NO_TRIPLES, choose_triples

# The most rounds of a stage. With many rows, a narrow table gets fewer.
MAX_ROUNDS = 1500
_MANY_ROWS = 4000
_ROUNDS_PER_FEATURE = 40
_LEAST_LIMIT = 300
# A fit that is still gaining after many rounds has little noise to fear, so its steps grow.
_FIRST_RATE = 0.15
_RATE_GROWTH = 0.001
_LAST_RATE = 0.8
# In rounds.
_PATIENCE = 60
_PATIENCE_WITH_TRIPLES = 24
_ROUNDS_IN_A_WINDOW = 8
_LEAST_BETWEEN_CHECKS = 8
_SECOND_SURVEY = 24
_FIRST_SURVEY_WITH_TRIPLES = 100
# The members' mean is at its best a little later than they are, so a loss may be this much higher.
_SLACK = 0.005  # as a share
_MAX_SLACK = 5.0  # likewise, times the rows
_MIN_GAIN = 1e-3  # as a share of the first log loss
_MIN_GAIN_OF_TRIPLES = 2.0  # in standard errors, as the held-out rows helped to choose them
_SURVEYED_ROWS = 20_000
# A row's `held_by` is the member that holds it out, or LANES if none does. For each such value,
# this has a mask of the members that train on the row.
TRAINING_MASKS = (1 - np.eye(LANES + 1, LANES, dtype=np.float32)).ravel()


class Boosted(NamedTuple):
    """The members' tables: of a curve for each feature, of the `pairs`, and of the `triples`."""

    tables: TermTables
    pairs: Indices
    triples: Indices = NO_TRIPLES


class Booster:
    """The binned rows of one class pair. `directions` has each feature's monotonic constraint."""

    def __init__(
        self,
        layout: BinLayout,
        codes: Bins,
        rows: Rows,
        directions: Indices,
        intercept: float,
        rng: np.random.Generator,
    ) -> None:
        self.layout = layout
        self.rows = rows
        self.intercept = intercept
        # The axes of surfaces follow those of curves, and then come those of triples.
        self.axes = make_axes([layout.curves, layout.surfaces], codes, MAX_TRIPLES)
        self.axes.directions[: 2 * len(codes)] = np.tile(directions, 2)
        self._survey_axes = make_axes([layout.surveys], codes[:, :_SURVEYED_ROWS].copy())
        self._codes = codes
        self._n_features = len(codes)
        self._rng = rng
        rows.arrays.margins[:] = intercept
        self._min_gain = _MIN_GAIN * self._held_out_loss()

    def choose_pairs(self, n_columns: Indices) -> Indices:
        """Choose the pairs of features that may get a surface."""
        return pairs_to_try(self._survey(curve_terms(self._n_features)), n_columns, self._rng)

    def run(self, pairs: Indices, for_triples: Indices) -> Boosted:
        """Boost curves and surfaces. Then go on with triples of these features, if that gains.

        The rows are left with the margins of the result.
        """
        n_features = self._n_features
        candidates = Candidates(n_features, pairs, len(self.rows), self._rng)
        term_axes = np.concatenate([curve_terms(n_features), pairs + n_features])
        self.rows.arrays.margins[:] = self.intercept
        tables = self._boost(self._with_curves(term_axes), candidates, _PATIENCE, first_survey=0)

        self._set_margins(tables)
        strength = candidates.feature_strength()
        triples = choose_triples(self.layout, self._codes, self.rows, strength, for_triples)
        if not len(triples):
            return Boosted(tables, pairs)
        losses_without = self.rows.held_out_losses()
        candidates.add_triples(len(triples))
        extended = self._with_triples(tables, triples)
        extended = self._boost(
            extended, candidates, _PATIENCE_WITH_TRIPLES, _FIRST_SURVEY_WITH_TRIPLES
        )
        self._set_margins(extended)
        gain, error = mean_and_error(losses_without - self.rows.held_out_losses(), self.rows.shares)
        if gain <= max(self._min_gain, _MIN_GAIN_OF_TRIPLES * float(error)):
            self._set_margins(tables)
            return Boosted(tables, pairs)
        return Boosted(extended, pairs, triples)

    def _boost(
        self, tables: TermTables, candidates: Candidates, patience: int, first_survey: int
    ) -> TermTables:
        """Go on from these tables, until the held-out loss stops falling. Return the best ones."""
        rows = self.rows
        recent = self._empty_tables(tables.axes)
        work = workspace(candidates.per_round, self._n_cells(tables.axes).max())
        windows = cycle(rows.windows)
        slack = min(_SLACK, _MAX_SLACK / len(rows))
        limit = MAX_ROUNDS
        if len(rows) >= _MANY_ROWS:
            limit = min(limit, max(_LEAST_LIMIT, _ROUNDS_PER_FEATURE * self._n_features))

        best_tables = _snapshot(tables)
        best_loss = self._held_out_loss()
        loss_at_last_gain = best_loss
        last_gain = 0
        next_survey = first_survey
        done = 0
        while done < min(limit, patience + 1.25 * last_gain):
            if done >= next_survey:
                candidates.favour(self._survey(candidates.surveyed))
                next_survey = max(_SECOND_SURVEY, 3 * done)
            rate = float(min(_FIRST_RATE + _RATE_GROWTH * done, _LAST_RATE))
            until_check = min(max(_LEAST_BETWEEN_CHECKS, done // 7), limit - done)
            for n_rounds in self._stints(until_check):
                schedule = candidates.draw(n_rounds, rate)
                window = next(windows)
                ends = (window.start, window.stop)
                boost(self.axes, rows.arrays, *ends, tables, recent, schedule, TRAINING_MASKS, work)
                rows.add(self.axes, recent, but=window)
                _clear(recent)
                done += n_rounds

            loss = self._held_out_loss()
            if loss < best_loss * (1 + slack):
                best_tables = _snapshot(tables)
                best_loss = min(loss, best_loss)
            if loss < loss_at_last_gain - self._min_gain:
                last_gain = done
                loss_at_last_gain = loss
        return best_tables

    def _stints(self, n_rounds: int) -> list[int]:
        """Cut the rounds up to the next check into runs that each read one window."""
        if len(self.rows.windows) == 1:
            return [n_rounds]
        return [_ROUNDS_IN_A_WINDOW] * max(1, n_rounds // _ROUNDS_IN_A_WINDOW)

    def _n_cells(self, term_axes: Indices) -> Indices:
        return np.asarray(self.axes.sizes[term_axes].prod(axis=1))

    def _empty_tables(self, term_axes: Indices) -> TermTables:
        """Make room for all terms. Each gets its place at its first step."""
        starts = np.append(np.full(len(term_axes), -1), 0)
        sums = aligned_zeros(self._n_cells(term_axes).sum(), LANES).ravel()
        return TermTables(term_axes, starts, sums)

    def _with_curves(self, term_axes: Indices) -> TermTables:
        """Make empty tables in which the curves have their places already."""
        tables = self._empty_tables(term_axes)
        curve_ends = np.cumsum(self.axes.sizes[: self._n_features]) * LANES
        tables.starts[: self._n_features] = np.append(0, curve_ends[:-1])
        tables.starts[-1] = curve_ends[-1]
        return tables

    def _with_triples(self, tables: TermTables, triples: Indices) -> TermTables:
        """Copy some tables, and add empty ones for the triples."""
        n_features = self._n_features
        joint_axes = 2 * n_features + np.arange(len(triples))
        for axis, triple in zip(joint_axes.tolist(), triples, strict=True):
            set_joint_axis(self.axes, axis, self.layout.coarse, self._codes, triple[:2])
        triple_axes = np.column_stack([joint_axes, n_features + triples[:, 2]])
        extended = self._empty_tables(np.concatenate([tables.axes, triple_axes]))
        extended.starts[: len(tables.axes)] = tables.starts[:-1]
        extended.starts[-1] = tables.starts[-1]
        extended.sums[: len(tables.sums)] = tables.sums
        return extended

    def _set_margins(self, tables: TermTables) -> None:
        self.rows.arrays.margins[:] = self.intercept
        self.rows.add(self.axes, tables)

    def _held_out_loss(self) -> float:
        return float((self.rows.held_out_losses() * self.rows.shares).sum())

    def _survey(self, terms: Indices) -> Doubles:
        """Survey the terms on the residuals of the members' mean."""
        margins = self.rows.arrays.margins.reshape(-1, LANES)[:_SURVEYED_ROWS].mean(axis=1)
        return survey(self._survey_axes, terms, self.rows.residuals(margins))


def _snapshot(tables: TermTables) -> TermTables:
    used_sums = tables.sums[: tables.starts[-1]]
    return TermTables(tables.axes, tables.starts.copy(), used_sums.copy())


def _clear(tables: TermTables) -> None:
    tables.sums[: tables.starts[-1]] = 0
    tables.starts[:-1] = -1
    tables.starts[-1] = 0
