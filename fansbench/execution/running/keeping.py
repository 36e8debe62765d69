"""Decides which predictions a run keeps, and keeps them in memory where it has no folder."""

import math
from pathlib import Path

from ...resampling.schemes import scheme_named
from ...store.predictions import PREDICTIONS, Predictions, placed
from ...store.record import Record

FOLDER_LIMIT = 1_000_000_000  # bytes
MEMORY_LIMIT = 250_000_000


class Keeper:
    """Keeps a run's predictions within a limit. `asked` is the argument `predictions` of `run`."""

    def __init__(self, asked: bool | None, out: Path | None) -> None:
        self.predictions = Predictions(out)
        self.searched: list[Record] = []  # the records that have trials, if there is no folder
        self._is_wanted = asked is not False
        self._limit = math.inf
        if asked is None:
            self._limit = FOLDER_LIMIT if out else MEMORY_LIMIT
        files = (out / PREDICTIONS).glob("*") if out else ()
        self._size = sum(path.stat().st_size for path in files)
        self._dropped = 0

    @property
    def keep(self) -> bool:
        """Whether workers should send their predictions from now on."""
        return self._is_wanted and self._size < self._limit

    def admit(self, records: list[Record]) -> list[Record]:
        """Give the records without the predictions that come past the limit."""
        admitted = []
        for record in records:
            is_full = self._size >= self._limit
            is_fit = not (record.error or record.added)
            if is_full and is_fit and not scheme_named(record.scheme).pools_folds:
                record = record.without_prediction()
                self._dropped += 1
            self._size += len(record.prediction_bytes or b"")
            admitted.append(record)
        return admitted

    def store_in_memory(self, records: list[Record]) -> list[Record]:
        records, content = placed(records, 0, len(self.predictions.memory))
        self.predictions.memory += content
        self.searched += [record for record in records if record.trials]
        return records

    def notices(self) -> list[str]:
        if not self._dropped:
            return []
        return [
            f"The predictions of {self._dropped:,} cell(s) were not kept, as the others fill "
            f"{self._limit / 1e9:g} GB. To keep all, give predictions=True (--predictions)."
        ]
