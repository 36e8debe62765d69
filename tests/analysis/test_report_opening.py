"""What a report says in its opening and its methods paragraph."""

from itertools import takewhile

import numpy as np
import pytest
import xarray as xr
from in_process import run_here
from scipy import stats
from sklearn.naive_bayes import GaussianNB
from toys import blobs

import fansbench
from fansbench import Study
from fansbench.analysis.accessor.outputs import Outputs
from fansbench.analysis.report import protocol
from fansbench.analysis.report.blocks import NamedTable, Paragraph
from fansbench.analysis.report.sections import report_blocks
from fansbench.analysis.report.source import open_source
from fansbench.analysis.report.subject import Subject
from fansbench.analysis.tables.summaries import Style
from fansbench.analysis.tables.table import describe_p


def opening(ds, metric=None, **options):
    blocks = report_blocks(open_source(ds), metric, Style(**options))
    return [block.text for block in takewhile(lambda block: isinstance(block, Paragraph), blocks)]


def simulated(means, **coordinates):
    """Make 12 repetitions on fresh data, around means by method and then by each coordinate."""
    noise = np.random.default_rng(0).normal(0, 0.01, (*np.shape(means), 12))
    values = np.expand_dims(means, -1) + noise - noise.mean(axis=-1, keepdims=True)
    labels = {"classifier": list("abcd")[: len(means)], **coordinates, "repetition": range(12)}
    design = {"fixed_data": False, "test_share": 0.5}
    return xr.Dataset({"accuracy": (list(labels), values)}, labels | design)


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    y = np.arange(400) < 20
    X = rng.normal(size=(400, 3)) + 0.6 * y[:, None]
    methods = {"bayes": GaussianNB(priors=[0.5, 0.5]), "knn": "knn"}
    return run_here(Study((X, y), methods=methods, cv=4, metrics=["roc_auc", "neg_brier_score"]))


def test_the_primary_leads_with_its_interval_and_correction(rare):
    mean, low, high, _ = rare.fans.interval("roc_auc").loc["bayes"]
    corrected = rare.fans.best("roc_auc").loc["bayes", "corrected"]
    assert mean == pytest.approx(rare.roc_auc.mean(["repetition", "fold"]).max())
    assert opening(rare)[0] == (
        f"bayes has the best mean roc_auc, {mean:.3f}, against 0.500 for majority. Its 95% "
        f"interval on new data is {low:.3f} to {high:.3f}. Corrected for having been picked from "
        f"2, it scores {corrected:.3f}."
    )


def test_nothing_below_majority_is_called_best(rare):
    assert rare.accuracy.mean(["repetition", "fold"]).max() <= 0.95
    first, last = opening(rare, "accuracy")
    assert first.startswith("No method beats majority")
    assert "It scores 95.0%" in first
    assert last == "Nothing failed."


def test_a_loss_has_its_own_sign_and_name(rare):
    mean, low, high, _ = rare.fans.interval("neg_brier_score").loc["bayes"]
    assert opening(rare, "neg_brier_score", baseline="bayes")[0] == (
        f"bayes has a mean brier_score of {-mean:.3f}, which does not beat the "
        f"{0.05 * 0.95:.3f} of majority. Its 95% interval on new data is {-high:.3f} to {-low:.3f}."
    )


def test_those_that_could_be_best_are_named():
    assert (
        opening(simulated([0.8, 0.799, 0.6]))[1] == "At 95% confidence, b could also be the best."
    )
    assert opening(simulated([0.8, 0.6]))[1] == "At 95% confidence, no other could be the best."


def test_each_setting_of_the_data_has_its_own_winner():
    ds = simulated([[0.8, 0.8, 0.6], [0.6, 0.799, 0.8]], mean=[0, 1, 2])  # as a column is called
    winners, possible = opening(ds)
    assert winners.endswith("is that of a (2 of 3) and b (1 of 3).")
    assert possible.endswith("could be a (2 of 3) and b (2 of 3).")


def test_parameters_compete_and_are_named_only_where_they_matter():
    grid = {"knn__n_neighbors": [1, 25]}
    ds = run_here(Study(blobs, methods=["knn", "naive-bayes"], grid=grid, repetitions=3))
    accuracy = ds.accuracy.copy()
    accuracy.loc["knn", 25] = accuracy.loc["naive-bayes", 25].values + np.array([0.1, 0, -0.05])
    accuracy.loc["knn", 1] = [0.1, 0.11, 0.12]
    first, second, _ = opening(ds.assign(accuracy=accuracy))
    assert first.startswith("knn (knn__n_neighbors=25) has the best mean accuracy")
    assert "picked from 3," in first
    assert second == "At 95% confidence, naive-bayes could also be the best."


def test_a_baseline_is_adjusted_over_its_own_comparisons():
    ds = simulated([0.9, 0.8, 0.795, 0.7])
    p = stats.ttest_rel(ds.accuracy.loc["b"], ds.accuracy.loc["c"]).pvalue  # the largest of three
    first, second = opening(ds, baseline="B")
    assert first.startswith("b has a mean accuracy of 80.0%.")
    assert second == (
        "By the paired t test, with Holm's adjustment over 3 comparisons, b is better than d "
        "(p < 0.001), and is worse than a (p < 0.001), and is not shown to differ from c "
        f"(p = {p:.3f})."
    )


def test_a_baseline_on_many_data_sets():
    values = (
        np.add.outer([0.8, 0.7, 0.6, 0.5], np.zeros(7)) + np.outer([4, 3, 2, 1], range(7)) / 1e3
    )
    labels = {"classifier": list("abcd"), "dataset": list("tuvwxyz")}
    ds = xr.Dataset({"accuracy": (list(labels), values)}, labels)
    assert opening(ds)[1].endswith("that takes 8 data sets.")
    first, second = opening(ds, baseline="b")
    p = 3 * stats.wilcoxon(values[1], values[0]).pvalue
    assert first.startswith("b is in place 2 in accuracy over 7 data sets.")
    assert f"over 3 comparisons, b is better than c and d (the largest p = {p:.3f})" in second
    assert second.endswith(f"is worse than a (p = {p:.3f}).")
    assert opening(ds.assign_coords(classifier=["majority", *"bcd"]))[0].startswith(
        "majority is in place 1"
    )


def test_a_fixed_test_set_says_what_its_test_asks():
    rng = np.random.default_rng(0)
    X, y = blobs(rng)
    data = fansbench.Data(X, y, test=blobs(rng))
    ds = run_here(Study(data, methods=["knn", "naive-bayes"], repetitions=1))
    assert "whether these fitted models differ" in opening(ds)[-2]


def test_no_best_without_a_direction():
    (sentence,) = opening(simulated([0.8, 0.6]).rename(accuracy="mine"))
    assert sentence.startswith("No method is called best")


def test_the_paragraph_says_what_was_tuned_for_and_watched(tmp_path):
    methods = {"tuned": {"estimator": "knn-tuned"}}
    study = Study(blobs, methods=methods, repetitions=1, metrics=["neg_brier_score"])
    with pytest.warns(UserWarning, match="did not meet until_se"):
        source = open_source(run_here(study, out=tmp_path, until_se=0.1))
    text = protocol.paragraph(Subject(source, "accuracy", Style()), [])
    assert "by accuracy on 1 data set. We also report brier_score." in text
    assert "by a search for the best brier_score." in text
    assert "each method's brier_score fell to 0.1." in text


def test_the_methods_paragraph_gives_scenarios_and_budgets():
    scenarios = {
        "small": {"n": 40, "train_fraction": 0.75},
        "far": {"shift": 3},
        "other": {"n": 50},
    }
    methods = {"knn": "knn", "tuned": "knn-tuned"}
    grid = {"scenario": scenarios, "budget": [2, 1]}
    ds = run_here(Study(blobs, methods=methods, grid=grid, repetitions=1))
    subject = Subject(open_source(ds.sel(scenario=["small", "far"])), None, Style())
    text = protocol.paragraph(subject, [])
    assert "The scenario small set n = 40 and train_fraction = 0.75; far set shift = 3." in text
    assert "% of the data" not in text
    assert "The budget of tuned was 1 or 2 candidate(s)." in text


def test_a_simulation_gets_a_nested_loop_and_one_table_of_its_measures(monkeypatch):
    drawn = []
    monkeypatch.setattr(Outputs, "plot", lambda _, kind, x=None, **__: drawn.append((kind, x)))
    means = np.full((2, 2, 3, 9), 0.8)
    ds = simulated(means, signal=["weak", "strong"], scenario=list("xyz"), tails=list("abcdefghi"))
    ds = ds.assign(log_loss=1 - ds.accuracy).assign_coords(n=("scenario", [10, 20, 40]))
    blocks = list(report_blocks(open_source(ds), "log_loss"))
    table = next(block.table for block in blocks if isinstance(block, NamedTable))
    assert list(table.cells.columns) == ["measure", "signal", "scenario", "n", "tails", "a", "b"]
    assert list(table.cells["measure"].unique()) == ["log_loss", "accuracy in %"]
    assert drawn == [
        ("nested-loop", None),
        *[("line", "n")] * 2,
        ("nested-loop", None),
        ("box", "n"),
        ("difference", "n"),
    ]


def test_an_unknown_score_of_majority_is_said_to_be_so(rare):
    bare = rare.copy()
    bare.attrs = {name: value for name, value in rare.attrs.items() if name != "majority"}
    assert "majority, which ignores the features, is not known" in opening(bare, "accuracy")[2]
    caption = " ".join(bare.fans.table(of="best", metric="accuracy").split())
    assert "is not known" in caption
    assert "Only those" not in caption
    assert "in bold" not in rare.fans.table("latex", metric="accuracy", journal=True)


def test_a_suite_says_so_too():
    data = {
        name: blobs(np.random.default_rng(0), shift)
        for name, shift in zip("ab", (1, 2), strict=True)
    }
    ds = run_here(Study(data, methods=["naive-bayes", "knn"], cv=2))
    assert "is not known" not in " ".join(opening(ds))
    del ds.attrs["majority"]
    assert "majority, which ignores the features, is not known" in " ".join(opening(ds))


def test_a_lead_that_small_folds_give_is_not_crowned():
    rng = np.random.default_rng(0)
    data = {f"noise{i}": (rng.normal(size=(500, 2)), np.arange(500) < 20) for i in range(3)}
    methods = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=0.1)}
    ds = run_here(Study(data, methods=methods, cv=10, primary="average_precision"))
    openings = [" ".join(opening(ds.sel(dataset=name))) for name in data]
    assert all("small test sets" in text for text in openings)
    is_crowned = ds.fans.best().could_be_best.groupby("dataset").any()
    assert [not text.startswith("No method beats") for text in openings] == is_crowned.tolist()
    assert not is_crowned.all()


def test_a_printed_name_is_taken_and_belongs_to_one_metric(rare):
    assert opening(rare, "brier_score") == opening(rare, "neg_brier_score")
    assert rare.fans.table(metric="brier_score") == rare.fans.table(metric="neg_brier_score")
    assert rare.fans.table("csv", metric="brier_score").splitlines()[1].endswith(",neg_brier_score")
    assert rare.fans.summary("brier_score").columns.name == "neg_brier_score"
    both = rare.assign(neg_log_loss=-rare.log_loss)
    assert "of sklearn_log_loss" in both.fans.table(metric="neg_log_loss")
    with pytest.raises(fansbench.InputError, match="Did you mean 'neg_brier_score'"):
        Study("binary", primary="brier_score")


def test_failed_cells_are_warned_of_and_filled_in_the_whole_opening():
    ds = simulated([0.72, 0.7])
    is_failed = (ds.classifier == "a") & (ds.repetition < 3)
    worst = ds.accuracy.where(~is_failed).min()
    ds = ds.where(~is_failed).assign(status=xr.where(is_failed, "failed", "ok"))
    with pytest.warns(UserWarning, match="Failed cells: 25.0% of a"):
        ds.fans.interval()
    with pytest.warns(UserWarning, match="Failed cells: 25.0% of a"):
        ds.fans.compare("B", "A")
    ds.fans.compare("b", "b")
    p = stats.ttest_rel(*ds.accuracy.fillna(worst)).pvalue
    assert describe_p(p) in opening(ds, baseline="a")[1]


def test_a_fold_twice_or_no_repetition_is_refused(rare):
    with pytest.raises(fansbench.InputError, match="fold 0 is there twice"):
        rare.sel(fold=[0, 0, 1]).fans.interval()
    nothing = rare.sel(repetition=[]).fans
    for ask in (nothing.interval, nothing.best, lambda: nothing.compare("knn", "bayes")):
        with pytest.raises(fansbench.InputError, match="No repetition"):
            ask()
