import csv
import io
import re

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
from toys import Centroids, blobs

import fansbench
from fansbench import Study
from fansbench.figures import to_png

ODD = ["<b>&_%", "=1+1", "_$x^$|"]


def data(rng, shift):
    X, y = blobs(rng, shift, classes=3)
    return X, np.array(ODD)[y]


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    methods = dict(zip(ODD, [Centroids(), "knn", Centroids(fault="raise", every=2)], strict=True))
    out = tmp_path_factory.mktemp("run")
    with pytest.warns(UserWarning, match="bad luck"):
        run(Study(data, methods=methods, grid={"shift": [1, 2]}, repetitions=5), out=out)
    return out


def test_tables_keep_text_as_text(folder):
    ds = fansbench.load(folder)
    header = r"shift & \ensuremath{<}b\ensuremath{>}\&\_\% & =1+1 & \_\$x"
    assert header in ds.fans.table("latex")
    assert r"\toprule" in ds.fans.table("latex", compare=ODD[:2])
    assert re.search(
        r"&lt;b&gt;&amp;\\_% \| +=1\+1 \| +\\_\\\$x\^\\\$\\\| \|", ds.fans.table("markdown")
    )
    rows = list(csv.DictReader(io.StringIO(ds.fans.table("csv"))))
    assert [row["classifier"] for row in rows[::2]] == ["<b>&_%", "'=1+1", "_$x^$|"]
    assert [float(row["mean"]) for row in rows] == ds.fans.summary()["mean"].tolist()


def test_a_table_shows_percent_and_the_true_n(folder):
    ds = fansbench.load(folder)
    mean, sd, *_ = ds.fans.summary().loc[ODD[0], 1]
    assert f"{100 * mean:.1f} ({100 * sd:.1f}) n=5" in ds.fans.table()
    assert f"n={(ds.status[2, 0] == 'ok').sum().item()} " in ds.fans.table()


@pytest.mark.parametrize("kind", ["line", "box", "difference", "components", "correlations"])
def test_figures_draw_for_any_selection(folder, kind):
    ds = fansbench.load(folder)
    assert to_png(ds.fans.plot(kind)).startswith(b"\x89PNG")
    assert len(ds.sel(shift=2).fans.plot(kind).axes) == 1


def test_the_line_figure_shows_the_means(folder):
    ds = fansbench.load(folder)
    figure = ds.fans.plot(x="shift")
    drawn = [each.lines[0].get_ydata() for each in figure.axes[0].containers]
    np.testing.assert_allclose(np.array(drawn, float), 100 * ds.accuracy.mean("repetition"))
    assert len(figure.legends[0].texts) == 3


def test_the_box_figure_shows_the_quartiles(folder):
    ds = fansbench.load(folder).sel(shift=1)
    boxes = [
        np.unique(each.get_path().vertices[:, 1]) for each in ds.fans.plot("box").axes[0].patches
    ]
    expected = 100 * ds.accuracy.quantile([0.25, 0.75], "repetition").T
    np.testing.assert_allclose([[box.min(), box.max()] for box in boxes], expected)


def test_the_difference_figure_shows_the_intervals(folder):
    ds = fansbench.load(folder)
    points, _, (bars,) = ds.fans.plot("difference").axes[0].containers[0]
    expected = 100 * ds.fans.compare(ODD[1], ODD[0])[["difference", "low", "high"]].to_numpy()
    np.testing.assert_allclose(np.array(points.get_ydata(), float), expected[:, 0])
    np.testing.assert_allclose(np.array(bars.get_segments())[:, :, 1], expected[:, 1:])


def test_the_figures_of_the_data_show_its_components_and_correlations(folder):
    cell = Study(data, grid={"shift": [2]}).cell(classifier="PLR", repetition=0)
    ds = fansbench.load(folder).sel(shift=2)
    X = StandardScaler().fit_transform(np.r_[cell.X_train, cell.X_test])
    drawn = np.concatenate(
        [each.get_offsets() for each in ds.fans.plot("components").axes[0].collections]
    )
    expected = PCA(2).fit_transform(X)
    np.testing.assert_allclose(
        np.sort(abs(drawn), axis=0), np.sort(abs(expected), axis=0), atol=0.006
    )
    counts, edges, _ = ds.fans.plot("correlations").axes[0].patches[0].get_data()
    assert (
        counts.tolist() == np.histogram(np.corrcoef(X.T)[np.triu_indices(3, 1)], edges)[0].tolist()
    )


def test_the_report_is_whole_and_escaped(folder, cli):
    assert cli("report", folder).stdout == f"{folder / 'report.html'}\n"
    page = (folder / "report.html").read_text()
    assert "<b>&" not in page
    assert re.findall(r'src="(.{10})', page) == ["data:image"] * 7
    assert page.count("Save PDF") == 7
    for expected in (
        "&lt;b&gt;&amp;_%",
        "ArithmeticError: bad luck",
        "scikit-learn",
        "fingerprint",
    ):
        assert expected in page
