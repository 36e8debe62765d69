"""A data function that resamples one table is told from one that draws new rows."""

import numpy as np
import pytest
from draws import CASES, normal, sampler
from in_process import run_here

import fansbench
from fansbench.data.arrays import from_arrays
from fansbench.data.recurring_rows import are_from_one_table, tally_rows


@pytest.mark.parametrize("name", CASES)
def test_rows_recur_more_than_their_columns_explain(name):
    draw, is_one_table = CASES[name]
    rng = np.random.default_rng(1)
    tallies = [tally_rows(from_arrays(*draw(rng)), seed, lambda: False) for seed in range(10)]
    assert are_from_one_table(tallies) == is_one_table


@pytest.mark.filterwarnings("ignore:.*rows recur")
@pytest.mark.parametrize("name", ["normal", "subsample"])
def test_the_report_does_not_call_a_resampled_table_fresh(name, tmp_path):
    draw, is_one_table = CASES[name]
    ds = run_here(fansbench.Study(draw, methods="naive-bayes", repetitions=4))
    page = fansbench.report(ds, tmp_path / "report.html").read_text()
    assert ("drawn anew" in page) != is_one_table
    assert ("treated as those of one table" in page) == is_one_table


def test_a_run_marks_it_and_says_so_once(tmp_path):
    X, _ = normal(np.random.default_rng(0))
    data = {
        "subsample": sampler(normal, 200, False, n=1000),
        "shuffled": sampler(normal, 200, False),
        "fixed X": lambda rng: (X, rng.random(200) < 0.5),
        "fresh": lambda rng: normal(rng),
    }
    study = fansbench.Study(data, methods=["majority", "naive-bayes"], repetitions=4)
    with pytest.warns(UserWarning, match="rows recur") as caught:
        ds = run_here(study, out=tmp_path)
    (message,) = [str(warning.message) for warning in caught]
    assert "at (dataset=subsample), as if" in message
    for results in (ds, fansbench.load(tmp_path)):
        assert results.fixed_data.values.tolist() == [True, True, False, False]
        assert results.from_one_table.values.tolist() == [True, True, False, False]
    tests = ds.fans.compare("naive-bayes", "majority")["test"]
    assert (tests == "paired t").tolist() == [False, False, True, True]

    fresh = run_here(fansbench.Study(normal, methods=["majority"], repetitions=2))
    assert "from_one_table" not in fresh.coords
