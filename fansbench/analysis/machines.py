"""Says when times come from unlike machines, and so cannot be compared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import xarray as xr

from ..labels import TIMED_ON, TIMES, list_some, plain_spelling
from .tables.table import ResultTable, join_sentences


def describe_unlike_machines(
    dataset: xr.Dataset, variables: Iterable[str], pair: Sequence[str] | None = None
) -> list[str]:
    """Give a sentence if a variable is a time, and the methods, or a pair, had several CPUs."""
    if TIMED_ON not in dataset.coords or {"seconds", *TIMES}.isdisjoint(variables):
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


def with_unlike_machines(
    table: ResultTable,
    dataset: xr.Dataset,
    variables: Iterable[str],
    pair: Sequence[str] | None = None,
) -> ResultTable:
    """Add that sentence to a table's caption, and to its warnings, as CSV has no caption."""
    sentences = describe_unlike_machines(dataset, variables, pair)
    if not sentences:
        return table
    caption = join_sentences([table.caption, *sentences])
    return replace(table, caption=caption, left_out=(*table.left_out, *sentences))
