"""python benchmarks/run.py [NAME ...] [--runs N]: prints a Markdown table for each benchmark.

The peers need R: apt-get install --no-install-recommends r-base-core r-cran-glmnet
libopenblas0-pthread
"""

import argparse
import os
import sys
from importlib import import_module

from tabulate import tabulate

BENCHMARKS = {
    "peers": ["fits", "repetition", "lasso"],
    "sizes": ["collinear", "rows", "tails", "features", "kernel", "stages"],
    "scheduling": [
        "workers",
        "cells",
        "loading",
        "keeping",
        "slots",
        "uneven",
        "pairs",
        "estimate",
    ],
    "startup": ["commands", "compilation"],
    "large": ["large"],
    "soak": ["soak"],
    "suites": ["reading", "holding", "report", "leaderboard"],
    "boosted": ["ebm", "sixteen", "paper", "fit_times", "growth"],
    "readable": ["noise", "bands", "copies"],
    "false_positives": ["false_positives", "real_path"],
    "unsteady": ["unsteady"],
    "model_traits": ["model_traits"],
    "copied_rows": ["copied_rows"],
    "choosing": ["choosing"],
}


def main() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # before numpy loads
    modules = {name: module for module, names in BENCHMARKS.items() for name in names}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(modules)}; by default all")
    parser.add_argument("--runs", type=int, default=3, help="each figure is a median of so many")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(modules):
        parser.error(f"unknown benchmarks: {', '.join(unknown)}")
    for name in arguments.names or modules:
        benchmark = getattr(import_module(modules[name]), name)
        rows = []
        for row in benchmark(arguments.runs):
            rows.append(row)
            print(row, file=sys.stderr, flush=True)  # R takes minutes for some
        table = tabulate(rows, "keys", "github", floatfmt=".4g")
        print(f"## {name}\n\n{benchmark.__doc__}\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
