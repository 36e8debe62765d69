"""Tables for journals, and the report, on one suite."""

import itertools
import re
import shutil
import subprocess
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from toys import Centroids, blobs

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.report import answer
from fansbench.analysis.report.page import write_page
from fansbench.analysis.report.sections import Report
from fansbench.analysis.tables.table import p_value
from fansbench.store.folder import RunFolder
from fansbench.store.manifest import Start

pytestmark = pytest.mark.xdist_group("suite")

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
    header, *rows, last = markdown_rows(ds.fans.table("markdown", baseline="guess", digits=2))
    assert header == ["data set", "logistic", "guess", "svm"]
    means, sd = (100 * f(["repetition", "fold"]) for f in (ds.accuracy.mean, ds.accuracy.std))
    better = ds.fans.compare("svm", "guess")["p"] < 0.05
    for i, row in enumerate(rows):
        value = f"{means[2, i]:.2f}"
        value = f"**{value}**" if value == f"{means[:, i].max():.2f}" else value
        assert row[3] == f"{value} ({sd[2, i] * 1.5**0.5:.2f})" + " +" * bool(better.iloc[i])
    ranks = ds.fans.ranks()["mean_rank"]
    assert [cell.strip("*") for cell in last] == [
        "mean rank",
        *(f"{ranks[k]:.2f}" for k in header[1:]),
    ]
    assert better.any()


def test_a_method_without_probabilities_clutters_no_cell(ds):
    assert "n=" not in ds.fans.table(metric="log_loss")
    text = ds.fans.table("markdown", metric="log_loss", journal=True, spread=None)
    header, first, *_ = markdown_rows(text)
    assert (header[1:], "**" in first[1], first[2]) == (["logistic", "guess"], True, "0.693")


def test_constant_columns_go_into_the_caption(ds):
    text = ds.fans.table("markdown", compare=("svm", "guess"), journal=True)
    assert markdown_rows(text)[0] == ["data set", "difference", "low", "high", "p", "p (Holm)"]
    assert "n=3, test=corrected repeated k-fold t" in text
    text = ds.sel(dataset=["d2", "d1"]).fans.table("markdown", of="datasets")
    assert markdown_rows(text)[1:] == [["d2", "72", "36", "36"], ["d1", "66", "33", "33"]]
    assert "features=3, classes=2" in text


def test_p_values():
    values = [0.00099, 0.001, 0.0324, 0.04996, 0.05, 1, np.nan]
    assert list(map(p_value, values)) == [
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


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_eight_methods_compile_and_fit_an_article(ds, tmp_path):
    names = [
        "AODE-FANS2",
        "forest",
        "boosting-tuned",
        "svm-tuned",
        "naive-bayes",
        "LightGBM",
        "ρ≥0.5",
        "λ_1².[*]",
    ]
    wide = ds.isel(classifier=[0, 1, 2, 0, 1, 2, 0, 1]).assign_coords(classifier=names)
    options = [{}, {"baseline": "forest"}, *({"of": k} for k in ("ranks", "pairs", "datasets"))]
    tables = "\n\n".join(wide.fans.table("latex", **each) for each in options)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{start}\n{tables}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert (done.returncode, re.findall("Overfull.*|Float too large", done.stdout)) == (0, [])


@pytest.fixture(scope="module")
def page(folder):
    blocks = Report(RunFolder(folder)).blocks()
    return write_page(folder / "report.html", "suite", blocks, folder / "export")


def test_the_report_opens_with_the_answer(page, ds):
    text = page.read_text(encoding="utf-8").replace("&#39;", "'")
    first, second, third = re.findall(r'<p class="answer">(.*)</p>', text)
    leader, other, _ = (ranks := ds.fans.ranks()["mean_rank"]).index
    assert f"a mean rank of {ranks[leader]:.2f} among 3 methods" in first
    p = 3 * 2 / 2**8
    assert (
        f"{leader} is better than guess (p = {p:.3f}), and is not shown to differ from {other}"
        in second
    )
    assert third == "Nothing failed."
    assert "stratified 3-fold cross-validation" in text
    assert "<i>" not in text
    assert {each[:5] for each in re.findall(r'(?:src|href)="(.*?)"', text)} == {"data:", "#part"}


def test_the_answer_names_what_failed(run):
    data = {name: blobs(np.random.default_rng(0)) for name in "xy"}
    with pytest.warns(UserWarning, match="bad luck"):
        ds = run(Study(data, methods={"bad": Centroids(fault="raise"), "ok": "knn"}, cv=2))
    latest = Start("", {}, asked={"dataset": ["x"]}, unread={"z": "why"})
    assert list(answer.what_is_missing(ds, latest)) == [
        "4 of 8 cells failed: bad on x, y.",
        "The latest run could not read these data sets: z.",
        "These count too, though only earlier runs had them: y.",
    ]


def test_the_export_holds_every_table_and_figure(page, ds):
    export = page.with_name("export")
    names = {path.name for path in export.iterdir()}
    assert {"cd.pdf", "time.svg", "ranks.tex", "accuracy.csv", "data-i-ρ-1-5.pdf"} <= names
    means = pd.read_csv(export / "accuracy.csv")["mean"]
    np.testing.assert_allclose(means, ds.fans.summary()["mean"])
    assert b"/Type3" not in (export / "cd.pdf").read_bytes()


def test_a_data_sets_figure_puts_each_mean_on_its_axis(page, ds):
    drawn = ElementTree.parse(page.with_name("export") / "data-d1.svg").getroot()[0]
    texts = [(each.text, float(each.get("transform").split()[4])) for each in drawn if each.text]
    ticks = np.array([(float(text), x) for text, x in texts[:2]])
    dots = [
        float(each.get("d")[1:].split()[0]) for each in drawn if each.get("stroke-width") == "5"
    ]
    values = np.polyval(np.polyfit(ticks[:, 1], ticks[:, 0], 1), dots)
    np.testing.assert_allclose(
        values, 100 * ds.accuracy.sel(dataset="d1").mean(axis=(1, 2)), atol=0.2
    )
    pdf = (page.with_name("export") / "data-d1.pdf").read_bytes()
    for number, offset in enumerate(re.findall(rb"(\d{10}) 00000 n", pdf), 1):
        assert pdf[int(offset) :].startswith(b"%d 0 obj" % number)
    operators = zlib.decompress(pdf.partition(b"stream\n")[2].rpartition(b"\nendstream")[0])
    assert [float(x) for x in re.findall(rb" 5 w \[\] 0 d ([\d.]+)", operators)] == dots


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
    blocks = list(itertools.islice(Report(RunFolder(tmp_path)).blocks(), 2))
    assert [each.text.partition(":")[0][-13:] for each in blocks] == [
        "n_neighbors=1",
        "n_neighbors=9",
    ]
