import numpy as np
import pandas as pd
import pytest

from fansbench.analysis.stats.comparison import cautions
from fansbench.resampling.schemes.hold_out import hold_out


@pytest.mark.parametrize("stratify", [True, False])
def test_a_split_parts_the_rows(stratify):
    y = np.repeat([0, 1], [92, 8])
    splits = [hold_out(y, 0.75, stratify, np.random.default_rng(seed)) for seed in range(20)]
    for train, test in splits:
        assert (sorted([*train, *test]), len(train)) == (list(range(100)), 75)
    assert ({y[each.train].sum() for each in splits} == {6}) == stratify


def test_a_small_share_still_trains_on_every_class():
    y = np.array(["common"] * 20 + ["rare"] * 4)
    train, _ = hold_out(y, 0.1, True, np.random.default_rng(0))
    assert sorted(y[train]) == ["common", "common", "rare"]


def test_cautions_come_in_one_order_whichever_schemes_have_them():
    tests = ["paired t over rows", "corrected t over rows", "none applies"]
    table = pd.DataFrame({"test": tests, "difference": 0.1})
    none, test_set = cautions(table)
    assert none.startswith("No test applies")
    assert "these fitted models" in test_set
    assert cautions(table.loc[[1]]) == []
