"""Checks that the cells in several folders agree, and keeps each of them once."""

from collections import Counter
from typing import NamedTuple

from ...errors import InputError
from ...labels import counted, describe_point
from ...resume.compare import FinishedCells
from ...resume.recheck import record_differences
from ...store.record import Origin, Record
from .inputs import InputFolder, Place, place_of


class Overlap(NamedTuple):
    """What a folder has in common with those before it."""

    agreeing: FinishedCells  # the labels of the values that were compared
    known: dict[Place, frozenset[str]]  # the names of the values that are not needed again

    def without_known(self, record: Record) -> Record | None:
        """Reduce a record to the values that the earlier folders lack, if it has any."""
        known = self.known.get(place_of(record)) if self.known else None
        if known is None or record.error is not None:
            return record
        values = {name: value for name, value in record.values.items() if name not in known}
        if not values:
            return None
        return Record(
            record.at, values, warnings=record.warnings, majority=record.majority, added=True
        )


class SharedCells:
    """The cells that are in several folders, as the folders that were added so far have them."""

    def __init__(self, inputs: list[InputFolder]) -> None:
        counts = Counter(place for folder in inputs for place in folder.place_hashes)
        self._hashes = {place for place, count in counts.items() if count > 1}
        self._cells: dict[Place, Record] = {}

    def add(self, folder: InputFolder) -> Overlap:
        """Take in a folder's cells. Raise InputError if any differs from an earlier folder's."""
        own = self._latest_of(folder)
        pairs = {place: (self._cells[place], own[place]) for place in own if place in self._cells}
        _check_agreement(list(pairs.values()))
        agreeing = FinishedCells(_common_part(before, now) for before, now in pairs.values())

        # A fit that kept more replaces the earlier one, and then what was scored from it does too.
        fuller = {place for place, (before, now) in pairs.items() if _kept(now) > _kept(before)}
        known = {}
        self._cells |= own
        for place, (before, now) in pairs.items():
            if place in fuller or (fuller and now.added):
                self._cells[place] = now._replace(values={**before.values, **now.values})
            else:
                self._cells[place] = before._replace(values={**now.values, **before.values})
                known[place] = frozenset(before.values)
        return Overlap(agreeing, known)

    def _latest_of(self, folder: InputFolder) -> dict[Place, Record]:
        """Give the last fit at each shared place, with the last of each value."""
        latest: dict[Place, Record] = {}
        if self._hashes.isdisjoint(folder.place_hashes):
            return latest
        # Added values name no CPU. Where a folder has several, they get the wider tolerance.
        cpu = min(folder.cpus) if len(folder.cpus) == 1 else str(folder.path)
        for record in folder.successes():
            place = place_of(record)
            if hash(place) not in self._hashes:
                continue
            earlier = latest.get(place, record._replace(origin=Origin("", cpu, None)))
            fit = earlier if record.added else record
            values = {**earlier.values, **record.values}
            latest[place] = fit._replace(values=values, trials="", majority={}, tally=None)
        return latest


def _kept(record: Record) -> tuple[bool, bool]:
    """Say if a fit has its prediction, and the counts of classes that earlier formats lack."""
    return record.prediction_place is not None, bool(record.training_counts)


def _common_part(before: Record, now: Record) -> Record:
    values = {name: value for name, value in now.values.items() if name in before.values}
    return Record(now.at, values)


def _check_agreement(pairs: list[tuple[Record, Record]]) -> None:
    # In both directions, since the recheck forgives what an earlier format lacks only in the first.
    differing = [
        (before, now)
        for before, now in pairs
        if record_differences(before, now) and record_differences(now, before)
    ]
    if not differing:
        return
    before, now = differing[0]
    change = next(iter(record_differences(before, now).values()))
    raise InputError(
        f"they disagree in {len(differing):,} of the {counted(len(pairs), 'result')} that both "
        f"have. At {describe_point(now.at)}, {change}."
    )
