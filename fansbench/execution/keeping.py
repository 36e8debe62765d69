"""Decides which predictions a run keeps, and keeps them in memory where it has no folder."""

import math
from pathlib import Path

from ..resampling.schemes import LEAVE_ONE_OUT
from ..store.predictions import PREDICTIONS, Predictions, placed
from ..store.record import Record
from .scheduling.plan import Keep

FOLDER_LIMIT, MEMORY_LIMIT = 10**9, 25 * 10**7  # bytes


class Keeper:
    """`asked` is the argument `predictions` of `run`."""

    def __init__(self, asked: bool | None, out: Path | None) -> None:
        self.predictions = Predictions(out)
        self._wanted: Keep = "none" if asked is False else "all" if out or asked else "test sets"
        self._limit = math.inf if asked is not None else FOLDER_LIMIT if out else MEMORY_LIMIT
        self._size = sum(p.stat().st_size for p in (out / PREDICTIONS).glob("*")) if out else 0
        self._dropped = 0

    @property
    def keep(self) -> Keep:
        return self._wanted if self._size < self._limit else "none"

    def admit(self, records: list[Record]) -> list[Record]:
        """Without the predictions that come past the limit."""
        admitted = []
        for record in records:
            if self._size >= self._limit and record.scheme != LEAVE_ONE_OUT and not record.error:
                record = record._replace(prediction=None, kept=None)
                self._dropped += 1
            self._size += len(record.prediction or b"")
            admitted.append(record)
        return admitted

    def store_in_memory(self, records: list[Record]) -> list[Record]:
        records, content = placed(records, 0, len(self.predictions.memory))
        self.predictions.memory += content
        return records

    def notices(self) -> list[str]:
        message = (
            f"The predictions of {self._dropped:,} cell(s) were not kept, as the others fill "
            f"{self._limit / 1e9:g} GB. To keep all, give predictions=True (--predictions)."
        )
        return [message] if self._dropped else []
