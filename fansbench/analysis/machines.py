"""Says when times come from unlike machines, and so cannot be compared."""

from collections import defaultdict
from collections.abc import Iterable

import xarray as xr

from ..labels import TIMED_ON, TIMES, list_some


def describe_unlike_machines(dataset: xr.Dataset, variables: Iterable[str]) -> list[str]:
    """Give a sentence if any of the variables is a time, and the cells have several CPU types."""
    if TIMED_ON not in dataset.coords or {"seconds", *TIMES}.isdisjoint(variables):
        return []
    cpus, methods = xr.broadcast(dataset[TIMED_ON], dataset["classifier"])
    methods_by_cpu = defaultdict(list)
    for cpu, method in dict.fromkeys(zip(cpus.values.flat, methods.values.flat, strict=True)):
        if cpu and isinstance(cpu, str):  # an unfinished cell has "", and an outer join gives NaN
            methods_by_cpu[cpu].append(method)
    if len(methods_by_cpu) < 2:
        return []
    listed = "; ".join(f"{list_some(labels)} on {cpu}" for cpu, labels in methods_by_cpu.items())
    return [f"The times come from unlike machines, and cannot be compared: {listed}"]
