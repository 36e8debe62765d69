"""Data functions that simulate new rows, and ones that resample a table."""

import itertools

import numpy as np
import pandas as pd
from scipy import sparse


def normal(rng, n=200, p=3):
    return rng.normal(size=(n, p)), np.arange(n) % 2


def binary(rng, n=200, p=6):
    X = rng.integers(0, 2, (n, p))
    return X, rng.random(n) < 0.1 + 0.4 * X[:, :2].sum(axis=1)


def binary_by_class(rng):
    y = rng.integers(0, 2, 200)
    return (rng.random((200, 8)) < 0.2 + 0.6 * y[:, None]).astype(int), y


def counts(rng):
    return rng.poisson(0.5, (200, 6)), np.arange(200) % 2


def with_text(rng, n):
    X, y = normal(rng, n)
    return pd.DataFrame({"size": X[:, 0], "town": rng.choice(list("abcdefgh"), n)}), y


def factorial(rng):
    X = np.array(list(itertools.product(range(3), repeat=6)))
    return X, X.sum(axis=1) > 6


def scattered(rng, n):
    X, y = normal(rng, n)
    return sparse.csr_matrix(X), y


def sampler(simulate, size, replace, **options):
    X, y = simulate(np.random.default_rng(0), **options)

    def sample(rng):
        rows = rng.choice(len(y), size, replace=replace)
        return (X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]), y[rows]

    return sample


# Each function, and whether it counts as resampling one table.
CASES = {
    "normal": (normal, False),
    "binary": (binary, False),
    "binary by class": (binary_by_class, False),
    "many binary": (lambda rng: binary(rng, p=20), False),
    "counts": (counts, False),
    "too few to tell": (lambda rng: binary(rng, p=3), True),
    "subsample": (sampler(normal, 200, False, n=5000), True),
    "subsample of one column": (sampler(normal, 200, False, n=5000, p=1), True),
    "subsample with text": (sampler(with_text, 200, False, n=5000), True),
    "subsample of a factorial design": (sampler(factorial, 400, False), True),
    "sparse subsample": (sampler(scattered, 200, False, n=5000), True),
    "bootstrap": (sampler(normal, 200, True), True),
    "binary bootstrap": (sampler(binary, 200, True), True),
}
