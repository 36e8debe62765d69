"""The commands that compute."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
import xarray as xr

from ..analysis.rendering import render
from ..analysis.status import is_finished
from ..errors import InputError
from ..store.folder import RESULTS, RunFolder
from . import options as o

# Dask, numba and scikit-learn are imported within commands, so that --help and show stay quick.
if TYPE_CHECKING:
    from ..execution.clusters.launch import Launch
    from ..study.design import Design
    from ..study.loading import Changes

_USUAL_ERROR, _USUAL_CORES = 0.002, 8


def _changes(given: dict[str, Any]) -> "Changes":
    from ..study.data_sets import FILE_OPTIONS
    from ..study.loading import Changes

    file_options = {
        name: given[name] for name in FILE_OPTIONS if given.get(name) not in (None, [], "")
    }
    if (header := given.get("header")) is not None:
        file_options["header"] = {"none": 0, "no": 0, "yes": True}.get(
            header.lower(), o.value(header)
        )
    if "test" in file_options:  # as typed, and not relative to a study file
        file_options["test"] = str(Path(file_options["test"]).expanduser().absolute())
    grid = o.assignments("--grid", given["grid"])
    return Changes(
        given["repetitions"],
        given["seed"],
        o.items(",".join(given["methods"])) if given["methods"] else None,
        {name: [o.value(each) for each in o.items(text)] for name, text in grid.items()},
        file_options,
        o.items(",".join(given.get("metric") or ())),
        given.get("positive"),
        None if given.get("cv") is None else o.value(given["cv"]),
        given["until_se"],
        given["predictions"],
    )


def _launch(given: dict[str, Any], out: Path) -> "Launch":
    from ..execution.clusters.launch import Launch

    overrides = o.assignments("--cluster-option", given["cluster_option"])
    return Launch(
        out,
        client=given["scheduler"],
        cluster_options={key: o.value(text) for key, text in overrides.items()},
        **{name: given[name] for name in ("workers", "cluster", "jobs", "time_limit", "dashboard")},
    )


def _print_dry_run(studies: dict[Path, "Design"], launch: "Launch", redo: list[str]) -> None:
    from ..execution.dry_run import describe_jobs, describe_study

    for out, study in studies.items():
        print(f"{out}:", *describe_study(study, out, redo, launch), sep="\n  ")
    print(*describe_jobs(launch), end="")


def _exit_status(*results: xr.Dataset) -> typer.Exit:
    return typer.Exit(0 if all(map(is_finished, results)) else 1)


def _load(study: list[str], given: dict[str, Any]) -> tuple["Design", Path, "Launch"]:
    from ..study.loading import load_study, name_of

    out = (given["out"] or Path("results", name_of(study))).expanduser()
    launch = _launch(given, out)
    return load_study(study, _changes(given)), out, launch


@o.taking(o.STUDY, o.EVALUATION, o.RESUMING, o.WHERE, o.DATA_FILE)
def run(study: o.Study, **given: Any) -> None:
    """Run a study, or resume it."""
    from ..execution.session import open_session

    (design, out, launch), redo = _load(study, given), given["redo"] or []
    if given["dry_run"]:
        return _print_dry_run({out: design}, launch, redo)
    with open_session(launch, progress=True) as session:
        results = session.run(design, out, redo)
    print(f"{results.fans.table()}\n\nResults: {out / RESULTS}")
    if design.unread:
        print(f"Skipped, as unreadable: {', '.join(design.unread)}.", file=sys.stderr)
        raise typer.Exit(1)
    raise _exit_status(results)


@o.taking(o.STUDY, o.EVALUATION, o.WHERE, o.DATA_FILE)
def estimate(
    study: o.Study,
    pilot: Annotated[
        int | None, typer.Option(min=1, help="Cells of each method and point; about 5.")
    ] = None,
    se: Annotated[
        float | None, typer.Option(help="The standard error to aim at; by default 0.002.")
    ] = None,
    **given: Any,
) -> None:
    """Run a pilot, whose cells count towards the run, and say what the whole will cost."""
    from ..execution.estimate import estimate
    from ..execution.session import open_session
    from ..study.making import standard_error

    design, out, launch = _load(study, given)
    error = standard_error("--se", design.until_se or _USUAL_ERROR if se is None else se)
    cores = launch.profile.cores if launch.profile else _USUAL_CORES
    with open_session(launch, progress=True) as session:
        lines = list(estimate(session, design, out, pilot, error, cores))
    print(*lines, sep="\n")


@o.taking(o.POSITIVE)
def score(
    folder: o.Folder,
    metrics: Annotated[
        list[str] | None, typer.Argument(help="As in roc_auc f1.", show_default=False)
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="The same, as for run.", metavar="A,B")
    ] = None,
    redo: Annotated[
        bool, typer.Option("--redo", help="Replace another metric of that name.")
    ] = False,
    format: o.Format = "table",
    **given: Any,
) -> None:
    """Add metrics from the kept predictions, with no refit."""
    from ..execution.score import score
    from ..study.imports import Importer
    from ..study.metrics import make_metrics

    if not (names := o.items(",".join([*(metrics or ()), *(metric or ())]))):
        raise InputError("Name a metric, as in: fansbench score DIR roc_auc")
    results = score(folder, names, positive=given["positive"], redo=redo)
    shown = make_metrics(names, Importer(Path.cwd())) or map(str.lower, names)
    print(*(results.fans.table(format.lower(), metric=name) for name in shown), sep="\n\n")


@o.taking(o.STUDY, o.RESUMING, o.WHERE)
def reproduce(
    paper: Annotated[str, typer.Option(help="yanliu or fans2016.")] = "yanliu", **given: Any
) -> None:
    """Run all of a paper's studies, and set the results against what it says."""
    from ..paper.reproduce import load_studies, reproduce

    paper, redo = paper.lower(), given["redo"] or []
    out = (given["out"] or Path("results", paper)).expanduser()
    launch, changes = _launch(given, out), _changes(given)
    if given["dry_run"]:
        studies = load_studies(paper, changes)[0]
        return _print_dry_run({out / name: each for name, each in studies.items()}, launch, redo)
    done = reproduce(paper, changes, out, launch, redo)
    print(f"{render(done.headline, 'table')}\n\nReport: {done.report}")
    if done.missing:
        print(f"Not run, for lack of data: {', '.join(done.missing)}.", file=sys.stderr)
        raise typer.Exit(1)
    raise _exit_status(*done.results.values())


def replay(folder: o.Folder, sel: o.Selection = None) -> None:
    """Rerun one cell in this process, where a debugger works. Nothing is stored."""
    from ..execution.replay import prepare

    record = prepare(RunFolder(folder), o.assignments("--sel", sel))()
    for text in record.warnings:
        print(f"Warning: {text}", file=sys.stderr)
    for name, value in record.values.items():
        print(f"{name}: {value}")
