"""The commands that compute."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
import xarray as xr

from ..analysis.tables import render
from ..store.folder import RESULTS, RunFolder
from . import options as o

# Dask, numba and scikit-learn are imported within commands, so that --help and show stay quick.
if TYPE_CHECKING:
    from ..execution.clusters.launch import Launch
    from ..study.design import Design
    from ..study.loading import Changes


def _changes(given: dict[str, Any]) -> "Changes":
    from ..study.loading import Changes
    from ..study.sources import FILE_OPTIONS

    file_options = {name: given[name] for name in FILE_OPTIONS if given.get(name)}
    if (header := given.get("header")) is not None:
        file_options["header"] = {"none": 0, "no": 0, "yes": True}.get(
            header.lower(), o.value(header)
        )
    grid = o.assignments("--grid", given["grid"])
    return Changes(
        given["repetitions"],
        given["seed"],
        o.items(",".join(given["methods"])) if given["methods"] else None,
        {name: [o.value(each) for each in o.items(text)] for name, text in grid.items()},
        file_options,
        o.items(",".join(given.get("metric") or ())),
        given.get("positive"),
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
        print(f"{out}:", *describe_study(study, out, redo), sep="\n  ")
    print(*describe_jobs(launch), end="")


def _exit_status(*results: xr.Dataset) -> typer.Exit:
    return typer.Exit(0 if all((each["status"] == "ok").all() for each in results) else 1)


def run(
    context: typer.Context,
    study: Annotated[str, typer.Argument(help="A built-in name, a .toml study, or a data file.")],
    out: o.Out = None,
    repetitions: o.Repetitions = None,
    seed: o.Seed = None,
    methods: o.Methods = None,
    grid: o.Grid = None,
    redo: o.Redo = None,
    dry_run: o.DryRun = False,
    workers: o.Workers = None,
    cluster: o.Cluster = None,
    jobs: o.Jobs = None,
    cluster_option: o.ClusterOption = None,
    scheduler: o.Scheduler = None,
    time_limit: o.TimeLimit = None,
    dashboard: o.Dashboard = False,
    metric: o.Metrics = None,
    positive: o.Positive = None,
    target: o.Target = None,
    drop: o.Drop = None,
    text: o.Text = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    file_format: o.FileFormat = None,
    sheet: o.Sheet = None,
) -> None:
    """Run a study, or resume it."""
    from ..execution.session import open_session
    from ..study.loading import load_study, name_of

    out = (out or Path("results", name_of(study))).expanduser()
    launch, loaded = _launch(context.params, out), load_study(study, _changes(context.params))
    if dry_run:
        return _print_dry_run({out: loaded}, launch, redo or [])
    with open_session(launch, progress=True) as session:
        results = session.run(loaded, out, redo or [])
    print(f"{results.fans.table()}\n\nResults: {out / RESULTS}")
    raise _exit_status(results)


def reproduce(
    context: typer.Context,
    paper: Annotated[str, typer.Option(help="yanliu or fans2016.")] = "yanliu",
    out: o.Out = None,
    repetitions: o.Repetitions = None,
    seed: o.Seed = None,
    methods: o.Methods = None,
    grid: o.Grid = None,
    redo: o.Redo = None,
    dry_run: o.DryRun = False,
    workers: o.Workers = None,
    cluster: o.Cluster = None,
    jobs: o.Jobs = None,
    cluster_option: o.ClusterOption = None,
    scheduler: o.Scheduler = None,
    time_limit: o.TimeLimit = None,
    dashboard: o.Dashboard = False,
) -> None:
    """Run all of a paper's studies, and set the results against what it says."""
    from ..paper.reproduce import load_studies, reproduce

    paper = paper.lower()
    out = (out or Path("results", paper)).expanduser()
    launch, changes = _launch(context.params, out), _changes(context.params)
    if dry_run:
        studies = load_studies(paper, changes)[0]
        return _print_dry_run(
            {out / name: each for name, each in studies.items()}, launch, redo or []
        )
    done = reproduce(paper, changes, out, launch, redo or [])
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
