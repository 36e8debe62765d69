"""The manual's tables of results, against the Datasets in the repository."""

import re
from pathlib import Path

import pytest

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
