"""How one fit grows with the data, in CPU time on one thread."""

import cProfile
import pstats
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from typing import Any

import numpy as np
from tools import Row, classifier, data, fit_and_score, median_cpu

from fansbench.classifiers.kernels import pairs


def _measure(method: str, options: Row, name: str, parameters: Row, runs: int) -> Row:
    work = fit_and_score(classifier(method, 3, **options), data(name, **parameters))
    seconds, accuracy = median_cpu(work, runs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"seconds": seconds, "peak MB": peak, "accuracy %": 100 * accuracy}


def _in_own_process(*arguments: Any) -> Row:
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_measure, *arguments).result()


def _with_time_ratios(table: list[Row]) -> Iterator[Row]:
    """Add each row's time as a multiple of the first row's."""
    for row in table:
        yield {**row, "time ratio": row["seconds"] / table[0]["seconds"]}


def collinear(runs: int) -> Iterator[Row]:
    """Fan et al.'s nearly collinear examples against their Example 1: p = 1000, L = 3."""
    examples = {"example1": {"rho": 0}, "example2": {"rho": 0.9}, "example4": {}}
    for method in ("PLR", "FANS", "FANS2"):
        table = []
        for name, parameters in examples.items():
            measured = _measure(method, {}, name, {**parameters, "train_fraction": 0.5}, runs)
            table.append({"method": method, "data": name, **measured})
        yield from _with_time_ratios(table)


def rows(runs: int) -> Iterator[Row]:
    """Training rows, with a third as many to predict: example2, p = 20, L = 3."""
    for method in ("FANS", "AODE-FANS"):
        table = []
        for count, algorithm in ((20_000, "auto"), (20_000, "exact"), (200_000, "auto")):
            size = {"n": count * 2 // 3, "p": 20}
            measured = _in_own_process(method, {"algorithm": algorithm}, "example2", size, runs)
            table.append({"method": method, "rows": count, "algorithm": algorithm, **measured})
        yield from _with_time_ratios(table)


def tails(runs: int) -> Iterator[Row]:
    """Binned against exact densities at 20,000 rows of Cauchy noise, 1% of it a million-fold."""
    rng = np.random.default_rng(0)
    sample = data("example2", n=13_333, p=20)
    for X in (sample.X, sample.X_test):
        X += 0.3 * rng.standard_cauchy(X.shape) * np.where(rng.random(X.shape) < 0.01, 1e6, 1)
    for method, algorithm in product(("FANS", "AODE-FANS"), ("auto", "exact")):
        work = fit_and_score(classifier(method, 3, algorithm=algorithm), sample)
        seconds, accuracy = median_cpu(work, runs)
        yield {
            "method": method,
            "algorithm": algorithm,
            "seconds": seconds,
            "accuracy %": 100 * accuracy,
        }


def features(runs: int) -> Iterator[Row]:
    """Features, at 200 training rows: binary, L = 3."""
    for method, counts in (("FANS", (1000, 10_000)), ("AODE-FANS", (1000, 2000))):
        table = []
        for count in counts:
            measured = _in_own_process(method, {}, "binary", {"n": 134, "p": count}, runs)
            table.append({"method": method, "features": count, **measured})
        yield from _with_time_ratios(table)


def kernel(runs: int) -> Iterator[Row]:
    """The whole pair-density kernel against BLAS's float32 matrix product."""
    rng = np.random.default_rng(0)
    square = rng.random((1000, 1000), np.float32)
    peak = 2 * 1000**3 / median_cpu(lambda: square @ square, 5 * runs)[0]
    for n_features, n_rows, n_points in ((20, 112, 375), (100, 112, 375), (1000, 150, 50)):
        sample = rng.normal(size=(n_features, n_rows))
        points = rng.normal(size=(n_features, n_points))
        centre = np.zeros(n_features)
        bandwidth = np.ones(n_features)
        work = partial(pairs.log_pair_sums, sample, centre, bandwidth, points, 1e-4)
        seconds = median_cpu(work, 5 * runs)[0]
        # This counts only the pairs that are needed.
        rate = n_points * n_rows * n_features * (n_features - 1) / seconds
        yield {
            "features": n_features,
            "sample rows": n_rows,
            "GFLOP/s": rate / 1e9,
            "sgemm GFLOP/s": peak / 1e9,
            "share %": 100 * rate / peak,
        }


def stages(runs: int) -> Iterator[Row]:
    """Where the time of an AODE-FANS2 fit and prediction goes, in %."""
    functions = {
        "pair densities": "summed_pair_ratios",
        "densities": "log_ratios",
        "lasso": "fit_lasso",
    }
    for name in ("binary", "multiclass", "spam", "segment"):
        work = fit_and_score(classifier("AODE-FANS2", 3), data(name))
        work()
        with cProfile.Profile() as profile:
            for _ in range(runs):
                work()
        stats = pstats.Stats(profile).get_stats_profile()
        shares = {
            stage: 100 * stats.func_profiles[function].cumtime / stats.total_tt
            for stage, function in functions.items()
        }
        yield {"data": name, **shares, "the rest": 100 - sum(shares.values())}
