"""Runs all of a paper's studies on one cluster, and writes one report above their folders."""

from collections.abc import Iterator, Sequence
from inspect import signature
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from ..analysis.report.blocks import Folded, Heading, NamedTable, Paragraph, Picture, ReportBlock
from ..analysis.report.page import write_page
from ..analysis.report.sections import report_blocks
from ..analysis.report.source import open_source
from ..analysis.tables.table import ResultTable
from ..data.simulations import SIMULATIONS
from ..errors import DownloadError, unknown
from ..execution.clusters.launch import Launch
from ..execution.progress import say
from ..execution.running.dry_run import describe_study
from ..execution.running.redo import labels_of
from ..execution.running.session import open_session
from ..store.folder import load
from ..store.writing.redo_marker import finish_redo
from ..study.design.design import Design
from ..study.files.loading import Changes, load_study
from . import claims, published

# The paper's own numbers for the counterparts of its tables and figures.
PAPERS: dict[str, dict[str, dict[str, str]]] = {
    "yanliu": {
        "binary": {"table": "Table 1. ", "components": "Figure 3. "},
        "multiclass": {"table": "Table 2. ", "components": "Figure 4. "},
        "spam": {"table": "Table 4. ", "correlations": "Figure 5. ", "box": "Figure 6. "},
        "segment": {"table": "Table 6. ", "correlations": "Figure 7. ", "box": "Figure 8. "},
    },
    "fans2016": {study: {} for study in published.ERRORS},
}
_TITLES = {"yanliu": "Yan and Liu", "fans2016": "Fan, Feng, Jiang and Tong (2016)"}


class Reproduction(NamedTuple):
    """What `reproduce` found, and where it wrote the report."""

    results: dict[str, xr.Dataset]
    missing: dict[str, str]  # why each study that was not run has no data
    headline: ResultTable
    report: Path


def load_studies(paper: str, changes: Changes) -> tuple[dict[str, Design], dict[str, str]]:
    """Load the paper's studies whose data can be had, and say why the others' cannot."""
    if paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    studies = {}
    missing = {}
    for name in PAPERS[paper]:
        study = load_study(name, _changes_for(name, changes))
        try:
            next(study.data_points("")).draw(study.seed, 0)
        except DownloadError as error:
            missing[name] = str(error)
            say(f"Leaving out {name}. {error}")
        else:
            studies[name] = study
    return studies, missing


def _changes_for(study: str, changes: Changes) -> Changes:
    """Leave out of the grid those parameters of simulations that a study does not have."""
    unused = {"rho", "n", "p", "n_test"}
    if study in SIMULATIONS:
        unused -= {"n_test", *signature(SIMULATIONS[study]).parameters}
    grid = {name: values for name, values in changes.grid.items() if name not in unused}
    return changes._replace(grid=grid)


def reproduce(
    paper: str, changes: Changes, out: Path, launch: Launch, redo: Sequence[str]
) -> Reproduction:
    """Run each study of a paper into its folder under `out`, and write the report."""
    studies, missing = load_studies(paper, changes)
    if redo:  # so that a refusal comes before any folder has changed
        for name, study in studies.items():
            describe_study(study, out / name, redo, launch)
    results = {}
    with open_session(launch, progress=True) as session:
        for name, study in studies.items():
            say(f"Study {name}")
            results[name] = session.run(study, out / name, redo, ends_redo=False)
    # Only now, or the same command after an interruption would redo the finished studies again.
    for name, study in studies.items():
        finish_redo(out / name, labels_of(study))

    opening: list[ReportBlock] = []
    for name, reason in missing.items():
        opening.append(Paragraph(f"Missing: {name}. {reason}"))
    if paper == "yanliu":
        comparisons = claims.judge(results)
        headline = claims.verdicts(comparisons)
        details = claims.details(comparisons)
        opening.append(NamedTable("verdicts", headline))
        opening.append(Paragraph(claims.RULE))
        opening.append(Folded(details.caption, [NamedTable("comparisons", details)]))
    else:
        headline = published.beside_published(results)
        opening.append(NamedTable("published", headline))
    chapters = [_chapter(out / name, PAPERS[paper][name]) for name in results]
    title = f"Reproduction of {_TITLES[paper]}"
    report = write_page(out / "report.html", title, chain(opening, *chapters))
    return Reproduction(results, missing, headline, report)


def _chapter(folder: Path, titles: dict[str, str]) -> Iterator[ReportBlock]:
    """Yield a study's own report below a heading, with the study's name in its files' names."""
    yield Heading(folder.name)
    for block in report_blocks(open_source(load(folder)), titles=titles):
        if isinstance(block, NamedTable | Picture):
            yield block._replace(name=f"{folder.name} {block.name}")
        elif isinstance(block, Heading):
            yield block._replace(level=block.level + 1)
        else:
            yield block
