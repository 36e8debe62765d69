"""The sentences that a report opens with."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import counted, joined, list_some
from ..stats.comparison import cautions, compare, holm
from ..stats.ranks import ALPHA, friedman, mean_ranks, pairs
from ..stats.scores import Scores
from ..stats.statistics import is_averaged, summary
from ..tables.summaries import by_method
from ..tables.table import describe_p, format_difference, format_value, is_shown_in_percent
from .source import Source, labels_of

_TIE_TOLERANCE = 1e-11  # relative


def _value_with_unit(value: float, metric: str) -> str:
    unit = "%" if is_shown_in_percent(metric) else ""
    return format_value(value, metric) + unit


def _difference_with_unit(difference: float, metric: str) -> str:
    unit = " points" if is_shown_in_percent(metric) else ""
    return format_difference(difference, metric) + unit


def over_data_sets(scores: Scores, metric: str) -> Iterator[str]:
    """Say which method leads over several data sets, and from which others it differs."""
    n_datasets, n_methods = scores.values.shape
    ranking = mean_ranks(scores)
    all_pairs = pairs(scores)
    leader = ranking.index[0]
    yield _describe_lead(ranking, all_pairs.loc[leader], metric, n_datasets)

    sentence = "By Wilcoxon's signed-rank test"
    if len(all_pairs) > 1:
        sentence += f", with Holm's adjustment over {len(all_pairs)} pairs"
    sentence += f", {leader} {_wilcoxon_verdicts(leader, all_pairs.loc[leader])}."
    if n_methods > 2:
        p = friedman(scores)["p"]
        sentence += f" Friedman's test that all are alike gives {describe_p(p)}."
    yield sentence

    n_needed = math.floor(math.log2(2 * len(all_pairs) / ALPHA)) + 1
    if n_needed > n_datasets:
        yield f"No difference could be significant, however large: that takes {n_needed} data sets."
    yield from scores.remarks


def _describe_lead(ranking: pd.DataFrame, rivals: pd.DataFrame, metric: str, n: int) -> str:
    """Set the leader of a ranking over `n` data sets against the next method."""
    ranks = ranking["mean_rank"]
    leader = ranks.index[0]
    leaders = ranks.index[ranks == ranks[leader]]
    lead = f"{leader} leads" if len(leaders) == 1 else f"{joined(leaders)} share the lead"
    if len(leaders) < len(ranks):
        rival = ranks.index[len(leaders)]
        against = f"the next, {rival}"
    else:
        rival = ranks.index[-1]
        against = rival
    duel = rivals.loc[rival]
    sentence = (
        f"{lead} in {metric} over {counted(n, 'data set')}, with a mean rank of "
        f"{ranks[leader]:.2f} among {len(ranks)} methods. Against {against} ({ranks[rival]:.2f}), "
        f"{leader} has {counted(duel['wins'], 'win')}, {counted(duel['ties'], 'tie')} and "
        f"{counted(duel['losses'], 'loss', 'losses')}"
    )
    mean = ranking.loc[leader, "mean"]
    difference = duel["difference"]
    if difference != 0 and np.isfinite(mean + difference):
        size = _difference_with_unit(abs(difference), metric)
        side = "higher" if difference > 0 else "lower"
        sentence += f", and its mean of {_value_with_unit(mean, metric)} is {size} {side}"
    return f"{sentence}."


def _wilcoxon_verdicts(leader: str, rivals: pd.DataFrame) -> str:
    p = rivals["p_holm"]
    differs = p < ALPHA
    is_ahead = rivals["favoured"] == leader
    groups = {"better": p[differs & is_ahead], "worse": p[differs & ~is_ahead]}
    verdicts = []
    for verdict, group in groups.items():
        if group.empty:
            continue
        is_everyone = len(group) == len(rivals) and len(group) > 2
        names = f"all {len(group)} others" if is_everyone else joined(group.index)
        qualifier = "the largest " if len(group) > 1 else ""
        verdicts.append(f"is {verdict} than {names} ({describe_p(group.max(), qualifier)})")
    alike = p[~differs]
    if not alike.empty:
        qualifier = "the smallest " if len(alike) > 1 else ""
        evidence = describe_p(alike.min(), qualifier)
        verdicts.append(f"is not shown to differ from {joined(alike.index, 'or')} ({evidence})")
    return ", and ".join(verdicts)


def ranked_means(dataset: xr.Dataset, metric: str, higher_is_better: bool) -> pd.DataFrame:
    """Return the means of the methods that have any, best first by their ranks over the grid."""
    if is_averaged(dataset, metric):
        dataset = dataset[[metric]].expand_dims(repetition=[0])
    means = by_method(summary(dataset, metric)["mean"]).dropna(axis=1, how="all")
    ranks = means.rank(axis=1, ascending=not higher_is_better, na_option="bottom").mean()
    return means[ranks.sort_values(kind="stable").index]


def on_one_data_set(dataset: xr.Dataset, metric: str, higher_is_better: bool) -> Iterator[str]:
    """Say which method has the best mean, and from which others it differs."""
    means = ranked_means(dataset, metric, higher_is_better)
    if means.columns.empty:
        yield f"No method has a result for {metric} yet."
        return
    yield _describe_best_mean(means, metric, higher_is_better)
    leader, *rivals = means.columns
    if not rivals or is_averaged(dataset, metric):
        return
    try:
        tests = {rival: compare(dataset, leader, rival, metric, 0.95) for rival in rivals}
    except InputError as error:
        yield f"The differences are not tested. {error}"
        return
    rows = pd.concat(tests)
    tested = rows[rows["p"].notna()]
    if tested.empty:
        size = _difference_with_unit(abs(tests[rivals[0]]["difference"].mean()), metric)
        yield f"That is {size} from {rivals[0]}. No test applies to these splits and differences."
        return
    if len(means) == 1:
        verdicts = _verdicts_at_one_point(leader, rows.set_axis(rivals), metric, higher_is_better)
    else:
        verdicts = _verdicts_over_grid(leader, tests, metric, higher_is_better)
    yield f"By the {' or the '.join(tested['test'].unique())} test, {verdicts}"
    for caution in cautions(dataset, rows):
        yield f"{caution}."


def _describe_best_mean(means: pd.DataFrame, metric: str, higher_is_better: bool) -> str:
    leader = means.columns[0]
    leading = means[leader]
    lowest = _value_with_unit(leading.min(), metric)
    highest = _value_with_unit(leading.max(), metric)
    span = lowest if lowest == highest else f"{lowest} to {highest}"
    if len(means.columns) == 1:
        return f"{leader} has a mean {metric} of {span}."
    tied = [method for method in means if _are_tied(means[method], leading).all()]
    subject = f"{joined(tied)} have" if len(tied) > 1 else f"{leader} has"
    if len(means) == 1:
        return f"{subject} the best mean {metric}, {span}."
    best = means.max(axis=1) if higher_is_better else means.min(axis=1)
    return (
        f"{subject} the best mean {metric} at {_are_tied(leading, best).sum()} of the "
        f"{len(means)} points of the grid, and overall {span}."
    )


def _are_tied(a: pd.Series, b: pd.Series) -> np.ndarray:
    return np.asarray(np.isclose(a, b, rtol=_TIE_TOLERANCE, atol=0))


def _verdicts_at_one_point(
    leader: str, rivals: pd.DataFrame, metric: str, higher_is_better: bool
) -> str:
    """Word the leader's comparisons, which are given as a row for each rival, the next first."""
    p = holm(rivals["p"].to_numpy())
    differs = p < ALPHA
    is_ahead = (rivals["difference"].to_numpy() > 0) == higher_is_better
    beaten = rivals.index[differs & is_ahead]
    unbeaten = rivals.index[differs & ~is_ahead]
    alike = rivals.index[~differs]
    verdicts = []
    if len(beaten):
        verdicts.append(f"is better than {joined(beaten)}")
    if len(unbeaten):
        verdicts.append(f"is worse, where both finished, than {joined(unbeaten)}")
    if len(alike):
        verdicts.append(f"is not shown to differ from {joined(alike, 'or')}")
    level = f"at {ALPHA:.0%}"
    if len(rivals) > 1:
        level += " with Holm's adjustment"

    runner_up = rivals.iloc[0]
    margin = _difference_with_unit(runner_up["difference"], metric)
    if not np.isnan(p[0]):
        low = format_difference(runner_up["low"], metric)
        high = format_difference(runner_up["high"], metric)
        margin += f" (95% interval {low} to {high}; {describe_p(p[0])})"
    return (
        f"{level}, {leader} {', and '.join(verdicts)}. "
        f"The mean difference from the next, {runner_up.name}, is {margin}."
    )


def _verdicts_over_grid(
    leader: str, tests: dict[str, pd.DataFrame], metric: str, higher_is_better: bool
) -> str:
    verdicts = []
    for rival, rows in tests.items():
        differs = rows["p_holm"] < ALPHA
        is_ahead = (rows["difference"] > 0) == higher_is_better
        verdict = f"than {rival} at {(differs & is_ahead).sum()} of {len(rows)}"
        n_worse = (differs & ~is_ahead).sum()
        if n_worse:
            verdict += f" and worse at {n_worse}"
        difference = _difference_with_unit(rows["difference"].mean(), metric)
        verdicts.append(f"{verdict} (a mean difference of {difference})")
    return (
        f"with Holm's adjustment over the grid, {leader} is significantly better "
        f"{joined(verdicts)}."
    )


def what_is_missing(source: Source) -> Iterator[str]:
    """Say which cells failed or are pending, and which data sets the latest run lacked."""
    dataset = source.dataset
    if "status" not in dataset:
        return
    for status, wording in {"failed": "failed", "pending": "are still to be computed"}.items():
        cells = dataset["status"] == status
        if cells.any():
            yield f"{int(cells.sum()):,} of {cells.size:,} cells {wording}: {_locate(cells)}."
    latest = source.run.manifest.latest_run if source.run else None
    if latest and latest.asked and "dataset" in dataset.coords:
        labels = labels_of(dataset, "dataset")
        earlier = [label for label in labels if label not in latest.asked["dataset"]]
        if earlier:
            yield f"These count too, though only earlier runs had them: {list_some(earlier)}."
    if latest and latest.unread:
        yield f"The latest run could not read these data sets: {list_some(list(latest.unread))}."
    elif dataset["status"].isin(["ok", "skipped"]).all():
        yield "Nothing failed."


def _locate(cells: xr.DataArray) -> str:
    """Name the methods that have a true cell, each with the data sets concerned."""
    places = []
    for method in cells["classifier"].values:
        of_method = cells.sel(classifier=method)
        if not of_method.any():
            continue
        if "dataset" in cells.dims:
            has_any = of_method.any([name for name in of_method.dims if name != "dataset"])
            places.append(f"{method} on {list_some(list(cells['dataset'].values[has_any]))}")
        else:
            places.append(method)
    return "; ".join(places)
