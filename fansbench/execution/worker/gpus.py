"""Gives each worker that we start one of the GPUs that CUDA_VISIBLE_DEVICES lists."""

import itertools
import os
import re
from functools import cache

_VARIABLE = "CUDA_VISIBLE_DEVICES"
_DEVICE = re.compile(r"\d+|(GPU|MIG)-.+")


@cache  # a second call would find only the GPU that the first has left
def take_gpu(worker_name: str) -> str | None:
    """Hide all GPUs but one from this process. Return a notice if it has to be shared.

    Call it before any user's code can start CUDA. The choice follows from the worker's name, which
    its replacement has too.
    """
    gpus = _listed_gpus()
    if not gpus:
        return None
    number = _number_of(worker_name)
    os.environ[_VARIABLE] = gpus[number % len(gpus)]
    if number < len(gpus):
        return None
    return (
        f"There are more workers than the {len(gpus)} GPU(s) in {_VARIABLE}, so they share "
        "them. If a method uses a GPU, start one worker for each, by --workers or --threads."
    )


def _listed_gpus() -> list[str]:
    """List the devices up to the first invalid one, such as -1, as CUDA does."""
    entries = [entry.strip() for entry in os.environ.get(_VARIABLE, "").split(",")]
    return list(itertools.takewhile(_DEVICE.fullmatch, entries))


def _number_of(worker_name: str) -> int:
    """Find a worker's number on its machine or in its job. Dask gives a job's only worker none."""
    suffix = worker_name.removeprefix(os.environ.get("FANSBENCH_JOB", ""))
    return int(suffix.removeprefix("-") or 0)
