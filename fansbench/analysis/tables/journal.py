"""Tables to paste into a paper. What is the same in every row goes into the caption."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from ...errors import InputError
from ...labels import describe_point, find_method, list_some
from ..kept import Given
from ..sketch import sketches_of
from ..stats import ranks, statistics
from ..stats.comparison import NONE, cautions, compare
from ..stats.scores import Scores, direction, scores_of
from .summaries import Style, by_method, comparison_table, describe_means, spreads
from .table import Entry, Table, flat, number, p_value, scale_of

_BETTER, _WORSE, _UNFINISHED = "+", "−", "†"


def _floating(
    sentences: Iterable[str], cells: pd.DataFrame, numbers: pd.DataFrame, labels: int, fixed: int
) -> Table:
    """Of the first `labels` and the last `fixed` columns, the constant ones are taken out."""
    places = [*range(labels), *range(cells.shape[1] - fixed, cells.shape[1])]
    constant = [j for j in places if cells.iloc[:, j].nunique() == 1]
    said = describe_point({cells.columns[j]: cells.iloc[0, j] for j in constant})
    caption = ". ".join(
        each.rstrip(".") for each in [*sentences, said and f"Throughout, {said}"] if each
    )
    cells = cells.iloc[:, [j for j in range(cells.shape[1]) if j not in constant]]
    cells = cells.rename(columns={"dataset": "data set", "classifier": "method"})
    return Table(caption, cells, numbers, labels - sum(j < labels for j in constant), floats=True)


def means_table(
    dataset: xr.Dataset, metric: str, style: Style, predictions: Given = None, ranked: bool = True
) -> tuple[Table, list[str]]:
    """With remarks on what the mean ranks leave out. Unless `ranked`, it needs no direction."""
    higher = direction(dataset, metric, style.higher_is_better) if ranked else None
    if averaged := statistics.is_averaged(dataset, metric):
        dataset = dataset[[metric]].expand_dims(repetition=[0])
    summary = statistics.summary(dataset, metric)
    means, spread, n = (
        by_method(summary, each)
        for each in (summary["mean"], spreads(summary, style), summary["n"])
    )
    shown = style.spread if spread.notna().any(axis=None) else None
    sentences = [describe_means(dataset, metric, n.max(axis=1), shown)]
    if averaged:
        sentences = [f"Mean {scale_of(metric)[1]}"]
    elif undefined := statistics.count_not_finite(dataset, metric):
        sentences.append(
            f"It is undefined or infinite in {undefined:,} cells, and means skip the undefined"
        )
    marks = pd.DataFrame("", means.index, means.columns, object)
    if ranked:
        sentences.append("The best in each row is in bold")
    if style.baseline is not None:
        sentences += _mark(marks, dataset, metric, style.baseline, bool(higher), predictions)
    if (short := n.gt(0) & n.lt(n.max(axis=1), axis=0)).any(axis=None):
        marks += np.where(short, _UNFINISHED, "")
        sentences.append(f"{_UNFINISHED} rests on fewer repetitions than the rest of its row")
    rows = (
        _entries(*row, metric, style._replace(spread=shown), higher)
        for row in zip(means.to_numpy(), spread.to_numpy(), marks.to_numpy(), strict=True)
    )
    cells = pd.DataFrame(list(rows), means.index, means.columns)
    if (without := list(n.columns[n.sum() == 0])) and len(without) < n.shape[1]:
        cells = cells.drop(columns=without)
        sentences.append(f"There is no {metric} of {list_some(without)}")
    methods = list(cells)
    if n.max(axis=1).loc[lambda each: each > 0].nunique() > 1:
        cells.insert(len(methods), "n", n.max(axis=1), allow_duplicates=True)
    labels = (flattened := flat(cells)).shape[1] - cells.shape[1]
    table = _floating(sentences, flattened, flat(summary), labels, 0)
    if ranked and len(methods) > 1 and statistics.varying(dataset) == ["dataset"]:
        try:
            return _with_ranks(
                table, methods, scores_of(dataset.sel(classifier=methods), metric, higher)
            )
        except InputError as error:
            return table._replace(caption=f"{table.caption}. There are no mean ranks"), [str(error)]
    return table, []


def _entries(
    means: Iterable[float],
    spread: Iterable[float],
    marks: Iterable[str],
    metric: str,
    style: Style,
    higher: bool | None,
) -> list[object]:
    """All that print as the best does are in bold."""
    texts = [number(each, metric, style.digits) for each in means]
    known = [each for each in texts if each != "-"]
    best = None if higher is None or len(known) < 2 else (max if higher else min)(known, key=float)
    widths = (number(each, metric, style.digits) if style.spread else "-" for each in spread)
    return [
        "-" if text == "-" else Entry(text, width.strip("-"), text == best, mark)
        for text, width, mark in zip(texts, widths, marks, strict=True)
    ]


def _mark(
    marks: pd.DataFrame, dataset: xr.Dataset, metric: str, name: str, higher: bool, kept: Given
) -> list[str]:
    """Fills `marks`, and says what they mean."""
    baseline, found = find_method(name, marks.columns), []
    for label in marks.columns.drop(baseline):
        found.append(rows := compare(dataset, label, baseline, metric, 0.95, kept))
        signs = np.where((rows["difference"] > 0) == higher, _BETTER, _WORSE)
        marks[label] = np.where(rows["p"] < ranks.ALPHA, signs, "").astype(object)
    if not found:
        return []
    tested = (everything := pd.concat(found))[everything["p"].notna()]
    untested = everything["test"].eq(NONE).any()
    if tested.empty:
        return [f"No test against {baseline} applies"]
    return [
        f"Marked are those better ({_BETTER}) or worse ({_WORSE}) than {baseline} at "
        f"{ranks.ALPHA:.0%}, unadjusted, by the {' or the '.join(tested['test'].unique())} test"
        + ", where one applies"
        * bool(untested),
        *cautions(dataset, tested),
    ]


def _with_ranks(table: Table, methods: list[str], scores: Scores) -> tuple[Table, list[str]]:
    means = ranks.mean_ranks(scores)["mean_rank"]
    row = [
        Entry(f"{means[k]:.2f}", is_best=means[k] == means.min()) if k in means else "-"
        for k in methods
    ]
    row = ["mean rank", *row, ""][: table.cells.shape[1]]
    cells = pd.concat([table.cells, pd.DataFrame([row], columns=table.cells.columns)])
    caption = ". ".join([table.caption, *(f"Ranks: {each.rstrip('.')}" for each in scores.remarks)])
    return table._replace(caption=caption, cells=cells, footer=1), scores.remarks


def differences_table(
    dataset: xr.Dataset, a: str, b: str, metric: str, style: Style, predictions: Given = None
) -> Table:
    caption, cells, numbers, *_ = comparison_table(dataset, a, b, metric, style, predictions)
    assert numbers is not None
    labels = cells.columns.get_loc("difference")
    cells = cells.assign(p=numbers["p"].map(p_value), p_holm=numbers["p_holm"].map(p_value))
    cells = cells.drop(columns=["p_holm"] * (len(cells) == 1)).rename(
        columns={"p_holm": "p (Holm)"}
    )
    return _floating([caption], cells, numbers, labels, 2)


def ranks_table(scores: Scores, metric: str, digits: int | None = None) -> Table:
    numbers, test = ranks.mean_ranks(scores), ranks.friedman(scores)
    (n, k), name = scores.values.shape, scale_of(metric)[1]
    cells = pd.DataFrame(
        {
            "mean rank": numbers["mean_rank"].map("{:.2f}".format),
            f"mean {name}": [number(each, metric, digits) for each in numbers["mean"]],
            "times first": numbers["firsts"],
        }
    )
    sentences = [
        f"Ranks by {metric} over {n} data sets, from 1 for the best",
        f"Friedman's χ²({k - 1}) = {test['statistic']:.2f}, {said_p(test['p'])}",
        f"Nemenyi's critical difference at {ranks.ALPHA:.0%} is {test['critical_difference']:.2f}",
        *scores.remarks,
    ]
    return _floating(sentences, flat(cells), flat(numbers), 1, 0)


def pairs_table(scores: Scores, metric: str, digits: int | None = None) -> Table:
    numbers = ranks.pairs(scores).drop(columns="favoured")
    cells = numbers[["wins", "ties", "losses"]].assign(
        difference=[number(each, metric, digits, 1) for each in numbers["difference"]],
        p=numbers["p"].map(p_value),
        **{"p (Holm)": numbers["p_holm"].map(p_value)},
    )
    sentences = [
        f"Each method against each rival over {len(scores.values)} data sets, with the mean "
        f"difference of {scale_of(metric)[1]}",
        "Wilcoxon's signed-rank test"
        + f", with Holm's adjustment over all {len(cells)} pairs" * (len(cells) > 1),
        *scores.remarks,
    ]
    return _floating(sentences, flat(cells), flat(numbers), 0, 0)._replace(labels=2)


def said_p(p: float) -> str:
    text = p_value(p)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def data_table(dataset: xr.Dataset) -> Table:
    entries, sketches = statistics.study_of(dataset).get("data", {}), sketches_of(dataset)
    if not sketches:
        raise InputError("The results hold no description of their data.")
    rows = []
    for each in sketches:  # format 1 knows only the shape of a fixed table
        entry = entries.get(each["at"].get("dataset", ""), {}).get("fingerprint", {})
        shape = dict(zip(("rows", "features"), entry.get("shape", ()), strict=False))
        rows.append(each.get("facts", shape))
    places = pd.DataFrame([each["at"] for each in sketches], dtype=object)
    facts = pd.DataFrame(rows, dtype="Int64").drop(columns="missing numbers", errors="ignore")
    cells = facts.loc[:, facts.any()].map("{:,}".format, na_action="ignore")
    if "missing cells" in cells:
        shares = 100 * facts["missing cells"] / facts["rows"] / facts["features"]
        cells["missing cells"] = shares.map(_share, na_action="ignore")
    cells = cells.rename(columns={"missing cells": "missing (%)"})
    places = places.rename(columns=lambda name: f"{name} (grid)" if name in facts else name)
    numbers, cells = (pd.concat([places, each], axis=1) for each in (facts, cells))
    sentences = ["The data", "The sizes of classes are in rows" * ("classes" in facts)]
    fixed = (cells.shape[1] - places.shape[1] - 1) * (len(cells) > 1)
    return _floating(
        sentences, cells.fillna("-").astype(str), numbers, places.shape[1], max(0, fixed)
    )


def _share(percent: float) -> str:
    return "0" if not percent else "<0.1" if percent < 0.05 else f"{percent:.1f}"
