"""Statistics across data sets, after Demšar (2006). docs/suites.md has the formulas."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...labels import find_method
from .comparison import holm
from .scores import Scores
from .statistics import Doubles

ALPHA = 0.05
# Up to so many differences, p is exact without ties and with them. These are SciPy's limits, but it
# counts the zeros too, and so finds 4 wins and 10 ties significant.
_EXACT, _EXACT_WITH_TIES = 50, 13


def average_ranks(values: Doubles, tolerances: Any) -> Doubles:
    """From 1 for the least. Values within their tolerance share their ranks."""
    order = np.argsort(values)
    ordered, slack = values[order], np.broadcast_to(tolerances, values.shape)[order]
    level = np.cumsum(np.r_[False, ordered[1:] > ordered[:-1] + np.maximum(slack[1:], slack[:-1])])
    counts = np.bincount(level)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[level][np.argsort(order)])


def rank_matrix(scores: Scores) -> pd.DataFrame:
    """Data sets by methods, from 1 for the best."""
    rows = map(average_ranks, -scores.merits, scores.tolerances)
    return pd.DataFrame(list(rows), scores.values.index, scores.values.columns)


def mean_ranks(scores: Scores) -> pd.DataFrame:
    ranks = rank_matrix(scores)
    firsts = ranks.eq(ranks.min(axis=1), axis=0).sum()
    columns = {"mean_rank": ranks.mean(), "mean": scores.values.mean(), "firsts": firsts}
    return pd.DataFrame(columns).assign(n=len(ranks)).sort_values("mean_rank", kind="stable")


def friedman(scores: Scores, alpha: float = ALPHA) -> pd.Series:
    from scipy.stats import chi2, f, studentized_range

    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    n, k = scores.values.shape
    centred = rank_matrix(scores).to_numpy() - (k + 1) / 2
    spread = np.sum(centred**2)  # less than without ties, which is the correction for them
    statistic = (k - 1) * np.sum(centred.sum(axis=0) ** 2) / spread if spread else 0.0
    rest = n * (k - 1) - statistic
    ratio = (n - 1) * statistic / rest if rest > 0 else math.inf
    q = studentized_range.ppf(1 - alpha, k, math.inf) / math.sqrt(2)
    return pd.Series(
        {
            "statistic": statistic,
            "p": chi2.sf(statistic, k - 1),
            "critical_difference": q * math.sqrt(k * (k + 1) / (6 * n)),
            "iman_davenport": ratio if n > 1 else math.nan,
            "p_iman_davenport": f.sf(ratio, k - 1, (k - 1) * (n - 1)),
            "methods": k,
            "datasets": n,
        }
    )


def _duel(scores: Scores, merits: Doubles, tolerances: Doubles, a: Any, b: Any) -> dict[str, Any]:
    first, second = (merits[:, scores.values.columns.get_loc(each)] for each in (a, b))
    with np.errstate(invalid="ignore"):
        d = np.where(first == second, 0, first - second)  # infinite on both sides is a tie
    differs = abs(d) > tolerances
    ranks, won = average_ranks(abs(d[differs]), tolerances[differs]), d[differs] > 0
    return {
        "wins": int(won.sum()),
        "ties": int((~differs).sum()),
        "losses": int((~won).sum()),
        "difference": (1 if scores.higher_is_better else -1) * d[differs].sum() / len(d) + 0.0,
        "favoured": a if ranks[won].sum() >= ranks[~won].sum() else b,
        "p": _signed_rank_p(ranks, ranks[won].sum(), len(d)),
    }


def _signed_rank_p(ranks: Doubles, won: float, datasets: int) -> float:
    """Wilcoxon's, on both sides. `ranks` are those of the differences that are not zero."""
    least, has_ties = min(won, ranks.sum() - won), len(np.unique(ranks)) < datasets
    if len(ranks) > (_EXACT_WITH_TIES if has_ties else _EXACT):
        return math.erfc((ranks.sum() / 2 - least) / math.sqrt(np.sum(ranks**2) / 2))
    chances = np.ones(1)  # of each sum of doubled ranks, when every sign is a coin's toss
    for step in np.rint(2 * ranks).astype(int):
        chances = (np.pad(chances, (0, step)) + np.pad(chances, (step, 0))) / 2
    return min(1.0, 2 * float(chances[: round(2 * least) + 1].sum()))


def _duels(scores: Scores, pairs: list[tuple[Any, Any]]) -> pd.DataFrame:
    merits, tolerances = scores.merits, scores.tolerances
    index = pd.MultiIndex.from_tuples(pairs, names=["classifier", "rival"])
    frame = pd.DataFrame([_duel(scores, merits, tolerances, *pair) for pair in pairs], index)
    return frame.assign(p_holm=holm(frame["p"].to_numpy()))


def pairs(scores: Scores) -> pd.DataFrame:
    """Every pair, the better ranked first, with Holm's adjustment over them all."""
    return _duels(scores, list(combinations(mean_ranks(scores).index, 2)))


def wins(scores: Scores, a: str) -> pd.DataFrame:
    labels = list(scores.values)
    own = labels[list(map(str, labels)).index(find_method(a, labels))]
    frame = _duels(scores, [(own, rival) for rival in labels if rival != own])
    return frame.droplevel(0).drop(columns="favoured")


def cliques(order: list[Any], duels: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """The ends of each longest run of methods, in the order of rank, of which no two differ."""
    differing, reached = set(duels.index[duels["p_holm"] < ALPHA]), 0
    for start in range(len(order)):
        end = max(start, reached)
        while end + 1 < len(order) and all(
            (each, order[end + 1]) not in differing for each in order[start : end + 1]
        ):
            end += 1
        if end > max(start, reached):
            yield start, (reached := end)
