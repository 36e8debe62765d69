"""Finds from the records how each data point was sampled and split, which decides its test."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...data.recurring_rows import RowTally, are_from_one_table
from ...labels import COPIED, FOLD, RESAMPLED, SCHEME, describe_point, list_some
from ...resampling.schemes import scheme_named
from ...resampling.schemes.base import Scheme
from ...resampling.schemes.hold_out import HoldOut
from ..definition import Definition
from ..record import Record
from ..sketches import Sketch


def data_dimensions(definition: Definition) -> dict[str, list[Any]]:
    """Give the labels along the dimensions that decide the data."""
    of_data = {name for name, dimension in definition.grid.items() if dimension.datasets}
    return {
        name: labels
        for name, labels in definition.dimensions.items()
        if name == "dataset" or name in of_data
    }


class Sampling:
    """What the statistics must know of each data point, as its records show it."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._dimensions = data_dimensions(definition)
        self._points: dict[tuple[Any, ...], Draws] = defaultdict(Draws)

    def add(self, record: Record) -> None:
        fold = record.at.get(FOLD, 0)
        for at in self._definition.places_of(record.at):
            point = tuple(map(at.get, self._dimensions))
            self._points[point].add(record, fold)

    def coordinates(self, sketches: list[Sketch]) -> dict[str, Any]:
        """Give `fixed_data`, `test_share` and the like, as coordinates that survive `.sel`."""
        names = list(self._dimensions)
        shape = [len(labels) for labels in self._dimensions.values()]
        is_fixed = np.zeros(shape, bool)
        is_resampled = np.zeros(shape, bool)
        is_copied = np.zeros(shape, bool)
        test_share = np.full(shape, np.nan)
        scheme = np.full(shape, HoldOut.name, object)
        copied_tables = {sketch.dataset for sketch in sketches if sketch.is_copied}
        for point, draws in self._points.items():
            index = tuple(
                slice(None) if label is None else labels.index(label)
                for label, labels in zip(point, self._dimensions.values(), strict=True)
            )
            label = point[0] if "dataset" in names else ""
            resamples = draws.is_resampled
            has_fixed_rows = self._definition.data[label].fixed or draws.repeats_itself or resamples
            is_resampled[index] = resamples
            is_copied[index] = label in copied_tables or draws.is_copied
            is_fixed[index] = has_fixed_rows
            test_share[index] = draws.test_share
            scheme[index] = draws.scheme_name(has_fixed_rows)
        coordinates = {"fixed_data": (names, is_fixed), "test_share": (names, test_share)}
        if (scheme != HoldOut.name).any():
            coordinates[SCHEME] = (names, scheme)
        if is_resampled.any():
            coordinates[RESAMPLED] = (names, is_resampled)
        if is_copied.any():
            coordinates[COPIED] = (names, is_copied)
        return coordinates

    def notices(self) -> Iterator[str]:
        """Say where a data function proved to resample a table or to copy rows, if it did."""
        resampled = []
        copied = []
        for point, draws in self._points.items():
            if draws.is_copied:
                copied.append(point)
            elif draws.is_resampled and not draws.repeats_itself:
                resampled.append(point)
        if resampled:
            yield (
                f"The data function's rows recur between repetitions{self._where(resampled)}, as "
                "if it resampled one table. So it gets the tests of a fixed table, not those of "
                "fresh data. If it is a simulation, select its results alone, and then use "
                ".assign_coords(fixed_data=False)."
            )
        if copied:
            yield (
                f"The data function returns many copies of rows{self._where(copied)}. They add no "
                "evidence and can leak, so there is no test, interval or rank. If its table has "
                "duplicates, drop them first. Return a bootstrap as Data(X[rows], y[rows], "
                "groups=rows), and do any oversampling inside the method. If equal rows are "
                "separate cases, select its results alone, and use "
                f".assign_coords({COPIED}=False), with fixed_data=False if it is a simulation."
            )

    def _where(self, points: list[tuple[Any, ...]]) -> str:
        places = []
        for point in points:
            labels = zip(self._dimensions, point, strict=True)
            if at := {name: label for name, label in labels if label is not None}:
                places.append(f"({describe_point(at)})")
        return f" at {list_some(sorted(places))}" if places else ""


class Draws:
    """Whether the repetitions at one data point all drew the same rows, and how they were split."""

    def __init__(self) -> None:
        self._repetitions: set[int] = set()  # two of these suffice, and two checksums
        self._checksums: set[int] = set()
        self._tallies: dict[int, RowTally] = {}  # by repetition
        self._scheme_name = HoldOut.name
        # By fold. A share is that of the lowest repetition, whichever finished first.
        self._lowest_repetitions: dict[int, int] = {}
        self._test_shares: dict[int, float] = {}
        self._test_rows: dict[int, tuple[int, ...]] = {}
        self._test_rows_differ = False
        self._test_order_differs = False

    def add(self, record: Record, fold: int) -> None:
        repetition = record.at["repetition"]
        self._scheme_name = record.scheme
        if len(self._repetitions) < 2:
            self._repetitions.add(repetition)
        if len(self._checksums) < 2:
            self._checksums.add(record.checksum)
        if repetition <= self._lowest_repetitions.get(fold, repetition):
            self._lowest_repetitions[fold] = repetition
            self._test_shares[fold] = record.test_share
        if record.tally:
            self._tallies[repetition] = record.tally
        if record.test_rows:
            as_set, in_order = self._test_rows.setdefault(fold, record.test_rows)
            self._test_rows_differ |= as_set != record.test_rows[0]
            self._test_order_differs |= in_order != record.test_rows[1]

    def scheme_name(self, has_fixed_rows: bool) -> str:
        """Name the scheme as it proved to be. A splitter or a data function may shuffle unseen."""
        scheme = scheme_named(self._scheme_name)
        if has_fixed_rows and self._test_rows_differ:
            return scheme.if_reshuffled or scheme.name
        if has_fixed_rows and self._test_order_differs and scheme.has_one_test_set:
            return Scheme.name  # its rows cannot be paired across repetitions
        return scheme.name

    @property
    def test_share(self) -> float:
        return math.fsum(self._test_shares.values()) / len(self._test_shares)

    @property
    def _has_same_test_set(self) -> bool:
        return scheme_named(self._scheme_name).has_one_test_set and not self._test_rows_differ

    @property
    def repeats_itself(self) -> bool:
        """Whether all repetitions drew the same rows, or at least the same test set."""
        # New training rows do not average out the chance in a test set that recurs.
        has_same_rows = len(self._checksums) == 1 or self._has_same_test_set
        return len(self._repetitions) > 1 and has_same_rows

    @property
    def is_resampled(self) -> bool:
        """Whether the repetitions drew their rows from one table, each in its own way."""
        has_fixed_features = len({tally.checksum for tally in self._tallies.values()}) < 2
        if has_fixed_features or self._has_same_test_set:
            return False
        return self.repeats_itself or are_from_one_table(self._tallies.values())

    @property
    def is_copied(self) -> bool:
        """Whether most draws hold so many copies of rows that no test or interval is valid."""
        tallies = self._tallies.values()
        if sum(tally.leaks for tally in tallies) > len(tallies) / 2:
            return True
        # Copies among training rows alone do not leak, but a test over splits would count them.
        n_inflated = sum(tally.is_inflated for tally in tallies)
        return n_inflated > len(tallies) / 2 and self.is_resampled
