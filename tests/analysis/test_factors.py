"""Figures and tables of a design with several factors, against plain xarray."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fansbench import InputError

METHODS = ["a", "b_$", "c"]


@pytest.fixture(scope="module")
def ds():
    sizes = {"classifier": 3, "scenario": 3, "rho": 2, "signal": 2, "repetition": 8}
    rng = np.random.default_rng(0)
    variables = {
        name: (list(sizes), rng.uniform(0.5, 0.9, list(sizes.values())))
        for name in ("accuracy", "log_loss")
    }
    coordinates = {
        "classifier": METHODS,
        "scenario": ["large", "small", "medium"],
        "n": ("scenario", [1000, 10, 100]),
        "p": ("scenario", [50, 2, 5]),
        "tails": ("scenario", [np.nan, 3, np.nan]),
        "noise": ("scenario", [1, 1, 1]),
        "rho": [0.5, 0.0],
        "signal": ["weak", "strong"],
        "repetition": range(8),
        "fixed_data": False,
        "test_share": 0.5,
    }
    return xr.Dataset(variables, coordinates)


def heights(axis):
    return np.array([bars.lines[0].get_ydata() for bars in axis.containers], float)


def ticks(axis):
    return [label.get_text() for label in axis.get_xticklabels()]


def test_panels_lie_in_rows_and_columns(ds):
    figure = ds.fans.plot("line", x="n", row="rho", col="signal")
    means = 100 * ds.accuracy.mean("repetition").sortby(["n", "rho"])
    expected = means.transpose("rho", "signal", ...).values.reshape(4, 3, 3)
    np.testing.assert_allclose([heights(axis) for axis in figure.axes], expected)
    assert [axis.get_title() for axis in figure.axes] == ["signal=weak", "signal=strong", "", ""]
    assert [text.get_text() for axis in figure.axes for text in axis.texts] == [
        "rho=0.0",
        "rho=0.5",
    ]
    last = figure.axes[-1]
    assert (last.get_xlabel(), last.get_xscale()) == ("n (p, tails)", "log")
    assert ticks(last) == ["10\n(2, 3)", "100\n(5, -)", "1000\n(50, -)"]
    assert len({axis.get_ylim() for axis in figure.axes}) == 1
    assert len({line.get_marker() for line in figure.legends[0].legend_handles}) == 3


def test_scenarios_that_share_a_level_are_never_averaged(ds):
    shared = ds.sel(rho=0, signal="weak").assign_coords(n=("scenario", [10, 10, 100]))
    figure = shared.fans.plot(x="n")
    assert [axis.get_title() for axis in figure.axes] == ["large", "small", "medium"]
    drawn = np.hstack([heights(axis) for axis in figure.axes])
    np.testing.assert_allclose(drawn, 100 * shared.accuracy.mean("repetition"))


def test_scenarios_go_by_their_names_where_a_parameter_would_go_unmentioned(ds):
    ds = ds.sel(signal="weak")
    assert ticks(ds.sel(rho=0).fans.plot().axes[0]) == ["large", "small", "medium"]
    _, key = ds.fans.plot("nested-loop").axes
    assert key.texts[0].get_text() == "scenario: large, small, medium"


@pytest.mark.parametrize("kind", ["line", "box", "difference", "nested-loop", "time"])
def test_a_point_of_fewer_repetitions_is_marked(ds, kind):
    ds = ds.sel(signal="weak").assign(seconds=lambda ds: ds.log_loss).copy(deep=True)
    ds.accuracy.loc["c", "small", 0, 7] = np.nan
    if kind != "nested-loop":
        ds = ds.sel(rho=0, scenario="small")
    figure = ds.fans.plot(kind)
    (mark,) = figure.axes[0].texts
    assert mark.get_text() == figure.get_supxlabel()[0] == "†"


def test_budgets_that_scenarios_set_are_plotted_over_shared_repetitions(ds):
    ds = ds.sel(rho=0, signal="weak").drop_vars(["n", "p", "tails"])
    is_pending = (ds.scenario == "small") & (ds.repetition > 5)
    status = xr.where(is_pending, "pending", "ok").broadcast_like(ds.accuracy)
    ds = ds.assign(seconds=ds.log_loss).where(~is_pending).assign(status=status)
    ds = ds.assign_coords(budget=("scenario", [20, 5, np.nan]))
    by_budget, by_time = ds.fans.plot("budget").axes
    means = ds.sel(classifier="a", scenario=["small", "large"], repetition=range(6))
    means = means[["accuracy", "seconds"]].mean("repetition")
    assert by_budget.lines[0].get_xydata() == pytest.approx(np.c_[[5, 20], 100 * means.accuracy])
    assert by_time.lines[0].get_xdata() == pytest.approx(means.seconds.values)
    assert ticks(by_budget) == ["5", "20"]
    assert "over the 6 repetitions that" in by_budget.get_title("left")


def test_differences_and_boxes_have_the_same_panels(ds):
    ds = ds.sel(signal="weak")
    ordered = 100 * ds.accuracy.sortby(["n", "rho"])
    figure = ds.fans.plot("difference", x="rho", row="n", baseline="c")
    expected = (ordered[:2] - ordered[2]).mean("repetition").transpose("scenario", ...)
    np.testing.assert_allclose([heights(axis) for axis in figure.axes], expected)

    axis = ds.fans.plot("box", x="n", col="rho").axes[1]
    corners = sorted((box.get_path().vertices for box in axis.patches), key=lambda v: v[0, 0])
    tops = ordered.sel(rho=0.5).quantile(0.75, "repetition").T.values.ravel()
    np.testing.assert_allclose([vertices[:, 1].max() for vertices in corners], tops)


def test_values_of_many_magnitudes_get_a_log_axis(ds):
    ds = ds.sel(rho=0, signal="weak")
    assert ds.fans.plot().axes[0].get_yscale() == "linear"
    timed = ds.assign(seconds=ds.accuracy * ds.n**2)
    assert timed.fans.plot(metric="seconds").axes[0].get_yscale() == "log"


def test_the_nested_loop_runs_through_every_point(ds):
    axis, key = ds.drop_vars("tails").fans.plot("nested-loop", x="rho").axes
    means = 100 * ds.accuracy.mean("repetition").sortby(["n", "rho"])
    expected = means.transpose("classifier", "scenario", "signal", "rho").values.reshape(3, -1)
    np.testing.assert_allclose([line.get_ydata()[1::3] for line in axis.lines], expected)
    assert [text.get_text() for text in key.texts] == [
        "n (p): 10 (2), 100 (5), 1000 (50)",
        "signal: weak, strong",
        "rho: 0.0, 0.5",
    ]
    steps = [np.unique(stairs.get_data().values, return_inverse=True)[1] for stairs in key.patches]
    np.testing.assert_array_equal(steps, np.indices((3, 2, 2)).reshape(3, -1))


def test_a_table_of_measures_has_their_monte_carlo_errors(ds):
    names = ["accuracy", "log_loss"]
    frame = pd.read_csv(io.StringIO(ds.fans.table("csv", metric=names)))
    values = ds[names].to_array().values.reshape(-1, 8)
    np.testing.assert_allclose(frame["estimate"], values.mean(axis=1))
    np.testing.assert_allclose(frame["se"], values.std(axis=1, ddof=1) / np.sqrt(8))
    assert frame.groupby("scenario")["n (grid)"].max().to_dict() == ds.n.to_series().to_dict()

    text = ds.fans.table("markdown", metric=names)
    assert "In brackets is the Monte Carlo standard error" in text
    assert "In every scenario shown, noise=1" in text
    rows = [re.split(r" *\| *", line)[1:-1] for line in text.splitlines()[2:]]
    assert rows[0][:7] == ["measure", "scenario", "n", "p", "tails", "rho", "signal"]
    assert rows[6][:5] == ["accuracy in %", "small", "10", "2", "3"]
    last = ds.log_loss[:, -1, -1, -1].values
    cells = [f"{row.mean():.3f} ({row.std(ddof=1) / np.sqrt(8):.3f})" for row in last]
    best = last.mean(axis=1).argmin()
    cells[best] = "**" + cells[best].replace(" ", "** ")
    assert rows[-1] == [r"log\_loss", "medium", "100", "5", "-", "0.0", "strong", *cells]


def test_the_measures_of_coefficients_are_tabulated_and_plotted(ds):
    ds = ds.sel(rho=0, signal="weak")
    errors = xr.concat([ds.accuracy - 0.7, ds.log_loss], pd.Index(["x0", "x1"], name="coefficient"))
    errors = errors.transpose(..., "coefficient").where(ds.classifier != "a")
    ds = ds.assign(signed_error=errors, covered=(errors < 0.1).where(errors.notnull()))
    rmse = np.sqrt((errors**2).mean("repetition"))

    names = ["accuracy", "rmse", "coverage"]
    frame = pd.read_csv(io.StringIO(ds.fans.table("csv", metric=names))).set_index("measure")
    np.testing.assert_allclose(frame.loc["rmse", "estimate"], rmse.values.ravel())
    assert frame.loc["rmse", "coefficient"].tolist() == ["x0", "x1"] * 9
    errors_of_c = errors.sel(classifier="c", scenario="medium", coefficient="x1").values
    cell = f"{errors_of_c.mean():.3f} ({errors_of_c.std(ddof=1) / np.sqrt(8):.3f})"
    assert ds.fans.table(metric="bias").endswith(cell)
    assert r"\multicolumn{7}{l}{\textit{RMSE of x1}}" in ds.fans.table("latex", metric=names)

    figure = ds.fans.plot(metric="rmse", x="n")
    expected = rmse[1:].sortby("n").transpose("coefficient", ...)
    np.testing.assert_allclose([heights(axis) for axis in figure.axes], expected)
    assert (
        ds.sel(coefficient="x1").fans.plot(metric="bias").get_supylabel().startswith("bias of x1")
    )
    axis, _ = ds.drop_vars("tails").fans.plot("nested-loop", metric="coverage").axes
    covered = ds.covered[1].mean("repetition").sortby("n").T.values.ravel()
    np.testing.assert_allclose(axis.lines[0].get_ydata()[1::3], covered)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fans: fans.plot(row="noise"), "factor with several values 'noise'"),
        (lambda fans: fans.plot(x="rho", col="rho"), "only one of x, row and col"),
        (lambda fans: fans.plot("roc", row="rho"), "not for 'roc'"),
        (lambda fans: fans.plot(metric="bias"), "no errors of coefficients"),
        (lambda fans: fans.table(metric=[]), "is empty"),
        (lambda fans: fans.table(metric=["accuracy", "los"]), "metric 'los'"),
        (lambda fans: fans.table(metric=["accuracy"], of="best"), "about one metric"),
    ],
)
def test_bad_input(ds, call, message):
    with pytest.raises(InputError, match=message):
        call(ds.fans)


def test_an_empty_selection_is_refused(ds):
    for call in (ds.sel(rho=[]).fans.plot, ds.sel(rho=[]).fans.table):
        with pytest.raises(InputError, match="no rho is selected"):
            call()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_long_tables_stay_on_their_pages(ds, tmp_path):
    ds = xr.concat([ds] * 6, pd.Index(range(6), name="more"))
    tables = [ds.fans.table("latex", metric=["accuracy", "log_loss"]), ds.fans.table("latex")]
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text("\n\n".join([start, *tables, r"\end{document}"]))
    subprocess.run(["pdflatex", "-interaction=batchmode", "t.tex"], cwd=tmp_path, check=True)
    assert not re.search("Overfull|too large", (tmp_path / "t.log").read_text("latin-1"))
