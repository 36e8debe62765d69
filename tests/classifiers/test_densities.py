import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fansbench.classifiers.densities import Densities, DensityOptions, Scaling

COLUMNS = {
    "normal": lambda rng, y: rng.normal(y),
    "heavy tails": lambda rng, y: rng.standard_cauchy(len(y)) + y,
    "counts": lambda rng, y: rng.poisson(0.4 + y),
    "near zeros": lambda rng, y: rng.normal(3 * y) * np.where(rng.random(len(y)) < 0.8, 1e-9, 1),
    "constant in a class": lambda rng, y: y * rng.normal(size=len(y)),
    "narrow in a class": lambda rng, y: 5 + rng.normal(size=len(y)) * np.where(y, 1, 1e-7),
    "codes": lambda rng, y: np.where(rng.random(len(y)) < 0.1, -9999, rng.normal(y)),
    "outliers": lambda rng, y: rng.normal(y) * np.where(rng.random(len(y)) < 0.03, 1e4, 1),
}


def draw(seed, n, kinds, points=40):
    rng = np.random.default_rng(seed)
    y = np.arange(n + points) % 2
    X = np.column_stack([COLUMNS[kind](rng, y) for kind in kinds]).astype(float)
    X = X[:, np.ptp(X[:n], axis=0) > 0]
    return X[:n], y[:n], X[n:]


def errors(X, y, new, algorithm, floor=0.01, bandwidth=1.0):
    """The differences from the oracle in u, and in b."""
    scaling = Scaling(X.T, y == 1)
    densities = Densities(scaling(X.T), y == 1, DensityOptions(floor, bandwidth, algorithm))
    at = scaling(new.T)
    plain = oracle.scale(X, y, X), y, oracle.scale(X, y, new), floor, bandwidth
    eligible, b = oracle.pair_ratios(*plain)
    assert list(densities.eligible) == list(eligible)
    in_b = [0.0]
    if q := len(eligible):
        earlier, later = densities.summed_pair_ratios(at)
        in_b += [
            abs(earlier.T - np.tril(b, -1).sum(axis=2)).max() / (q - 1),
            abs(later.T - np.triu(b, 1).sum(axis=2)).max() / (q - 1),
        ]
        for k in {0, q // 2, q - 1}:
            in_b.append(abs(densities.pair_ratios_with(k, at).T - np.delete(b[:, k], k, 1)).max())
    return abs(densities.log_ratios(at).T - oracle.log_ratios(*plain)).max(), max(in_b)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 1000),
    n=st.sampled_from([2, 3, 8, 33, 120, 700]),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), max_size=36),
    floor=st.sampled_from([0.01, 1e-4]),
    bandwidth=st.sampled_from([1.0, 0.3]),
)
def test_exact_kernels_match_the_oracle(seed, n, kinds, floor, bandwidth):
    assert max(errors(*draw(seed, n, ["normal", *kinds]), "exact", floor, bandwidth)) < 1e-3


def test_exact_kernels_match_the_oracle_across_blocks_of_features_and_rows():
    assert max(errors(*draw(0, 400, ["normal"] * 141, points=5), "exact")) < 1e-3


def test_exact_kernels_keep_their_digits_on_a_large_sample():
    assert max(errors(*draw(0, 60_000, list(COLUMNS), points=12), "exact")) < 1e-3


def test_binned_kernels_hold_up_on_heavy_tails_and_outliers():
    in_u, in_b = errors(*draw(1, 6000, list(COLUMNS), points=300), "binned")
    assert in_u < 0.01
    assert in_b < 0.5  # at lone points whose density is near the floor


@pytest.mark.parametrize(("rows", "expected"), [(2499, "exact"), (2500, "binned")])
def test_auto_bins_only_large_samples(rows, expected):
    X, y, new = draw(0, rows, ["normal"])
    auto, chosen = (
        Densities(X.T, y == 1, DensityOptions(0.01, 1.0, name)).log_ratios(new.T.copy())
        for name in ("auto", expected)
    )
    assert (auto == chosen).all()
