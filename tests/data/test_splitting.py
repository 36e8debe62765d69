import numpy as np
import pandas as pd
import pytest

from fansbench import InputError
from fansbench.data.splitting import encode, split
from fansbench.data.table import from_arrays


def test_filling_and_encoding_use_the_training_rows_alone():
    frame = pd.DataFrame({"x": [1, 3, np.nan, 900, 900, np.nan], "t": [*"abbcc", None]})
    X, names = encode(from_arrays(frame, [0, 1] * 3), np.arange(3))
    assert names == ["x", "t=b", "t=a"]
    assert X.tolist() == [[1, 0, 1], [3, 1, 0], [2, 1, 0], [900, 0, 0], [900, 0, 0], [2, 0, 0]]


@pytest.mark.parametrize("stratify", [True, False])
def test_a_split_parts_the_rows(stratify):
    table = from_arrays(np.arange(100.0)[:, None], np.repeat([0, 1], [92, 8]))
    samples = [split(table, 0.75, stratify, np.random.default_rng(seed)) for seed in range(20)]
    for each in samples:
        assert sorted(np.r_[each.X_train, each.X_test].ravel()) == list(range(100))
        assert ((each.X_train.ravel() >= 92) == each.y_train).all()
        assert len(each.y_train) == 75
    assert ({each.y_train.sum() for each in samples} == {6}) == stratify


def test_a_class_that_a_split_would_starve_is_named():
    table = from_arrays(np.arange(24.0)[:, None], ["common"] * 20 + ["rare"] * 4)
    with pytest.raises(InputError, match="Class rare has 4 rows"):
        split(table, 0.2, True, np.random.default_rng(0))


def test_a_checksum_ignores_the_order_of_rows_and_nothing_else():
    X, y = np.eye(6), np.arange(6) % 2
    sums = [from_arrays(*each).checksum() for each in ((X, y), (X[::-1], y[::-1]), (X, y[::-1]))]
    assert sums[0] == sums[1] != sums[2]
