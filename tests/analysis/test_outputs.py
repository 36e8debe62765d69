import csv
import io
import re

import numpy as np
import pytest
from toys import Centroids, blobs

import fansbench
from fansbench import Study
from fansbench.figures import to_png

ODD = ["<b>&_%", "=1+1", "_$x^$|"]


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    def data(rng, shift):
        X, y = blobs(rng, shift, classes=3)
        return X, np.array(ODD)[y]

    methods = dict(zip(ODD, [Centroids(), "knn", Centroids(fault="raise", every=2)], strict=True))
    out = tmp_path_factory.mktemp("run")
    with pytest.warns(UserWarning, match="bad luck"):
        run(Study(data, methods=methods, grid={"shift": [1, 2]}, repetitions=5), out=out)
    return out


def test_tables_keep_text_as_text(folder):
    ds = fansbench.load(folder)
    assert r"shift & \textless{}b\textgreater{}\&\_\% & =1+1 & \_\$x" in ds.fans.table("latex")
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
    assert f"n={(ds.status[2, 0] == 'ok').sum().item()}\n" in ds.fans.table()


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


def test_the_report_is_whole_and_escaped(folder, cli):
    assert cli("report", folder).stdout == f"{folder / 'report.html'}\n"
    page = (folder / "report.html").read_text()
    assert "<b>" not in page
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 5
    for expected in (
        "&lt;b&gt;&amp;_%",
        "ArithmeticError: bad luck",
        "scikit-learn",
        "fingerprint",
    ):
        assert expected in page
