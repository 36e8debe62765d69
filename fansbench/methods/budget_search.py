"""A random search whose first candidate is the estimator as it is. Users keep its pickle."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import GridSearchCV

# Draws in a row that give nothing new, after which a space counts as used up.
_MOST_REPEATS = 1000


@dataclass(frozen=True)
class Range:
    """A uniform or log-uniform distribution, of whole numbers if both ends are."""

    low: float
    high: float
    log: bool = False

    def draw(self, share: float) -> float:
        """Give the value that lies so far from the lower end, to three significant digits."""
        if isinstance(self.low, int) and isinstance(self.high, int):
            # Half a step further at each end, or the ends would be drawn half as often.
            return round(self._between(self.low - 0.5, self.high + 0.5, share))
        return float(f"{self._between(self.low, self.high, share):.3g}")

    def _between(self, low: float, high: float, share: float) -> float:
        if self.log:
            return low * math.pow(high / low, share)
        return low + (high - low) * share

    def support(self) -> tuple[float, float]:
        """Give both ends, as SciPy's distributions do."""
        return self.low, self.high

    def cdf(self, value: float) -> float:
        """Give the share of the range that lies below a value."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


Space = Mapping[str, Range | list[Any]]


class BudgetSearchCV(GridSearchCV):
    """A search of `budget` different candidates. A larger budget extends a smaller one.

    Its seed is not called `random_state`, so that the estimator within is the method's only one
    with that parameter, and gets the same seed as it would without the search.
    """

    def __init__(
        self,
        estimator: Any,
        space: Space,
        budget: int,
        *,
        sequence_seed: int = 0,
        scoring: Any = None,
        cv: Any = None,
        refit: Any = True,
        error_score: Any = math.nan,
    ) -> None:
        super().__init__(
            estimator, [], scoring=scoring, cv=cv, refit=refit, error_score=error_score
        )
        self.space = space
        self.budget = budget
        self.sequence_seed = sequence_seed

    def candidates(self) -> list[dict[str, Any]]:
        """List the estimator's own values, and then random ones. A small space may have fewer."""
        parameters = self.estimator.get_params()
        # CatBoost lacks those that it is to choose itself.
        defaults = {name: parameters[name] for name in self.space if name in parameters}
        found = {tuple(defaults.items()): None}  # a set that keeps its order
        rng = random.Random(self.sequence_seed)  # its `random()` is the same in every version
        repeats = 0
        while len(found) < self.budget and repeats < _MOST_REPEATS:
            drawn = tuple((name, _draw(values, rng)) for name, values in self.space.items())
            repeats = repeats + 1 if drawn in found else 0
            found[drawn] = None
        return list(map(dict, found))

    def _run_search(self, evaluate_candidates: Callable[[Any], Any]) -> None:
        evaluate_candidates(self.candidates())


def _draw(choices: Range | list[Any], rng: random.Random) -> Any:
    if isinstance(choices, Range):
        return choices.draw(rng.random())
    return choices[int(rng.random() * len(choices))]
