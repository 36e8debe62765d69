"""Says when numbers mislead: times from unlike machines, and scores on copied rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import xarray as xr

from ..labels import COPIED, TIMED_ON, describe_point, is_time, list_some, plain_spelling
from .stats.statistics import marked, places
from .tables.table import ResultTable, join_sentences

PREDICTIONS = "predictions"  # stands for the variable, in a table or figure that is of no metric


def describe_caveats(
    dataset: xr.Dataset, variables: Iterable[str], pair: Sequence[str] | None = None
) -> list[str]:
    """Give a sentence for each reason to doubt these variables, of all methods or of a pair."""
    are_times = list(map(is_time, variables))
    sentences = []
    if any(are_times):
        sentences += _describe_unlike_machines(dataset, pair)
    if not all(are_times):
        sentences += _describe_copied_rows(dataset)
    return sentences


def _describe_copied_rows(dataset: xr.Dataset) -> list[str]:
    """Give a sentence if some data has copied rows, which names it unless all data has."""
    is_copied = marked(dataset, COPIED)
    if not is_copied.any():
        return []
    where = ""
    if not is_copied.all():
        by_place = is_copied.to_series()
        copied = [f"({describe_point(at)})" for at in places(by_place[by_place].index)]
        where = f" at {list_some(copied)}"
    return [
        f"Many rows are copies of others{where}, which can flatter a method that memorises rows. "
        "Such data gets no test, and no interval for new data"
    ]


def _describe_unlike_machines(dataset: xr.Dataset, pair: Sequence[str] | None) -> list[str]:
    if TIMED_ON not in dataset.coords:
        return []
    cpus, methods = xr.broadcast(dataset[TIMED_ON], dataset["classifier"])
    methods_by_cpu = defaultdict(list)
    for cpu, method in dict.fromkeys(zip(cpus.values.flat, methods.values.flat, strict=True)):
        is_timed = cpu and isinstance(cpu, str)  # an outer join gives NaN
        if is_timed and (not pair or plain_spelling(method) in map(plain_spelling, pair)):
            methods_by_cpu[cpu].append(method)
    if len(methods_by_cpu) < 2:
        return []
    listed = "; ".join(f"{list_some(labels)} on {cpu}" for cpu, labels in methods_by_cpu.items())
    return [f"The times come from unlike machines, and cannot be compared: {listed}"]


def with_caveats(
    table: ResultTable,
    dataset: xr.Dataset,
    variables: Iterable[str],
    pair: Sequence[str] | None = None,
) -> ResultTable:
    """Add those sentences to a table's caption, and to its warnings, as CSV has no caption."""
    sentences = describe_caveats(dataset, variables, pair)
    if not sentences:
        return table
    caption = join_sentences([table.caption, *sentences])
    return replace(table, caption=caption, left_out=(*table.left_out, *sentences))
