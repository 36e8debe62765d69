"""What `fansbench.report` takes, where it writes, and what the page must not give away."""

import base64
import gzip
import html
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from in_process import run_here
from matplotlib.figure import Figure
from toys import Centroids, blobs

import fansbench
from fansbench import InputError, Study
from fansbench.analysis.report import design, page, single, subject, suite
from fansbench.analysis.report.blocks import Picture
from fansbench.analysis.report.paths import short_labels
from fansbench.analysis.report.writing import report
from fansbench.store.private_paths import without_paths

PUBLISHED = xr.Dataset(
    {"accuracy": (["classifier", "dataset"], [[0.8, 0.7, 0.6], [0.9, 0.8, 0.6]])},
    {"classifier": ["old", "new"], "dataset": ["x", "y", "z"]},
)


@pytest.fixture
def undrawn(monkeypatch, tmp_path):
    """Work in an empty folder, and skip the figures, which take a second each."""

    def blank(name, *_, **__):
        return Picture(name, name, Figure())

    monkeypatch.chdir(tmp_path)
    for module in (design, single, subject, suite):
        monkeypatch.setattr(module, "picture_or_note", blank)
    for module in (single, suite):
        monkeypatch.setattr(module, "overview", blank)
    monkeypatch.setattr(page, "to_svg", lambda figure: b"")
    monkeypatch.setattr(page, "to_pdf", lambda figure: b"")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "pilot"
    data = {name: blobs(np.random.default_rng(i)) for i, name in enumerate("xy")}
    methods = {"bad": Centroids(fault="raise"), "knn": "knn", "bayes": "naive-bayes"}
    with pytest.warns(UserWarning, match="bad luck"):
        run_here(Study(data, methods=methods, cv=2), out=out, results_file=True)
    return out


def text_of(path):
    return html.unescape(path.read_text("utf-8"))


def test_a_folder_gets_its_report_unless_it_is_read_only(folder, undrawn, monkeypatch):
    ds = fansbench.load(folder).sel(dataset="x", classifier="bad")
    assert report(ds) == folder / "report.html"
    assert "Failed cells: 100% of bad." in text_of(folder / "report.html")
    assert "2 cell(s) failed, first at classifier=bad, dataset=x" in text_of(folder / "report.html")
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != folder)  # root may write
    assert report(ds) == Path.cwd() / "pilot-report.html"
    assert report(ds, "new/place") == Path("new/place/report.html")


def test_a_file_of_results_says_only_what_it_knows(folder, undrawn, cli):
    Path("copy.nc").write_bytes((folder / "results.nc").read_bytes())
    assert cli("report", "copy.nc", "--out", "page.html").stdout == "page.html\n"
    text = text_of(Path("page.html"))
    assert "stratified 2-fold cross-validation" in text
    assert "The share of fits that failed was 100% for bad." in text
    assert "In the ranks, failed fits took majority's score" in text
    assert "bad luck" not in text
    assert "the corrected t interval over splits, after Nadeau and Bengio" in text


def test_a_selection_leaves_out_the_failures_of_the_rest(folder, undrawn):
    selection = fansbench.load(folder)[["log_loss"]].sel(classifier="knn", repetition=0, fold=1)
    text = text_of(report(selection, "page.html"))
    assert "bad luck" not in text
    assert "Of the folds, only these are reported: 1." in text


def test_joined_runs_do_not_get_the_protocol_of_the_first(folder, undrawn):
    ds = fansbench.load(folder).sel(classifier=["knn", "bayes"])
    joined = xr.concat([ds, ds], pd.Index([0, 1], name="noise"))
    path = report(joined)
    assert path.name == "fansbench-report.html"
    assert "At noise=1: " in text_of(path)
    assert "the seed" not in text_of(path)


@pytest.mark.filterwarnings("ignore:An earlier fansbench")
def test_an_unfinished_folder_of_the_release(undrawn):
    ds = fansbench.load(Path(__file__).parents[1] / "released" / "half-finished")
    assert "cells are still to be computed" in text_of(report(ds.sel(shift=2), "page.html"))


@pytest.mark.parametrize("selection", [{}, {"dataset": "x"}])
def test_published_figures(undrawn, selection):
    text = text_of(report(PUBLISHED.sel(selection)))
    assert re.search(r'class="answer">new (leads|has the best)', text)
    assert "repetition" not in text
    assert "Nothing failed" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PUBLISHED.accuracy,), "not a DataArray"),
        ((PUBLISHED.mean("classifier"),), "dimension 'classifier'"),
        ((PUBLISHED.sel(dataset=[]),), "no dataset is selected"),
        ((100 * PUBLISHED,), "Divide percentages by 100"),
        ((PUBLISHED, "results.nc"), "must end in .html"),
    ],
)
def test_bad_input(undrawn, arguments, message):
    with pytest.raises(InputError, match=message):
        report(*arguments)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "/home/ann/work/my.py", line 3', 'File "…/my.py", line 3'),
        ("/home/ann/env/lib/site-packages/sklearn/base.py:12: x", "…/sklearn/base.py:12: x"),
        ("Skipped /Users/Ann Lee/My Data/a.csv has 3/4 rows", "Skipped …/a.csv has 3/4 rows"),
        ('{"folder": "/home/ann"}', '{"folder": "~"}'),
        ("In /home/ann.lee/ and /home/ann.", "In ~/ and ~"),
        (r"'C:\\Users\\ann\\a.csv' or D:\ann\b.csv", "'…/a.csv' or …/b.csv"),
        ("Pipeline(memory='/scratch/ann/cache')", "Pipeline(memory='…/cache')"),
        ("file:///home/ann/a.csv ../../home/ann/b.csv", "file:…/a.csv …/b.csv"),
        ("https://openml.org/d/31 and/or x[0]/y, a / b", None),
    ],
)
def test_paths_are_cut(text, expected):
    assert without_paths(text) == (expected or text)


def test_labels_stay_distinct():
    labels = ["/home/ann/a/x.csv", "/home/ann/b/x.csv", "plain"]
    assert list(short_labels(labels).values()) == ["…/a/x.csv", "…/b/x.csv"]


def test_neither_page_nor_export_holds_a_path(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "to_pdf", lambda figure: b"")  # it has the text of the SVG
    home = tmp_path / "home" / "ann"
    home.mkdir(parents=True)
    X, y = blobs(np.random.default_rng(0))
    pd.DataFrame(X, columns=list("abc")).assign(y=y).to_csv(home / "table.csv", index=False)
    (home / "mine.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "class Opener(GaussianNB):\n"
        "    def __init__(self, file=None):\n"
        "        self.file = file\n"
        "    def fit(self, X, y):\n"
        "        open(self.file)\n"
    )
    monkeypatch.syspath_prepend(home)
    methods = {"opener": {"estimator": "mine:Opener"}, "knn": "knn"}
    grid = {"opener__file": [str(home / "a"), str(home / "b")]}
    with pytest.warns(UserWarning, match="FileNotFoundError"):
        run_here(Study(home / "table.csv", methods=methods, grid=grid, cv=2), out=home / "out")

    text = text_of(report(home / "out", export=tmp_path / "export"))
    assert 'File "…/mine.py", line 6' in text
    assert "No such file or directory: '…/a'" in text
    assert "opener__file=…/b" in (tmp_path / "export" / "roc.svg").read_text("utf-8")
    packed = re.search(r'application/gzip">(.*?)<', text)[1]
    texts = [re.sub(r"base64,[^\"]*", "", text.replace(packed, ""))]
    texts.append(gzip.decompress(base64.b64decode(packed)).decode())
    texts += [file.read_text("utf-8") for file in (tmp_path / "export").iterdir()]
    for part in (str(tmp_path.parent), "/ann", str(Path(fansbench.__file__).parent)):
        assert not [text for text in texts if part in text]
