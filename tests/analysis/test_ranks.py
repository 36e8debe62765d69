import itertools

import numpy as np
import pytest
import scikit_posthocs
import xarray as xr
from scipy import stats
from sklearn.metrics import hinge_loss, make_scorer, zero_one_loss
from toys import blobs

from fansbench import InputError, Study
from fansbench.analysis.plots.ranks import critical_difference
from fansbench.analysis.stats import ranks
from fansbench.analysis.stats.scores import known_direction, scores_of


def published(values, name="accuracy"):
    """From data sets by methods."""
    values = np.asarray(values)
    labels = {"dataset": [f"d{i}" for i in range(len(values))]}
    labels["classifier"] = list("abcdefgh"[: values.shape[1]])
    return xr.Dataset({name: (["dataset", "classifier"], values)}, labels)


def drawn(seed, n, tied):
    values = np.random.default_rng(seed).normal(np.linspace(0, 2, 5), size=(n, 5))
    return ((values.round() if tied else values) + 8) / 16


def wilcoxon(d):
    if np.count_nonzero(d) <= 13:  # so few that SciPy tries every choice of signs
        return stats.wilcoxon(d[d != 0], method=stats.PermutationMethod()).pvalue
    return stats.wilcoxon(d).pvalue


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("n", [7, 24, 50, 72])
def test_against_scipy(n, tied):
    ds = published(values := drawn(n, n, tied))
    expected = stats.rankdata(-values, axis=1).mean(axis=0)
    np.testing.assert_allclose(ds.fans.ranks()["mean_rank"].sort_index(), expected)
    assert ds.fans.ranks()["mean_rank"].is_monotonic_increasing
    test = ds.fans.friedman()
    np.testing.assert_allclose(test[["statistic", "p"]], stats.friedmanchisquare(*values.T))
    found, d = ds.fans.wins("c"), values[:, [2]] - np.delete(values, 2, axis=1)
    np.testing.assert_allclose(found["p"], [wilcoxon(each) for each in d.T])
    counts = np.array([d > 0, d == 0, d < 0]).sum(axis=1).T
    np.testing.assert_array_equal(found[["wins", "ties", "losses"]], counts)
    np.testing.assert_allclose(found["difference"], d.mean(axis=0))


@pytest.mark.parametrize("seed", range(5))
def test_against_scikit_posthocs(seed):
    ds = published(values := drawn(seed, 20, tied=False))
    duels = ranks.pairs(scores_of(ds, "accuracy", None))
    theirs = scikit_posthocs.posthoc_wilcoxon(values.T, p_adjust="holm").to_numpy()
    nemenyi = scikit_posthocs.posthoc_nemenyi_friedman(values).to_numpy()
    means, least = ds.fans.ranks()["mean_rank"], ds.fans.friedman()["critical_difference"]
    for (a, b), p in duels["p_holm"].items():
        at = "abcde".index(a), "abcde".index(b)
        assert p == pytest.approx(theirs[at])
        assert (abs(means[a] - means[b]) > least) == (nemenyi[at] < 0.05)

    def alike(start, end):
        pairs = itertools.combinations(means.index[start : end + 1], 2)
        return start >= 0 and end < 5 and all(duels["p_holm"][pair] >= 0.05 for pair in pairs)

    spans = itertools.combinations(range(5), 2)
    longest = [(i, j) for i, j in spans if alike(i, j) and not (alike(i - 1, j) or alike(i, j + 1))]
    bars = [each.get_xdata() for each in ds.fans.plot("cd").axes[0].lines if each.get_gid()]
    np.testing.assert_allclose(bars, means.to_numpy()[np.array(longest)], atol=0.05)


def test_demsars_critical_difference():
    """Section 3.2.2 of his paper: four methods on 14 data sets."""
    found = published(drawn(0, 14, False)[:, :4]).fans.friedman()
    assert found["critical_difference"] == pytest.approx(1.25, abs=0.005)


def test_rounding_breaks_no_tie_and_makes_none():
    ds = published([[0.1 + 0.2, 0.3], [0.7, 0.6], [0.2, 0.3], [0.90001, 0.9], [np.inf, np.inf]])
    assert ds.fans.ranks()["mean_rank"].tolist() == [1.4, 1.6]
    found = ds.fans.wins("a").loc["b"]
    assert found[["wins", "ties", "losses"]].tolist() == [2, 2, 1]
    assert found["p"] == wilcoxon(np.array([0, 2, -2, 1, 0]))
    assert published(np.ones((3, 3))).fans.friedman()[["statistic", "p"]].tolist() == [0, 1]


def test_each_metric_has_its_direction(run):
    assert published([[1, 2]], "log_loss").fans.ranks("log_loss").index[0] == "a"
    with pytest.raises(InputError, match="Is a higher cost better"):
        published([[1, 2]], "cost").fans.ranks("cost")
    assert published([[1, 2]], "cost").fans.ranks("cost", higher_is_better=True).index[0] == "b"
    metrics = {"f1": lambda y, p: 0, "a": "neg_log_loss", "b": zero_one_loss, "c": "roc_auc"}
    metrics |= {"d": make_scorer(hinge_loss), "e": make_scorer(hinge_loss, greater_is_better=False)}
    ds = run(Study(blobs, methods=["logistic"], repetitions=1, metrics=metrics))
    assert [known_direction(ds, name) for name in metrics] == [None, True, False, True, False, True]


def test_an_unfinished_cell_takes_its_repetition_or_data_set_from_every_method():
    values = np.zeros((3, 3, 2)) + np.array([0.5, 0.6, 0.7])[:, None, None]
    values[0, 0, 1], values[1, 0, 1], values[1, 1], values[2] = 0.99, np.nan, np.nan, np.nan
    names = ["classifier", "dataset", "repetition"]
    status = np.where(np.isnan(values), "pending", "ok")
    labels = {"classifier": list("abc"), "dataset": list("xyz")}
    ds = xr.Dataset({"accuracy": (names, values), "status": (names, status)}, labels)
    with pytest.warns(UserWarning, match="anked|Left out") as caught:
        found = ds.fans.ranks()
    assert found[["mean_rank", "n"]].to_dict("index") == {
        "b": {"mean_rank": 1, "n": 2},
        "a": {"mean_rank": 2, "n": 2},
    }
    assert [str(each.message).rpartition(": ")[2] for each in caught] == ["c.", "y (b).", "x (b)."]


@pytest.mark.filterwarnings("ignore:Those in brackets failed")
def test_without_majority_a_failure_takes_the_worst_score_and_loses():
    ds = published([[3.0, np.nan], [np.nan, np.nan], [2.0, 1.0]], "seconds")
    ds["status"] = xr.where(ds.seconds.isnull(), "failed", "ok")
    scores = scores_of(ds, "seconds", None)
    assert scores.values.to_dict("index") == {"d0": {"a": 3, "b": 3}, "d2": {"a": 2, "b": 1}}
    assert scores.failed.values.tolist() == [[False, True], [False, False]]
    assert ranks.rank_matrix(scores).values.tolist() == [[1, 2], [2, 1]]
    found = ranks.wins(scores, "a").loc["b"]
    assert found[["wins", "ties", "losses", "difference"]].tolist() == [1, 0, 1, 0.5]


def test_with_a_baseline_the_diagram_stars_its_rivals():
    ds = published([[0.9, 0.5, 0.9]] * 7)
    (axis,) = critical_difference(scores_of(ds, "accuracy", None), "A").axes
    weights = {text.get_text(): text.get_weight() for text in axis.texts}
    assert weights == {"a (1.50)": "bold", "c (1.50)": "normal", "b (3.00) *": "normal"}


def test_gaps_count_without_a_status_too():
    ds = xr.concat([published([[0.9, 0.95]]), published([[np.nan, 0.5]])], "repetition")
    with pytest.warns(UserWarning, match=r"only on the splits .*: d0 \(a\)"):
        assert ds.fans.ranks().index[0] == "b"


def test_many_ties_do_not_make_four_wins_significant():
    assert published([[0.6, 0.5]] * 4 + [[0.5, 0.5]] * 10).fans.wins("a")["p"].item() == 2 / 2**4


def test_published_figures_make_a_table_but_not_in_percent():
    lines = published([[0.9, 0.8], [0.6, 0.7]]).fans.table(journal=True).splitlines()
    assert [line.split()[-2:] for line in lines[-3:-1]] == [["*90.0", "80.0"], ["60.0", "*70.0"]]
    with pytest.raises(InputError, match="of b is in percent"):
        published([[0.9, 85]]).fans.ranks()


def test_other_dimensions_never_count_as_data_sets():
    ds = published(drawn(0, 6, False)).expand_dims(L=[3, 5])
    with pytest.raises(InputError, match=r"\.sel\(L=3\)"):
        ds.fans.ranks()
    assert ds.sel(L=[5]).fans.friedman()["datasets"] == 6
    with pytest.raises(InputError, match="no dimension 'dataset'"):
        ds.sel(dataset="d0", L=3).fans.ranks()


def test_the_time_figure_shows_means_against_geometric_means():
    ds = published([[0.5, 0.6], [0.7, 0.9]]).merge(published([[1, 2], [4, 50]], "seconds"))
    points = [each.get_xydata()[0] for each in ds.fans.plot("time").axes[0].lines[:2]]
    np.testing.assert_allclose(points, [[2, 60], [10, 75]])
