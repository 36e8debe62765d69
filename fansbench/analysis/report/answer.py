"""The sentences that a report opens with."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import list_some
from ...store.manifest import Start
from ..stats import ranks, statistics
from ..stats.comparison import cautions, compare, holm
from ..stats.scores import Scores
from ..tables.journal import said_p
from ..tables.summaries import by_method
from ..tables.table import number, scale_of


def joined(names: Sequence[Any], last: str = "and") -> str:
    *most, final = map(str, names)
    return f"{', '.join(most)} {last} {final}" if most else final


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _value(value: float, metric: str) -> str:
    return number(value, metric) + "%" * (scale_of(metric)[0] > 1)


def _gap(value: float, metric: str) -> str:
    return number(value, metric, further=1) + " points" * (scale_of(metric)[0] > 1)


def over_data_sets(scores: Scores, metric: str) -> Iterator[str]:
    table, duels, test = ranks.mean_ranks(scores), ranks.pairs(scores), ranks.friedman(scores)
    (n, k), leader = scores.values.shape, table.index[0]
    rank, mean = table.loc[leader, ["mean_rank", "mean"]]
    leaders = table.index[table["mean_rank"] == rank]
    lead = f"{leader} leads" if len(leaders) == 1 else f"{joined(leaders)} share the lead"
    own, second = duels.loc[leader], table.index[min(len(leaders), k - 1)]
    duel = own.loc[second]
    side = "higher" if duel["difference"] >= 0 else "lower"
    gap = _gap(abs(duel["difference"]), metric)
    margin = f", and its mean of {_value(mean, metric)} is {gap} {side}"
    yield (
        f"{lead} in {metric} over {counted(n, 'data set')}, with a mean rank of {rank:.2f} among "
        f"{k} methods. Against {'the next, ' * (len(leaders) < k)}{second} "
        f"({table.loc[second, 'mean_rank']:.2f}), {leader} has {counted(duel['wins'], 'win')}, "
        f"{counted(duel['ties'], 'tie')} and {counted(duel['losses'], 'loss', 'losses')}"
        f"{margin * bool(np.isfinite(mean + duel['difference']) and duel['difference'])}."
    )
    differs, favoured = own["p_holm"] < ranks.ALPHA, own["favoured"] == leader
    verdicts = []
    for rows, verdict in ((own[differs & favoured], "better"), (own[differs & ~favoured], "worse")):
        if len(rows):
            most = said_p(rows["p_holm"].max())
            most = f"the largest {most}" if len(rows) > 1 and "=" in most else most
            named = f"all {k - 1} others" if len(rows) == k - 1 > 2 else joined(rows.index)
            verdicts.append(f"is {verdict} than {named} ({most})")
    if len(alike := own[~differs]):
        least = said_p(alike["p_holm"].min())
        least = f"the smallest {least}" if len(alike) > 1 and "=" in least else least
        verdicts.append(f"is not shown to differ from {joined(alike.index, 'or')} ({least})")
    adjusted = f", with Holm's adjustment over {len(duels)} pairs" * (len(duels) > 1)
    yield (
        f"By Wilcoxon's signed-rank test{adjusted}, {leader} {', and '.join(verdicts)}."
        + f" Friedman's test that all are alike gives {said_p(test['p'])}." * (k > 2)
    )
    if (needed := math.floor(math.log2(2 * len(duels) / ranks.ALPHA)) + 1) > n:
        yield f"No difference could be significant, however large: that takes {needed} data sets."
    yield from scores.remarks


def leader_of(dataset: xr.Dataset, metric: str, higher: bool) -> list[str]:
    """The methods that have results, best first, by their ranks over the points of the grid."""
    summary = statistics.summary(dataset, metric)
    means = by_method(summary, summary["mean"]).dropna(axis=1, how="all")
    order = means.rank(axis=1, ascending=not higher, na_option="bottom").mean()
    return list(order.sort_values(kind="stable").index)


def on_one_data_set(dataset: xr.Dataset, metric: str, higher: bool) -> Iterator[str]:
    if not (order := leader_of(dataset, metric, higher)):
        yield f"No method has a result for {metric} yet."
        return
    summary, (leader, *rivals) = statistics.summary(dataset, metric), order
    means = by_method(summary, summary["mean"])[order]
    own, best = means[leader], means.max(axis=1) if higher else means.min(axis=1)
    ends = dict.fromkeys(_value(each, metric) for each in (own.min(), own.max()))
    reach = " to ".join(ends)
    if not rivals:
        yield f"{leader} has a mean {metric} of {reach}."
        return
    tied = [each for each in order if np.allclose(means[each], own, rtol=1e-11, atol=0)]
    who = f"{leader} has" if len(tied) < 2 else f"{joined(tied)} have"
    firsts = np.isclose(own, best, rtol=1e-11, atol=0).sum()
    where = f" at {firsts} of the {len(own)} points of the grid" * (len(own) > 1)
    yield f"{who} the best mean {metric}{where}{', and overall ' if where else ', '}{reach}."
    try:
        tests = {each: compare(dataset, leader, each, metric, 0.95) for each in rivals}
    except InputError as error:
        yield f"The differences are not tested. {error}"
        return
    everything = pd.concat(tests)
    if everything["p"].isna().all():
        gap = _gap(abs(tests[rivals[0]]["difference"].mean()), metric)
        yield f"That is {gap} from {rivals[0]}. No test applies to these splits and differences."
        return
    name = " or the ".join(everything.loc[everything["p"].notna(), "test"].unique())
    say = _at_one_point if len(own) == 1 else _over_the_grid
    yield f"By the {name} test, {say(leader, tests, metric, higher)}"
    yield from (f"{each}." for each in cautions(dataset, everything))


def _at_one_point(leader: str, tests: dict[str, pd.DataFrame], metric: str, higher: bool) -> str:
    rows = pd.DataFrame({rival: each.iloc[0] for rival, each in tests.items()}).T.infer_objects()
    p, first = pd.Series(holm(rows["p"].to_numpy()), rows.index), rows.iloc[0]
    ahead = (rows["difference"] > 0) == higher
    groups = {
        "is better than": rows.index[(p < ranks.ALPHA) & ahead],
        "is worse, where both finished, than": rows.index[(p < ranks.ALPHA) & ~ahead],
        "is not shown to differ from": rows.index[~(p < ranks.ALPHA)],
    }
    verdicts = ", and ".join(
        f"{k} {joined(names, 'or' if 'not' in k else 'and')}"
        for k, names in groups.items()
        if len(names)
    )
    level = f"at {ranks.ALPHA:.0%}" + " with Holm's adjustment" * (len(rows) > 1)
    low, high = (number(first[end], metric, further=1) for end in ("low", "high"))
    evidence = f" (95% interval {low} to {high}; {said_p(p.iloc[0])})" * bool(p.notna().iloc[0])
    gap = _gap(first["difference"], metric)
    margin = f"The mean difference from the next, {rows.index[0]}, is {gap}{evidence}."
    return f"{level}, {leader} {verdicts}. {margin}"


def _over_the_grid(leader: str, tests: dict[str, pd.DataFrame], metric: str, higher: bool) -> str:
    verdicts = []
    for rival, rows in tests.items():
        differs, ahead = rows["p_holm"] < ranks.ALPHA, (rows["difference"] > 0) == higher
        better, worse = int((differs & ahead).sum()), int((differs & ~ahead).sum())
        gap = _gap(rows["difference"].mean(), metric)
        verdicts.append(
            f"than {rival} at {better} of {len(rows)}{f' and worse at {worse}' * bool(worse)} "
            f"(a mean difference of {gap})"
        )
    said = joined(verdicts)
    return f"with Holm's adjustment over the grid, {leader} is significantly better {said}."


def what_is_missing(dataset: xr.Dataset, run: Start) -> Iterator[str]:
    for state, verb in (("failed", "failed"), ("pending", "are still to be computed")):
        cells = dataset["status"] == state
        if count := int(cells.sum()):
            culprits = []
            for label in cells["classifier"].values[cells.any(cells.dims[1:])]:
                own = cells.sel(classifier=label)
                where = (
                    own.to_series().groupby("dataset", sort=False).any()
                    if "dataset" in own.dims
                    else None
                )
                culprits.append(
                    label if where is None else f"{label} on {list_some(list(where.index[where]))}"
                )
            yield f"{count:,} of {cells.size:,} cells {verb}: {'; '.join(culprits)}."
    if unread := run.unread:
        yield f"The latest run could not read these data sets: {list_some(list(unread))}."
    if "dataset" in dataset.dims and run.asked:
        earlier = [each for each in dataset["dataset"].values if each not in run.asked["dataset"]]
        if earlier:
            yield f"These count too, though only earlier runs had them: {list_some(earlier)}."
    if not unread and dataset["status"].isin(["ok", "skipped"]).all():
        yield "Nothing failed."
