import numpy as np
import pytest
import xarray as xr
from in_process import run_here
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from toys import blobs

import fansbench
from fansbench import Data, InputError, Study
from fansbench.analysis.stats import influence
from fansbench.metrics.prediction import LabelledPrediction, Prediction
from fansbench.resampling.t_tests import t_over_test_set, t_over_units

X, Y = blobs(np.random.default_rng(0), 0.7, n=200)
METHODS = ["logistic", "knn"]
pytestmark = pytest.mark.filterwarnings("ignore:.*unsteady results")


@pytest.fixture(scope="module")
def folds():
    return run_here(Study((X, Y), methods=METHODS, cv=5, metrics=["accuracy", "roc_auc", "f1"]))


def hits_by_row(ds, method):
    table = fansbench.load_predictions(ds, classifier=method).sort_values("row")
    return (table.y_true == table.y_pred).to_numpy(float)


def one_round_error(values, y):
    """The plain variance of a mean, with 2.25 times its part within the classes."""
    within = values - np.array([values[y == label].mean() for label in y])
    return np.sqrt((values.var() + 1.25 * within.var()) / (len(y) - 1))


def test_one_round_of_folds_is_tested_over_its_rows(folds):
    d = hits_by_row(folds, "logistic") - hits_by_row(folds, "knn")
    row = folds.fans.compare(*METHODS).iloc[0]
    assert (row.test, row.n) == ("corrected t over rows", 200)
    assert row.p == pytest.approx(2 * stats.t.sf(abs(d.mean()) / one_round_error(d, Y), 99))


def test_the_interval_of_a_share_is_wilsons(folds):
    hits = hits_by_row(folds, "knn")
    by_rows = stats.t.ppf(0.975, 99) * one_round_error(hits, Y)
    by_folds = stats.t.ppf(0.975, 4) * stats.sem(folds.accuracy.loc["knn"].values.ravel())
    row = folds.fans.interval().loc["knn"]
    for end in (row.low, row.high):  # where the score test just rejects
        scale = np.sqrt(end * (1 - end) / hits.var())
        assert abs(hits.mean() - end) == pytest.approx(max(by_rows, by_folds) * scale)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "log_loss", "roc_auc", "f1"])
def test_every_metric_of_the_predictions_has_an_interval(folds, metric):
    table = folds.fans.interval(metric)
    assert (table.method == "corrected t over rows").all()
    assert ((table.low > 0) & (table.low < table["mean"]) & (table["mean"] < table.high)).all()


def test_repetitions_do_not_shrink_the_interval_below_the_binomial_one():
    ds = run_here(Study((X, Y), methods="naive-bayes", repetitions=40))
    row = ds.fans.interval().iloc[0]
    binomial = 2 * 1.96 * np.sqrt(row["mean"] * (1 - row["mean"]) / 200)
    assert 4 * ds.fans.summary().se.item() < binomial < row.high - row.low < 2 * binomial


def test_a_perfect_score_has_an_interval():
    row = run_here(Study((X + 50 * Y[:, None], Y), methods="knn", cv=4)).fans.interval().iloc[0]
    assert (row["mean"], row.high) == (1, pytest.approx(1))
    assert 0.95 < row.low < 0.985  # the exact bound for independent rows is 0.982


@pytest.mark.parametrize("predictions", [True, False])
def test_stratified_folds_do_not_hide_the_chance_in_the_class_shares(predictions):
    study = Study((X, np.arange(200) < 20), methods="majority", cv=5)
    ds = run_here(study, predictions=predictions)
    exact = stats.binomtest(180, 200).proportion_ci(method="wilson")
    row = ds.fans.interval("accuracy").iloc[0]
    assert row.low < exact.low < exact.high < row.high
    loss = ds.fans.interval("log_loss").iloc[0]
    at_ends = [-share * np.log(0.9) - (1 - share) * np.log(0.1) for share in exact]
    assert loss.low < min(at_ends) * 1.05 < max(at_ends) < loss.high


def test_copied_rows_in_groups_give_no_more_certainty():
    copies = Data(X.repeat(4, axis=0), Y.repeat(4), groups=np.arange(800) // 4)
    row, plain = (
        run_here(Study(data, methods="naive-bayes", cv=ms.KFold(10))).fans.interval().iloc[0]
        for data in (copies, (X, Y))
    )
    assert row.method == "corrected t over groups"
    assert [row.low, row.high] == pytest.approx([plain.low, plain.high])


def test_too_few_groups_are_named():
    ds = run_here(Study(Data(X, Y, groups=np.arange(200) % 3), methods=METHODS, cv=3))
    with pytest.raises(InputError, match="only 3 groups, and an interval takes at least 4"):
        ds.fans.interval()
    assert ds.fans.compare(*METHODS).test.item() == "none applies"
    assert ds.fans.best().could_be_best.all()


def test_leave_one_out_is_tested_over_its_rows():
    ds = run_here(Study((X[:30], Y[:30]), methods=["naive-bayes", "knn"], cv=ms.LeaveOneOut()))
    for metric in ("accuracy", "balanced_accuracy"):
        row = ds.fans.compare("naive-bayes", "knn", metric=metric).iloc[0]
        assert (row.test, row.n) == ("corrected t over rows", 30)
    assert ds.drop_encoding().fans.interval().method.eq("none applies").all()


def test_what_lacks_predictions_is_tested_over_the_splits(folds):
    def errors(y, guess):
        return float(np.sum(y != guess))

    counted = run_here(Study((X, Y), methods=METHODS, cv=5, metrics=[errors]))
    for ds, metric in [(folds[["roc_auc"]], "roc_auc"), (folds, "seconds"), (counted, "errors")]:
        assert ds.fans.compare(*METHODS, metric=metric).test.item() == "corrected t over splits"


def random_predictions(n_classes, n=60):
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % n_classes
    scores = (rng.normal(size=(n, n_classes)) + np.eye(n_classes)[y]).round(1)  # with ties
    if n_classes == 2:
        scores[:, 0] = -scores[:, 1]
    prediction = Prediction(np.arange(n), np.arange(n_classes), scores.argmax(1), decisions=scores)
    return LabelledPrediction(prediction, y)


def area(tested):
    classes = tested.prediction.classes
    scores = tested.prediction.scores
    return np.mean([sk.roc_auc_score(tested.y == label, scores[:, label]) for label in classes])


def mean_recall(tested):
    return sk.balanced_accuracy_score(tested.y, tested.prediction.labels)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "metric"), [("roc_auc", area), ("balanced_accuracy", mean_recall)]
)
def test_closed_forms_agree_with_leaving_out_each_row(name, metric, n_classes):
    tested = random_predictions(n_classes)
    without = [metric(tested.take(np.delete(np.arange(60), row))) for row in range(60)]
    found = influence.IN_CLOSED_FORM[name](influence.join_cells([tested], [0]))
    assert np.corrcoef(found.deviation, without)[0, 1] < -0.995
    assert t_over_test_set(found).se == pytest.approx(np.std(without) * np.sqrt(59), rel=0.05)


def with_losses(rows, losses):
    zeros = np.zeros(len(rows), int)
    probabilities = np.c_[np.exp(-losses), 1 - np.exp(-losses)]
    return LabelledPrediction(Prediction(rows, np.arange(2), zeros, probabilities), zeros)


@pytest.mark.parametrize(("training_effect", "factor"), [(0, 1.25), (0.4, 2)])
def test_repeated_splits_measure_what_training_adds(training_effect, factor):
    """Each loss is the row's own hardness, plus a share of the training rows' mean hardness."""
    rng = np.random.default_rng(0)
    hardness = rng.normal(size=200)
    cells = []
    for _ in range(300):
        test, train = np.split(rng.permutation(200), [50])
        loss = 9 + hardness[test] + training_effect * hardness[train].mean()
        cells.append(with_losses(test, loss))
    found = influence.log_loss(influence.join_cells(cells, range(300)))
    se = t_over_units(found, 0.25, is_partition=False).se
    assert se**2 / stats.sem(hardness) ** 2 == pytest.approx(factor, rel=0.1)  # truly 1 and 1.96


def mean_log_loss(tested):
    return -np.log(tested.prediction.probabilities[:, 0]).mean()


@pytest.mark.parametrize("has_closed_form", [True, False])
def test_training_counts_even_where_no_tested_row_shows_it(has_closed_form):
    """Each row also has a harm, which only the models that train on it suffer."""
    rng = np.random.default_rng(0)
    hardness, harm = rng.normal(size=(2, 200))
    cells = []
    for _ in range(1000):
        test, train = np.split(rng.permutation(200), [50])
        cells.append(with_losses(test, 9 + hardness[test] + 2 * harm[train].mean()))
    rows = influence.join_cells(cells, range(1000))
    found = influence.log_loss(rows)
    if not has_closed_form:
        own_scores = np.array(list(map(mean_log_loss, cells)))
        swapped = influence.by_swapping(mean_log_loss, rows, own_scores)
        found = influence.by_jackknife(mean_log_loss, rows)._replace(swapped=swapped)
    se = t_over_units(found, 0.25, is_partition=False).se
    assert se == pytest.approx(stats.sem(hardness + 2 * harm), rel=0.05)


def test_a_margin_can_show_equivalence(folds):
    row = folds.fans.compare(*METHODS).iloc[0]
    reach = max(-row.low, row.high)
    verdicts = [
        folds.fans.compare(*METHODS, margin=reach * k).equivalent.item() for k in (0.9, 1.1)
    ]
    assert verdicts == [False, True]
    same = [folds.fans.compare("knn", "knn", margin=m).equivalent.item() for m in (0.02, 0.04)]
    assert same == [False, True]  # 100 effective rows could hide disagreement on 3%
    for margin in (-0.01, np.nan, "1"):
        with pytest.raises(InputError, match="at least 0"):
            folds.fans.compare(*METHODS, margin=margin)


def fresh_results(accuracy):
    coordinates = {
        "classifier": [f"m{i}" for i in range(len(accuracy))],
        "trial": np.arange(accuracy.shape[1]),
        "repetition": np.arange(accuracy.shape[2]),
        "fixed_data": False,
        "test_share": 0.25,
    }
    return xr.Dataset({"accuracy": (("classifier", "trial", "repetition"), accuracy)}, coordinates)


def test_the_winner_of_equal_methods_loses_its_luck():
    accuracy = np.random.default_rng(0).normal(0.8, 0.05, (20, 40, 25))  # each mean has se 0.01
    table = fresh_results(accuracy).fans.best()
    assert table.corrected.count() == 40
    assert table["mean"][table.corrected.notna()].mean() > 0.815
    assert table.corrected.mean() == pytest.approx(0.8, abs=0.004)
    assert table.loc["m0"].could_be_best.mean() >= 0.93


def test_a_clear_winner_stands_alone_and_keeps_its_score():
    accuracy = np.random.default_rng(0).normal(0.7, 0.02, (4, 1, 25))
    accuracy[2] += 0.1
    ds = fresh_results(accuracy).sel(trial=0)
    table = ds.fans.best()
    assert table.could_be_best.tolist() == [False, False, True, False]
    assert table.corrected["m2"] == pytest.approx(accuracy[2].mean())
    errors = (1 - ds).rename(accuracy="wrong").fans.best("wrong", higher_is_better=False)
    assert errors.corrected["m2"] == pytest.approx(1 - accuracy[2].mean())


def test_parameters_compete_but_data_does_not():
    grid = {"knn__n_neighbors": [1, 15], "shift": [0.5, 1]}
    table = run_here(Study(blobs, methods=METHODS, grid=grid, repetitions=3)).fans.best()
    for _, contest in table.groupby("shift"):
        winners = contest.dropna()
        assert (winners["mean"] == contest["mean"].max()).all()
        assert len(winners) > 0
        assert (winners.corrected <= winners["mean"]).all()


def test_nothing_is_best_that_fails_to_beat_majority():
    methods = {"no": DummyClassifier(), "coin": DummyClassifier(strategy="uniform")}
    table = run_here(Study((X, np.arange(200) < 20), methods=methods, cv=4)).fans.best("accuracy")
    assert not table.could_be_best.any()
    assert table.corrected.isna().all()


class RandomThreshold(ClassifierMixin, BaseEstimator):
    def __init__(self, salt=0):
        self.salt = salt

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        self.threshold_ = np.random.default_rng([self.salt, int(abs(X.sum()) * 1e6)]).normal()
        return self

    def predict(self, X):
        return (X[:, 0] > self.threshold_).astype(int)


def test_chance_in_the_fits_is_not_taken_for_a_difference():
    methods = {"a": RandomThreshold(0), "b": RandomThreshold(1)}
    ds = run_here(Study(blobs(np.random.default_rng(0), 2, n=20_000), methods=methods, cv=5))
    by_fold = stats.ttest_rel(*ds.accuracy.values[:, 0])
    assert ds.fans.compare("a", "b").p.item() == pytest.approx(by_fold.pvalue)
    assert ds.sel(fold=0).fans.compare("a", "b").test.item() == "paired t over rows"


def test_the_bias_of_small_folds_is_allowed_for():
    data = np.random.default_rng(0).normal(size=(1000, 3)), np.arange(1000) < 40
    ds = run_here(Study(data, methods="logistic", cv=10, primary="average_precision"))
    row = ds.fans.interval().iloc[0]
    assert row.low < 0.04 < row["mean"]  # noise has the precision of the prevalence
    against_majority = ds.fans.compare("logistic", "majority").iloc[0]
    assert against_majority.test == "corrected t over rows"
    assert against_majority.p > 0.05


def test_small_folds_do_not_lift_noise_over_majority():
    rng = np.random.default_rng(0)
    data = {f"noise{i}": (rng.normal(size=(500, 2)), np.arange(500) < 20) for i in range(4)}
    ds = run_here(Study(data, methods="naive-bayes", cv=10, primary="average_precision"))
    table = ds.fans.best().loc["naive-bayes"]
    assert (table["mean"] > 0.04).all()  # which is the prevalence
    assert not table.could_be_best.all()
    for name, row in table.iterrows():
        tested = fansbench.load_predictions(ds, dataset=name)
        pooled = sk.average_precision_score(tested.y_true, tested[True])
        assert row.could_be_best == (pooled > 0.04)
        assert not row.could_be_best or row.corrected == pytest.approx(pooled)


class FailsWithoutFirstRow(RandomThreshold):
    def fit(self, X, y):
        if self.salt and X[0, 1] != 0:
            raise ValueError("The first row is missing.")
        self.classes_ = np.arange(2)
        self.threshold_ = self.salt
        return self


@pytest.mark.filterwarnings("ignore:.*([fF]ailed|id column)")
def test_failing_does_not_keep_a_rival_among_the_best():
    y = np.arange(3000) % 2
    X = np.c_[np.random.default_rng(0).normal(3 * y - 1.5), np.arange(3000)]
    methods = {"good": FailsWithoutFirstRow(0), "worse": FailsWithoutFirstRow(0.6)}
    ds = run_here(Study((X, y), methods=methods, cv=10))
    assert (ds.status == "failed").sum() == 1
    table = ds.fans.best()
    assert table.could_be_best.tolist() == [True, False]
    assert table.corrected["good"] == pytest.approx(table["mean"]["good"], abs=1e-4)


@pytest.mark.filterwarnings("ignore:.*([fF]ailed|id column)")
def test_a_twin_that_sometimes_fails_is_not_among_the_best():
    y = np.arange(300) % 2
    X = np.c_[np.random.default_rng(0).normal(3 * y - 1.5), np.arange(300)]
    methods = {"good": FailsWithoutFirstRow(0), "twin": FailsWithoutFirstRow(1e-12)}
    ds = run_here(Study((X, y), methods=methods, cv=10))
    assert ds.fans.best().could_be_best.tolist() == [True, False]


def test_percentages_are_set_against_majority_in_percent(folds):
    found = folds.assign(accuracy=100 * folds.accuracy).fans.compare("knn", "majority")
    expected = 100 * folds.fans.compare("knn", "majority").difference.item()
    assert found.difference.item() == pytest.approx(expected)


def test_a_function_that_gives_percent_keeps_the_score_of_majority():
    def auc(y_true, y_score):
        return 100 * sk.roc_auc_score(y_true, y_score)

    ds = run_here(Study((X, Y), methods="knn", cv=5, metrics=[auc]))
    lead = ds.fans.compare("knn", "majority").difference.item()
    assert lead == pytest.approx(ds.auc.mean().item() - 50)


def test_predictions_that_are_no_source_are_refused(folds):
    with pytest.raises(InputError, match="a run folder or a DataFrame, not False"):
        folds.fans.compare(*METHODS, predictions=False)


def test_majority_is_tested_as_if_it_had_run(folds):
    listed = run_here(Study((X, Y), methods=["knn", "majority"], cv=5))
    for metric in ("accuracy", "log_loss"):
        found, expected = (
            ds.fans.compare("knn", "majority", metric=metric).iloc[0] for ds in (folds, listed)
        )
        assert (found.test, found.p) == (expected.test, pytest.approx(expected.p))


def test_changed_scores_are_not_tested_by_the_predictions(folds):
    in_percent = folds.assign(roc_auc=100 * folds.roc_auc)
    found = in_percent.fans.compare(*METHODS, metric="roc_auc")
    expected = folds.drop_encoding().fans.compare(*METHODS, metric="roc_auc")
    assert found.p.item() == pytest.approx(expected.p.item())
    averaged = folds[["accuracy"]].mean("fold", keep_attrs=True)
    assert averaged.fans.compare(*METHODS).test.item() == "none applies"


def test_an_erratic_rival_does_not_drag_the_winner_down():
    accuracy = np.random.default_rng(0).normal(0.85, 0.01, (2, 1, 4))
    accuracy[1, 0] = [0.9, 0.3, 0.9, 0.3]
    table = fresh_results(accuracy).sel(trial=0).fans.best()
    assert table.corrected["m0"] == pytest.approx(accuracy[0].mean(), abs=0.005)


def test_lucky_first_repetitions_do_not_win():
    accuracy = np.array([[[0.9, 0.6, 0.6, 0.6]], [[0.8, 0.65, np.nan, np.nan]], [[0.7] * 4]])
    table = fresh_results(accuracy).sel(trial=0).fans.best()
    assert table.corrected.first_valid_index() == "m0"


def test_one_minus_auc_has_the_mirrored_interval():
    ds = run_here(Study((X, Y), methods="knn", cv=2, metrics=["roc_auc", "tabarena_error"]))
    of_area, of_error = (ds.fans.interval(name).iloc[0] for name in ("roc_auc", "tabarena_error"))
    assert [of_error.low, of_error.high] == pytest.approx([1 - of_area.high, 1 - of_area.low])


def test_a_table_of_predictions_must_keep_its_groups():
    ds = run_here(Study(Data(X, Y, groups=np.arange(200) // 10), methods="logistic", cv=4))
    table = fansbench.load_predictions(ds).drop(columns="group")
    for estimate in (ds.fans.interval, ds.fans.calibration):
        with pytest.raises(InputError, match="no column 'group'"):
            estimate(predictions=table)
