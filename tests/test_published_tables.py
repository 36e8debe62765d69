"""The manual's tables of results, against the Datasets in the repository."""

import doctest
import re
from pathlib import Path

import pytest
from scipy.stats import gmean

import fansbench

ROOT = Path(__file__).parents[1]


def rows_under(page, header):
    """The cells of each row of the table that begins so, by column."""
    text = (ROOT / page).read_text(encoding="utf-8")
    lines = text[text.index(header) :].partition("\n\n")[0].splitlines()
    names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("page", "header", "count"),
    [("README.md", "| Study | PLR |", 4), ("docs/reproduction.md", "| Study | L | PLR |", 24)],
)
def test_the_accuracies_of_the_paper(page, header, count):
    rows, place = rows_under(page, header), ""
    assert len(rows) == count
    for row in rows:
        place = row.pop("Study") or place
        name, rho = re.fullmatch(r"`(\w+)`(?:, ρ = (.*))?", place).groups()
        at = {"L": int(row.pop("L", 7))} | ({"rho": float(rho)} if rho else {})
        scores = 100 * fansbench.load(ROOT / f"paper-results/{name}.nc").accuracy.sel(at)
        for label, each in zip(scores.classifier.values, scores.values, strict=True):
            assert row.pop(label.removeprefix("O")) == f"{each.mean():.1f} ({each.std(ddof=1):.1f})"
        assert not row


@pytest.fixture(scope="module")
def uci():
    results = fansbench.load(ROOT / "benchmarks/uci/results.nc")
    assert (results.status == "ok").all()
    return results[["accuracy", "log_loss", "seconds"]].mean(["repetition", "fold"])


def test_the_benchmarks_opening_example(cli):
    page = (ROOT / "docs/benchmark.md").read_text(encoding="utf-8")
    shown = re.search(r"```text\n(.*?)```", page, re.DOTALL)[1]
    printed = cli("rank", ROOT / "benchmarks/arena/results.nc").stdout
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def test_the_leaderboard():
    results = fansbench.load(ROOT / "benchmarks/arena/results.nc")
    assert (results.status == "ok").all()
    errors = results.tabarena_error.mean(["repetition", "fold"]).to_pandas()
    board = results.fans.leaderboard()
    for row in rows_under("docs/benchmark.md", "| Classifier |"):
        method = row["Classifier"]
        assert row["Elo"] == "{elo:.0f} ({low:.0f}, {high:.0f})".format(**board.loc[method])
        ratio = gmean(errors.loc[method] / errors.loc["catboost"])
        assert row["Error over CatBoost's"] == f"{ratio:.2f}"
    for row in rows_under("docs/benchmark.md", "| Table |"):
        shown = {method: row[method].strip("*") for method in errors.index}
        assert shown == errors[row["Table"]].map("{:.3f}".format).to_dict()


def test_the_benchmarks_summary(uci):
    accuracy, loss = (uci[k].to_pandas().round(11) for k in ("accuracy", "log_loss"))
    columns = {
        "Accuracy %": (100 * accuracy.mean(axis=1), 1),
        "Rank by accuracy": (accuracy.rank(ascending=False).mean(axis=1), 2),
        "Log loss": (loss.mean(axis=1), 3),
        "Rank by log loss": (loss.rank().mean(axis=1), 2),
        "Seconds": (uci.seconds.to_pandas().apply(gmean, axis=1), 2),
    }
    rows = {row.pop("Method"): row for row in rows_under("docs/benchmark.md", "| Method |")}
    assert rows == {
        method: {k: f"{v[method]:.{n}f}".replace("nan", "") for k, (v, n) in columns.items()}
        for method in accuracy.index
    }


def test_the_benchmarks_accuracies(uci):
    rows = rows_under("docs/benchmark.md", "| Data set |")
    assert [row.pop("Data set") for row in rows] == list(uci.dataset.values)
    for row, (_, scores) in zip(rows, uci.accuracy.to_pandas().items(), strict=True):
        shown, best = (100 * scores).map("{:.1f}".format), f"{100 * scores.max():.1f}"
        assert row == shown.replace(best, f"**{best}**").to_dict()
