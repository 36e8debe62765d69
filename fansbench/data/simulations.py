"""Simulates data, with `n` rows in each class and `p` features. docs/simulations.md has how."""

from numbers import Real

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, whole_number

Doubles = NDArray[np.float64]
Labelled = tuple[Doubles, NDArray[np.int64]]

# Raise this with any change to what a seed draws.
SIMULATIONS_REVISION = 1
INFORMATIVE = 10

# Each class is an equal mixture of normals: (mean of the informative features, correlated?).
MIXTURES = (
    ((3, True),),
    ((0, False), (6, True)),
    ((1, False), (5, True)),
    ((2, False), (4, True)),
)


def check_parameters(rho: float = 0.0, n: int = 4, p: int = 1, n_test: int = 1) -> None:
    if not isinstance(rho, Real) or not 0 <= rho < 1:
        raise InputError(f"rho must be at least 0 and less than 1, not {rho!r}.")
    whole_number("n", n, 4)
    whole_number("p", p, 1)
    whole_number("n_test", n_test, 1)


def _labelled(*classes: Doubles) -> Labelled:
    """Stack the equally many rows of each class, and number the classes from 1."""
    labels = np.arange(1, len(classes) + 1)
    return np.concatenate(classes), np.repeat(labels, len(classes[0]))


def _equicorrelated(rng: np.random.Generator, rho: float | Doubles, n: int, p: int) -> Doubles:
    independent = rng.standard_normal((n, p))
    common = rng.standard_normal((n, 1))
    return np.asarray(np.sqrt(1 - rho) * independent + np.sqrt(rho) * common)


def _mixtures(rng: np.random.Generator, classes: int, rho: float, n: int, p: int) -> Labelled:
    blocks = []
    for components in MIXTURES[:classes]:
        drawn = np.array(components)[rng.integers(len(components), size=n)]
        means, is_correlated = np.hsplit(drawn, 2)
        block = _equicorrelated(rng, rho * is_correlated, n, p)
        block[:, :INFORMATIVE] += means
        blocks.append(block)
    return _labelled(*blocks)


def binary(rng: np.random.Generator, rho: float = 0.5, n: int = 300, p: int = 100) -> Labelled:
    return _mixtures(rng, 2, rho, n, p)


def multiclass(rng: np.random.Generator, rho: float = 0.5, n: int = 300, p: int = 100) -> Labelled:
    return _mixtures(rng, 4, rho, n, p)


def _shift_second_half(X: Doubles) -> Labelled:
    first, second = np.split(X, 2)
    second[:, :INFORMATIVE] += 1
    return _labelled(first, second)


def example1(rng: np.random.Generator, rho: float = 0.0, n: int = 600, p: int = 1000) -> Labelled:
    X = rng.standard_normal((p, 2 * n))
    for j in range(1, p):
        X[j] = rho * X[j - 1] + np.sqrt(1 - rho**2) * X[j]
    return _shift_second_half(X.T)


def example2(rng: np.random.Generator, rho: float = 0.5, n: int = 600, p: int = 1000) -> Labelled:
    return _shift_second_half(_equicorrelated(rng, rho, 2 * n, p))


def example3(rng: np.random.Generator, rho: float = 0.0, n: int = 600, p: int = 1000) -> Labelled:
    return binary(rng, rho, n, p)


def example4(rng: np.random.Generator, n: int = 600, p: int = 1000) -> Labelled:
    if p < 2:
        raise InputError("example4 needs p of at least 2: on a line the ball fills the cube.")
    ball = rng.standard_normal((n, p))
    ball *= rng.random((n, 1)) ** (1 / p) / np.linalg.norm(ball, axis=1, keepdims=True)
    cube = np.zeros((n, p))
    in_ball = np.ones(n, bool)
    while in_ball.any():
        cube[in_ball] = rng.uniform(-1, 1, (in_ball.sum(), p))
        in_ball = np.linalg.norm(cube, axis=1) <= 1
    return _labelled(ball, cube)


def example5(rng: np.random.Generator, n: int = 600, p: int = 1000) -> Labelled:
    if p < 3:
        raise InputError("example5 needs p of at least 3.")
    X = rng.standard_normal((2 * n, p))
    should_be_outside = np.arange(2 * n) >= n
    while True:  # draw each row again until it lies in its class's region
        is_wrong = is_in_outer_region(X) != should_be_outside
        if not is_wrong.any():
            return _labelled(*np.split(X, 2))
        X[is_wrong, :3] = rng.standard_normal((is_wrong.sum(), 3))


def is_in_outer_region(X: Doubles) -> NDArray[np.bool_]:
    """Say which rows are of the second class of example5."""
    return np.asarray(X[:, 0] ** 2 * np.sqrt(X[:, 1] ** 2 + X[:, 2] ** 4 + 1) >= 0.75)


def relevant_features(name: str, p: int) -> NDArray[np.intp]:
    """List the features whose own distribution differs between the classes."""
    count = {"example4": p, "example5": 3}.get(name, INFORMATIVE)
    return np.arange(min(p, count))


SIMULATIONS = {
    function.__name__: function
    for function in (binary, multiclass, example1, example2, example3, example4, example5)
}
