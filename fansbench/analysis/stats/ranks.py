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
# Up to so many differences, Wilcoxon's p is exact. These are SciPy's limits, but SciPy counts the
# zeros too, and so finds 4 wins and 10 ties significant.
_MOST_FOR_EXACT = 50
_MOST_FOR_EXACT_WITH_TIES = 13


def average_ranks(values: Doubles, tolerances: Any) -> Doubles:
    """Rank from 1 for the least. Values within their tolerance share their ranks."""
    order = np.argsort(values)
    ascending = values[order]
    slack = np.broadcast_to(tolerances, values.shape)[order]
    steps_up = ascending[1:] > ascending[:-1] + np.maximum(slack[1:], slack[:-1])
    tie_group = np.cumsum(np.r_[False, steps_up])
    group_sizes = np.bincount(tie_group)
    group_ranks = np.cumsum(group_sizes) - (group_sizes - 1) / 2
    return np.asarray(group_ranks[tie_group][np.argsort(order)])


def rank_matrix(scores: Scores) -> pd.DataFrame:
    """Rank the methods on each data set, from 1 for the best."""
    rows = map(average_ranks, -scores.merits, scores.tolerances)
    return pd.DataFrame(list(rows), scores.values.index, scores.values.columns)


def mean_ranks(scores: Scores) -> pd.DataFrame:
    """Give each method's mean rank, mean score and number of first places, the best first."""
    ranks = rank_matrix(scores)
    columns = {
        "mean_rank": ranks.mean(),
        "mean": scores.values.mean(),
        "firsts": ranks.eq(ranks.min(axis=1), axis=0).sum(),
        "n": len(ranks),
    }
    return pd.DataFrame(columns).sort_values("mean_rank", kind="stable")


def friedman(scores: Scores, alpha: float = ALPHA) -> pd.Series:
    """Test whether any methods differ, and give the critical difference of mean ranks."""
    from scipy.stats import chi2, f, studentized_range

    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    n, k = scores.values.shape
    centred = rank_matrix(scores).to_numpy() - (k + 1) / 2
    spread = np.sum(centred**2)  # less than without ties, which is the correction for them
    statistic = (k - 1) * np.sum(centred.sum(axis=0) ** 2) / spread if spread else 0.0
    residual = n * (k - 1) - statistic
    iman_davenport = (n - 1) * statistic / residual if residual > 0 else math.inf
    q = studentized_range.ppf(1 - alpha, k, math.inf) / math.sqrt(2)
    return pd.Series(
        {
            "statistic": statistic,
            "p": chi2.sf(statistic, k - 1),
            "critical_difference": q * math.sqrt(k * (k + 1) / (6 * n)),
            "iman_davenport": iman_davenport if n > 1 else math.nan,
            "p_iman_davenport": f.sf(iman_davenport, k - 1, (k - 1) * (n - 1)),
            "methods": k,
            "datasets": n,
        }
    )


def pairs(scores: Scores) -> pd.DataFrame:
    """Test every pair of methods, the better ranked first, with Holm's adjustment over them all."""
    return _test_pairs(scores, list(combinations(mean_ranks(scores).index, 2)))


def wins(scores: Scores, a: str) -> pd.DataFrame:
    """Test one method against each of the others."""
    labels = {str(label): label for label in scores.values}
    method = labels.pop(find_method(a, labels))
    table = _test_pairs(scores, [(method, rival) for rival in labels.values()])
    return table.droplevel(0).drop(columns="favoured")


def _test_pairs(scores: Scores, pairs: list[tuple[Any, Any]]) -> pd.DataFrame:
    merits = dict(zip(scores.values, scores.merits.T, strict=True))
    tolerances = scores.tolerances
    rows = []
    for a, b in pairs:
        with np.errstate(invalid="ignore"):  # infinite on both sides is a tie
            lead = np.where(merits[a] == merits[b], 0, merits[a] - merits[b])
            differences = scores.values[a].to_numpy() - scores.values[b].to_numpy()
        differs = abs(lead) > tolerances
        ranks = average_ranks(abs(lead[differs]), tolerances[differs])
        won = lead[differs] > 0
        rows.append(
            {
                "wins": int(won.sum()),
                "ties": int((~differs).sum()),
                "losses": int((~won).sum()),
                "difference": differences[differs].sum() / len(lead) + 0.0,  # never -0.0
                "favoured": a if ranks[won].sum() >= ranks[~won].sum() else b,
                "p": _signed_rank_p(ranks, ranks[won].sum(), len(lead)),
            }
        )
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(pairs, names=["classifier", "rival"]))
    return table.assign(p_holm=holm(table["p"].to_numpy()))


def _signed_rank_p(ranks: Doubles, won_sum: float, n_datasets: int) -> float:
    """Give Wilcoxon's two-sided p. `ranks` are those of the differences that are not zero."""
    smaller_sum = min(won_sum, ranks.sum() - won_sum)
    has_ties = len(np.unique(ranks)) < n_datasets
    if len(ranks) > (_MOST_FOR_EXACT_WITH_TIES if has_ties else _MOST_FOR_EXACT):
        return math.erfc((ranks.sum() / 2 - smaller_sum) / math.sqrt(np.sum(ranks**2) / 2))
    # The probability of each sum when every sign is a coin's toss. Doubled, all ranks are whole.
    probabilities = np.ones(1)
    for rank in np.rint(2 * ranks).astype(int):
        probabilities = (np.pad(probabilities, (0, rank)) + np.pad(probabilities, (rank, 0))) / 2
    return min(1.0, 2 * float(probabilities[: round(2 * smaller_sum) + 1].sum()))


def cliques(order: list[Any], tested_pairs: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """Give the ends of each longest run of methods, in rank order, of which no two differ."""
    differing = set(tested_pairs.index[tested_pairs["p_holm"] < ALPHA])

    def can_join(start: int, last: int) -> bool:
        return all((method, order[last]) not in differing for method in order[start:last])

    previous_end = 0
    for start in range(len(order)):
        end = max(start, previous_end)
        while end + 1 < len(order) and can_join(start, end + 1):
            end += 1
        if end > max(start, previous_end):
            yield start, end
            previous_end = end
