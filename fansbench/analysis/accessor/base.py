"""What the methods of `ds.fans` share: the Dataset, the default metric, and the warnings."""

import warnings
from collections.abc import Iterable

import numpy as np
import xarray as xr

from ...labels import MAJORITY, find_method
from ...notices import LeftOutWarning
from ..caveats import describe_caveats
from ..primary import primary_of
from ..repeats import without_repeats
from ..stats import statistics
from ..stats.scores import Scores, scores_of
from ..status import describe_failures
from ..tables.losses import stored_name


def warn_left_out(sentences: Iterable[str], stacklevel: int = 3) -> None:
    for sentence in sentences:
        warnings.warn(sentence, LeftOutWarning, stacklevel=stacklevel)


class Accessor:
    def __init__(self, dataset: xr.Dataset) -> None:
        self._dataset = dataset

    def _or_primary(self, metric: str | None) -> str:
        return primary_of(self._dataset) if metric is None else stored_name(self._dataset, metric)

    def _warn_of_failures(self, *names: str) -> None:
        """Warn that failed cells are left out: those of the named methods, or else of all."""
        labels = np.ravel(self._dataset["classifier"]).tolist()
        methods = [find_method(name, dict.fromkeys([*labels, MAJORITY])) for name in names]
        for failures in describe_failures(self._dataset, methods or None):
            sentence = f"{failures}. Their repetitions are left out, which may flatter a method."
            warn_left_out([sentence], stacklevel=4)

    def _warn_if_not_finite(self, metric: str, stacklevel: int = 3) -> None:
        count = statistics.count_not_finite(self._dataset, metric)
        if count:
            warnings.warn(
                f"{metric} is undefined or infinite in {count:,} finished cell(s). Undefined ones "
                "are left out, and n counts the rest.",
                stacklevel=stacklevel,
            )

    def _warn_of_caveats(self, metric: str, *pair: str, stacklevel: int = 4) -> None:
        warn_left_out(describe_caveats(self._dataset, [metric], pair), stacklevel)

    def _scores(self, metric: str, higher_is_better: bool | None) -> Scores:
        scores = scores_of(without_repeats(self._dataset, [metric]), metric, higher_is_better)
        if not statistics.is_averaged(self._dataset, metric):
            self._warn_if_not_finite(metric, stacklevel=4)
        warn_left_out(scores.remarks, stacklevel=4)
        self._warn_of_caveats(metric, stacklevel=5)
        return scores
