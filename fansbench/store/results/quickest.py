"""Keeps a few records that stand for all, when a study is compared with its folder."""

import math
from collections.abc import Hashable, Iterable, Iterator

from ...labels import FOLD
from ..record import Record

_OF_SPLIT = ("repetition", FOLD)


class QuickestRecords:
    """The quickest of each kind of successful record.

    They show which settings and metrics have results, and hold the cells that a recheck picks.
    """

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._by_kind: dict[Hashable, Record] = {}
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if record.error is not None:
            return
        kind = _kind_of(record)
        quickest = self._by_kind.setdefault(kind, record)
        if record.values.get("seconds", 0) < quickest.values.get("seconds", 0):
            self._by_kind[kind] = record

    def __iter__(self) -> Iterator[Record]:
        return iter(self._by_kind.values())


def _kind_of(record: Record) -> Hashable:
    """Give all that a recheck tells records apart by, but for their split and their time."""
    values = record.values
    setting = tuple([item for item in record.at.items() if item[0] not in _OF_SPLIT])
    are_finite = tuple(map(math.isfinite, values.values()))
    has_no_terms = values.get("n_selected") == 0
    return setting, record.added, tuple(values), are_finite, has_no_terms
