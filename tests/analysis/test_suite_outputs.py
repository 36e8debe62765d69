"""Tables for journals, and the report, on one suite."""

import itertools
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from toys import blobs

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.report.blocks import Picture
from fansbench.analysis.report.page import write_page
from fansbench.analysis.report.sections import report_blocks
from fansbench.analysis.report.source import open_source
from fansbench.analysis.tables.rendering import render
from fansbench.analysis.tables.table import MeanCell, ResultTable, format_p
from fansbench.notices import LeftOutWarning

ODD = "../<i>ρ≥1 & 5%"


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    rng, out = np.random.default_rng(0), tmp_path_factory.mktemp("suite")
    data = {ODD if i == 0 else f"d{i}": blobs(rng, 2, n=60 + 6 * i) for i in range(8)}
    guess = {"estimator": "sklearn.dummy:DummyClassifier"}
    run(Study(data, methods={"logistic": "logistic", "guess": guess, "svm": "svm"}, cv=3), out=out)
    return out


@pytest.fixture(scope="module")
def ds(folder):
    return fansbench.load(folder)


def markdown_rows(text):
    rows = [line.strip("|").split("|") for line in text.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row] for row in rows[:1] + rows[2:]]


def test_a_journal_table_has_the_best_in_bold_marks_and_ranks(ds):
    text = ds.fans.table("markdown", baseline="guess", digits=2, spread="sd")
    header, *rows, last = markdown_rows(text)
    assert header == ["data set", "logistic", "guess", "svm", "majority"]
    means, sd = (100 * f(["repetition", "fold"]) for f in (ds.accuracy.mean, ds.accuracy.std))
    better = ds.fans.compare("svm", "guess")["p"] < 0.05
    for i, row in enumerate(rows):
        value = f"{means[2, i]:.2f}"
        value = f"**{value}**" if value == f"{means[:, i].max():.2f}" else value
        assert row[3] == f"{value} ({sd[2, i] * 1.5**0.5:.2f})" + " +" * bool(better.iloc[i])
    ranks = ds.fans.ranks()["mean_rank"]
    assert [cell.strip("*") for cell in last] == [
        "mean rank",
        *(f"{ranks[k]:.2f}" for k in header[1:-1]),
        "",
    ]
    assert better.any()


def test_a_method_without_probabilities_clutters_no_cell(ds):
    assert "n=" not in ds.fans.table(metric="log_loss")
    text = ds.fans.table("markdown", metric="log_loss", journal=True, spread=None)
    header, first, *_ = markdown_rows(text)
    assert header[1:] == ["logistic", "guess", "majority"]
    assert ("**" in first[1], first[2:]) == (True, ["0.693", "0.693"])


def test_constant_columns_go_into_the_caption(ds):
    text = ds.fans.table("markdown", compare=("svm", "guess"), journal=True)
    assert markdown_rows(text)[0] == ["data set", "difference", "low", "high", "p", "p (Holm)", "n"]
    assert "test=corrected t over" in text
    text = ds.sel(dataset=["d2", "d1"]).fans.table("markdown", of="datasets")
    assert markdown_rows(text)[1:] == [["d2", "72", "36", "36"], ["d1", "66", "33", "33"]]
    assert "features=3, classes=2" in text


def test_p_values():
    values = [0.00099, 0.001, 0.0324, 0.04996, 0.05, 1, np.nan]
    assert list(map(format_p, values)) == [
        "<0.001",
        "0.001",
        "0.032",
        "0.0499",
        "0.050",
        ">0.999",
        "-",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spread": "se"}, "takes two repetitions"),
        ({"digits": -1}, "whole number"),
        ({"of": "rank"}, "Did you mean 'ranks'"),
        ({"journal": True, "metric": "n_selected"}, "Is a higher n_selected better"),
    ],
)
def test_a_table_that_would_mislead_is_refused(ds, options, message):
    with pytest.raises(InputError, match=message):
        ds.fans.table(**options)


def test_what_ranks_leave_out_is_a_warning_of_its_own_kind(ds):
    with pytest.warns(LeftOutWarning, match="svm") as caught:
        text = ds.fans.table(of="ranks", metric="log_loss")
    assert str(caught[0].message).rstrip(".") in text
    assert caught[0].filename == __file__


def test_a_terminal_stars_the_best_and_leaves_the_users_words_alone():
    cells = pd.DataFrame({"a": [MeanCell("1.0", is_best=True)]})
    text = render(ResultTable("Text in bold", cells, marks_best=True), "table")
    assert text.startswith("Text in bold. The best in each row is starred\n")
    assert text.endswith("*1.0")


def compile_latex(folder, tables, options=""):
    """Compile tables in an article, check that they fit, and return the text of its pages."""
    start = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
    source = "\n\n".join([start, r"\begin{document}", *tables, r"\end{document}"])
    (folder / "t.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "t.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert (done.returncode, re.findall("Overfull.*|Float too large", done.stdout)) == (0, [])
    return subprocess.check_output(["pdftotext", "-layout", "t.pdf", "-"], cwd=folder).decode()


needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext",
)


@pytest.mark.slow
@needs_latex
def test_eight_methods_compile_and_fit_an_article(ds, tmp_path):
    names = ["AODE-FANS2", "forest", "boosting-tuned", "svm-tuned", "naive-bayes", "LightGBM"]
    names += ["ρ≥0.5", "λ_1².[*]"]
    wide = ds.isel(classifier=[0, 1, 2, 0, 1, 2, 0, 1]).assign_coords(classifier=names)
    options = [{}, {"baseline": "forest"}, *({"of": k} for k in ("ranks", "pairs", "datasets"))]
    options.append({"of": "leaderboard"})
    compile_latex(tmp_path, [wide.fans.table("latex", **option) for option in options])


@pytest.mark.slow
@needs_latex
@pytest.mark.parametrize(("n_methods", "options"), [(2, ""), (15, ""), (15, "twocolumn")])
def test_a_long_table_continues_in_further_floats(tmp_path, n_methods, options):
    values = np.random.default_rng(0).uniform(0.5, 1, (n_methods, 72, 2))
    labels = [f"set{i:02}" for i in range(72)]
    ds = xr.Dataset(
        {"accuracy": (["classifier", "dataset", "repetition"], values)},
        {"classifier": [f"method {i}" for i in range(n_methods)], "dataset": labels},
    )
    text = compile_latex(tmp_path, [ds.fans.table("latex", journal=True)], options)
    assert sorted(re.findall(r"set\d\d", text)) == labels
    assert "Continued" in text


@pytest.mark.slow
@needs_latex
def test_latex_prints_names_as_they_are_written(tmp_path):
    names = ["[1]", "*a", "a--b", "a|b", "<&>", "50%#1", "{$x$}", r"\textbf{a}", "Müller"]
    table = ResultTable(
        "Odd\x01names", pd.DataFrame({"name": names}), label_columns=1, is_float=True
    )
    printed = unicodedata.normalize("NFC", compile_latex(tmp_path, [render(table, "latex")]))
    assert [name for name in names if name not in printed.split()] == []


@pytest.fixture(scope="module")
def blocks(folder):
    return list(report_blocks(open_source(fansbench.load(folder))))


@pytest.fixture(scope="module")
def page(folder, blocks):
    return write_page(folder / "report.html", "suite", blocks, folder / "export")


def test_the_report_opens_with_the_answer(page, ds):
    text = page.read_text(encoding="utf-8").replace("&#39;", "'")
    first, second, third = re.findall(r'<p class="answer">(.*)</p>', text)
    leader, other, _ = (ranks := ds.fans.ranks()["mean_rank"]).index
    assert f"mean rank is {ranks[leader]:.2f} among 3 methods" in first
    p = 3 * 2 / 2**8
    assert (
        f"{leader} is better than guess (p = {p:.3f}), and is not shown to differ from {other}"
        in second
    )
    assert third == "Nothing failed."
    assert "stratified 3-fold cross-validation" in text
    assert "<i>" not in text
    assert {each[:5] for each in re.findall(r'(?:src|href)="(.*?)"', text)} == {"data:", "#part"}


def test_the_export_holds_every_table_and_figure(page, ds):
    export = page.with_name("export")
    names = {path.name for path in export.iterdir()}
    assert {"cd.pdf", "time.svg", "ranks.tex", "accuracy.csv", "data-i-ρ-1-5.pdf"} <= names
    means = pd.read_csv(export / "accuracy.csv")["mean"]
    np.testing.assert_allclose(means, ds.fans.summary()["mean"])
    assert b"/Type3" not in (export / "cd.pdf").read_bytes()


def picture_named(name, blocks):
    return next(block for block in blocks if isinstance(block, Picture) and block.name == name)


def test_a_data_sets_figure_puts_each_mean_on_its_axis(blocks, ds):
    means_axis, *curve_axes = picture_named("data d1", blocks).figure.axes
    bars, dots = means_axis.collections
    summary = 100 * ds.sel(dataset="d1").fans.interval()[["mean", "low", "high"]]
    np.testing.assert_allclose(dots.get_offsets()[:, 0], summary["mean"])
    ends = [segment[:, 0] for segment in bars.get_segments() if len(segment)]
    np.testing.assert_allclose(ends, summary[["low", "high"]].dropna())
    assert [text.get_text() for text in means_axis.texts] == list(summary.index)
    assert len(curve_axes) == 3


def test_the_report_has_the_leaderboard(page, blocks, ds):
    board = ds.fans.leaderboard()
    exported = pd.read_csv(page.with_name("export") / "leaderboard.csv", index_col=0)
    np.testing.assert_allclose(exported, board)
    (axis,) = picture_named("elo ", blocks).figure.axes
    ends = [segment[:, 0] for segment in axis.collections[0].get_segments()]
    np.testing.assert_allclose(ends, board[["low", "high"]])
    np.testing.assert_allclose(axis.lines[-1].get_xdata(), board["elo"])
    assert [label.get_text() for label in axis.get_yticklabels()] == list(board.index)


def test_only_an_export_makes_the_pdf_of_a_data_set(page, blocks, tmp_path, monkeypatch):
    export = page.with_name("export")
    assert (export / "data-d1.pdf").read_bytes().startswith(b"%PDF")
    assert "logistic" in ElementTree.parse(export / "data-d1.svg").getroot().itertext()
    assert re.findall(r'download="(.*?)"', page.read_text("utf-8")) == [
        "cd.pdf",
        "elo.pdf",
        "time.pdf",
    ]
    monkeypatch.setattr("fansbench.analysis.report.page.to_pdf", pytest.fail)
    write_page(tmp_path / "report.html", "one", [picture_named("data d1", blocks)])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_reports_controls_in_a_browser(page):
    from playwright.sync_api import sync_playwright

    export = page.with_name("export")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_context(offline=True, permissions=["clipboard-read"]).new_page()
        tab.goto(page.as_uri())
        tab.wait_for_function("texts")
        for name, suffix in (("Copy LaTeX", "tex"), ("Copy CSV", "csv")):
            tab.locator("[data-name=accuracy]").get_by_text(name).click()
            copied = tab.evaluate("navigator.clipboard.readText()")
            assert copied == (export / f"accuracy.{suffix}").read_text(encoding="utf-8")
        for name in ("Save PDF", "Save SVG"):
            with tab.expect_download() as started:
                tab.locator("[data-name=cd]").get_by_text(name).click()
            saved = started.value
            assert (
                Path(saved.path()).read_bytes() == (export / saved.suggested_filename).read_bytes()
            )
        tab.get_by_role("link", name="Protocol").click()
        assert tab.locator(".copied").bounding_box()["y"] < tab.viewport_size["height"]
        assert tab.evaluate("[...document.images].every((each) => each.naturalWidth > 0)")


def test_a_grid_is_ranked_point_by_point(run, tmp_path):
    data = {name: blobs(np.random.default_rng(i)) for i, name in enumerate("xy")}
    study = Study(data, methods=["knn", "svm"], grid={"knn__n_neighbors": [1, 9]}, cv=2)
    run(study, out=tmp_path)
    blocks = list(itertools.islice(report_blocks(open_source(fansbench.load(tmp_path))), 2))
    assert [each.text.partition(":")[0][-13:] for each in blocks] == [
        "n_neighbors=1",
        "n_neighbors=9",
    ]
