"""Calibration and thresholds, against scikit-learn, SciPy and the textbook formulas."""

import numpy as np
import pandas as pd
import pytest
from in_process import run_here
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from toys import blobs

import fansbench
from fansbench import Data, InputError, Study
from fansbench.analysis.stats import calibration
from fansbench.analysis.stats.outcomes import Outcomes, outcomes_by_point
from fansbench.analysis.stats.thresholds import thresholds


def outcomes(probabilities, happened, units=None):
    rows = np.arange(len(happened))
    units = rows if units is None else units
    return Outcomes(1, np.asarray(probabilities, float), np.asarray(happened, bool), rows, units)


def overconfident(n=400):
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 2, n)
    return outcomes(expit(logits), rng.random(n) < expit(0.5 * logits))


def width(estimate):
    return estimate.high - estimate.low


def test_slope_and_intercept_are_those_of_logistic_regressions():
    sample = overconfident()
    logits, y = logit(sample.probabilities), sample.happened
    model = LogisticRegression(C=1e12, tol=1e-10).fit(logits[:, None], y)
    design = np.c_[np.ones(len(y)), logits]
    fitted = model.predict_proba(logits[:, None])[:, 1]
    bread = np.linalg.inv(design.T @ np.diag(fitted * (1 - fitted)) @ design)
    sandwich = bread @ design.T @ np.diag((y - fitted) ** 2) @ design @ bread * 400 / 399
    margin = stats.t.ppf(0.975, 399) * np.sqrt(max(bread[1, 1], sandwich[1, 1]))
    expected = model.coef_.item() + np.array([0, -margin, margin])
    np.testing.assert_allclose(calibration.slope(sample), expected, atol=1e-6)

    shift = optimize.minimize_scalar(lambda shift: sk.log_loss(y, expit(logits + shift))).x
    assert calibration.intercept(sample).value == pytest.approx(shift, abs=1e-6)


@pytest.mark.parametrize(
    "estimate", [calibration.slope, calibration.intercept, calibration.observed_share]
)
def test_repetitions_and_copies_within_a_group_narrow_nothing(estimate):
    once = overconfident()
    repeated = once.take(np.tile(once.rows, 10))
    np.testing.assert_allclose(estimate(repeated), estimate(once), atol=1e-7)
    renumbered = repeated._replace(rows=np.arange(4000), units=np.arange(4000), hidden_copies=10)
    np.testing.assert_allclose(estimate(renumbered), estimate(once), atol=1e-3)
    in_groups = repeated._replace(rows=np.arange(4000))
    assert width(estimate(in_groups)) == pytest.approx(width(estimate(once)), rel=0.1)


def test_a_bin_has_wilsons_interval_and_without_events_counts_its_groups():
    happened = np.arange(5000) < 40
    expected = stats.binomtest(40, 5000).proportion_ci(method="wilson")
    found = calibration.observed_share(outcomes(np.zeros(5000), happened))
    np.testing.assert_allclose(found, [0.008, *expected], rtol=1e-3)
    found = calibration.observed_share(
        outcomes(np.zeros(5000), happened & False, np.arange(5000) // 5)
    )
    expected = stats.binomtest(0, 1000).proportion_ci(method="wilson")
    np.testing.assert_allclose(found, [0, *expected], rtol=1e-2, atol=1e-12)


def test_ties_stay_in_one_bin_and_certainties_count_for_the_intercept_alone():
    sample = overconfident()
    with_zeros = outcomes(
        np.r_[sample.probabilities, np.zeros(600)], np.r_[sample.happened, np.arange(600) < 9]
    )
    assert [len(part.rows) for part in calibration.bins(with_zeros)] == [600, 100, 100, 100, 100]
    assert calibration.slope(with_zeros) == calibration.slope(sample)
    shifted = expit(logit(sample.probabilities) + calibration.intercept(with_zeros).value)
    assert shifted.sum() == pytest.approx(with_zeros.happened.sum())


@pytest.mark.parametrize("probabilities", [[0, 1, 0, 1], [0.3] * 4, [0.1, 0.2, 0.7, 0.8]])
def test_certain_constant_or_separating_probabilities_have_no_slope(probabilities):
    assert np.isnan(calibration.slope(outcomes(probabilities, [0, 0, 1, 1]))).all()


@pytest.fixture(scope="module")
def rare(tmp_path_factory):
    """3% of the rows are of the positive class, which is the first."""
    rng = np.random.default_rng(0)
    is_event = np.arange(700) < 21
    X = rng.normal(size=(700, 2)) + is_event[:, None]
    data = Data(X, np.where(is_event, "died", "lived"), groups=np.arange(700) % 200)
    study = Study(data, methods=["naive-bayes", "svm", "knn"], cv=2, repetitions=2, positive="died")
    folder = tmp_path_factory.mktemp("rare")
    return run_here(study, out=folder), fansbench.load_predictions(folder)


def test_the_rates_are_scikit_learns_at_thresholds_that_suit_the_prevalence(rare):
    ds, predictions = rare
    table = thresholds(ds)
    assert table.index.unique("classifier").tolist() == ["naive-bayes", "knn"]
    assert table.loc["knn"].index.tolist() == [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    for (method, threshold), row in table.drop(columns="positive").iterrows():
        rows = predictions[predictions.classifier == method]
        y, treated = rows.y_true == "died", rows["died"] >= threshold
        tn, fp, fn, tp = sk.confusion_matrix(y, treated, normalize="all").ravel()
        precision = sk.precision_score(y, treated, zero_division=np.nan)
        odds = threshold / (1 - threshold)
        expected = [
            tp / (tp + fn),
            tn / (tn + fp),
            precision,
            tp - odds * fp,
            0.03 - odds * 0.97,
            0,
        ]
        np.testing.assert_allclose(row, expected, atol=1e-12)
    selected = thresholds(ds.sel(classifier="knn"), predictions, at=0.2)
    pd.testing.assert_frame_equal(selected, table.loc[[("knn", 0.2)]])


def test_the_figures_show_the_tables(rare):
    ds, _ = rare
    row = ds.fans.calibration().loc["naive-bayes"]
    axes = ds.fans.plot("calibration").axes
    legend = axes[0].get_legend().get_texts()[0].get_text()
    assert f"slope {row.slope:.2f} ({row.slope_low:.2f} to {row.slope_high:.2f})" in legend
    assert axes[0].get_xlim()[1] < 0.5
    benefit = ds.fans.plot("thresholds").axes[3]
    x, y = benefit.lines[1].get_data()
    np.testing.assert_allclose(y, ds.fans.thresholds(x).loc["knn", "net_benefit"])


def test_units_are_groups_or_rows_and_drawn_tables_have_new_ones(rare):
    (found,) = outcomes_by_point(rare[0], None, None)
    assert [len(set(ids)) for ids in (found.fullest.rows, found.fullest.units)] == [700, 200]
    study = Study(blobs, methods="knn", grid={"classes": [2, 3]}, cv=2, repetitions=2)
    ds = run_here(study, predictions=True)
    two, three = (found.fullest for found in outcomes_by_point(ds, None, None))
    assert (len(set(two.units)), two.label, three.label) == (120, 1, None)
    assert three.happened.mean() == pytest.approx(ds.accuracy.sel(classes=3).mean())
    assert ds.fans.calibration().index.tolist() == [("knn", 2), ("knn", 3)]
    with pytest.raises(InputError, match="Name the class with positive="):
        thresholds(ds)
    assert thresholds(ds, at=0.5, positive=0).treat_all.tolist() == pytest.approx([0, -1 / 3])


def test_a_function_that_resamples_one_table_counts_as_one_repetition():
    X, y = blobs(np.random.default_rng(0))

    def subsample(rng):
        rows = rng.permutation(60)[:50]
        return X[rows], y[rows]

    with pytest.warns(UserWarning, match="recur"):
        ds = run_here(Study(subsample, methods="knn", repetitions=3))
    (found,) = outcomes_by_point(ds, None, None)
    assert found.fullest.hidden_copies == 3


def test_bad_input_is_named(rare):
    ds, _ = rare
    for at in (0, [0.1, 5], "low", []):
        with pytest.raises(InputError, match="between 0 and 1"):
            thresholds(ds, at=at)
    with pytest.raises(InputError, match="No finished cell has probabilities"):
        calibration.calibration(ds.sel(classifier="svm"))
    with pytest.raises(InputError, match="Did you mean 'died'"):
        thresholds(ds, positive="dead")


def test_without_a_positive_class_the_rarer_is_taken_and_named():
    X = np.random.default_rng(0).normal(size=(100, 2))
    data = {
        "a": (X, np.where(np.arange(100) < 10, "died", "lived")),
        "b": (X, np.where(np.arange(100) < 10, "yes", "no")),
    }
    ds = run_here(Study(data, methods="naive-bayes", cv=2))
    rates = ds.fans.thresholds(0.5)
    assert rates.treat_all.tolist() == pytest.approx([0.1 - 0.9] * 2)
    assert rates.positive.tolist() == ds.fans.calibration().positive.tolist() == ["died", "yes"]
    first = ds.sel(dataset="a")
    for kind in ("thresholds", "calibration"):
        assert "class died" in first.fans.table(of=kind)
        assert "class lived" in first.fans.table(of=kind, positive="lived")
        assert "class yes" in ds.fans.table(of=kind)
    assert first.fans.plot("calibration").axes[0].get_xlabel() == "probability of class died"
