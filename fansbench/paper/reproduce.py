"""Runs all of a paper's studies on one cluster, and writes one report above their folders."""

from collections.abc import Iterator, Sequence
from inspect import signature
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from ..analysis.report.blocks import Block, Folded, Heading, Picture, Tabular, Text
from ..analysis.report.page import write_page
from ..analysis.report.sections import Report
from ..analysis.tables.table import Table
from ..data.simulations import SIMULATIONS
from ..errors import DownloadError, unknown
from ..execution.clusters.launch import Launch
from ..execution.dry_run import describe_study
from ..execution.progress import say
from ..execution.redo import labels_of
from ..execution.session import open_session
from ..store.folder import RunFolder
from ..store.redo_marker import finish_redo
from ..study.design import Design
from ..study.loading import Changes, load_study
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
    results: dict[str, xr.Dataset]
    missing: dict[str, str]
    headline: Table
    report: Path


def load_studies(paper: str, changes: Changes) -> tuple[dict[str, Design], dict[str, str]]:
    """The paper's studies whose data can be had, and why the others' cannot."""
    if paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    studies, missing = {}, {}
    for name in PAPERS[paper]:
        # A simulation's parameter applies only to the studies that have it.
        taken = ["n_test", *signature(SIMULATIONS[name]).parameters] if name in SIMULATIONS else ()
        foreign = {"rho", "n", "p", "n_test"} - set(taken)
        grid = {key: values for key, values in changes.grid.items() if key not in foreign}
        study = load_study(name, changes._replace(grid=grid))
        try:
            next(study.data_points("")).draw(study.seed, 0)
        except DownloadError as error:
            missing[name] = str(error)
            say(f"Leaving out {name}. {error}")
        else:
            studies[name] = study
    return studies, missing


def reproduce(
    paper: str, changes: Changes, out: Path, launch: Launch, redo: Sequence[str]
) -> Reproduction:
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

    front: list[Block] = [Text(f"Missing: {name}. {why}") for name, why in missing.items()]
    if paper == "yanliu":
        comparisons = claims.judge(results)
        headline, behind = claims.verdicts(comparisons), claims.details(comparisons)
        front += [Tabular("verdicts", headline), Text(claims.RULE)]
        front.append(Folded(behind.caption, [Tabular("comparisons", behind)]))
    else:
        headline = published.beside_published(results)
        front.append(Tabular("published", headline))

    def blocks() -> Iterator[Block]:
        yield from front
        for name in results:
            yield Heading(name)
            for block in Report(RunFolder(out / name), titles=PAPERS[paper][name]).blocks():
                if isinstance(block, Tabular | Picture):
                    block = block._replace(name=f"{name} {block.name}")
                yield block._replace(level=block.level + 1) if isinstance(block, Heading) else block

    report = write_page(out / "report.html", f"Reproduction of {_TITLES[paper]}", blocks())
    return Reproduction(results, missing, headline, report)
