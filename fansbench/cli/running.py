"""The commands that compute."""

import sys
from pathlib import Path
from typing import Any

import xarray as xr
from click.exceptions import Exit

from ..analysis.status import is_finished
from ..analysis.tables.rendering import render
from ..errors import InputError
from ..execution import estimate as estimation
from ..execution.clusters.launch import Launch
from ..execution.default_folder import RESULTS_FOLDER, default_folder
from ..execution.dry_run import describe_jobs, describe_study
from ..execution.replay import prepare
from ..execution.score import score as add_scores
from ..execution.session import open_session
from ..store.folder import RESULTS, RunFolder
from ..study.data_sets import FILE_OPTIONS
from ..study.design import Design
from ..study.imports import Importer
from ..study.loading import Changes, load_study, name_of
from ..study.metrics import make_metrics
from ..study.validation import standard_error
from . import options as o

_USUAL_ERROR, _USUAL_CORES = 0.002, 8


def _changes(given: dict[str, Any]) -> Changes:
    file_options = {
        name: given[name] for name in FILE_OPTIONS if given.get(name) not in (None, [], "")
    }
    if (header := given.get("header")) is not None:
        file_options["header"] = {"none": 0, "no": 0, "yes": True}.get(
            header.lower(), o.value(header)
        )
    if len(file_options.get("groups", ())) == 1:
        file_options["groups"] = given["groups"][0]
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


def _launch(given: dict[str, Any], out: Path) -> Launch:
    overrides = o.assignments("--cluster-option", given["cluster_option"])
    return Launch(
        out,
        client=given["scheduler"],
        cluster_options={key: o.value(text) for key, text in overrides.items()},
        **{name: given[name] for name in ("workers", "cluster", "jobs", "time_limit", "dashboard")},
    )


def _print_dry_run(studies: dict[Path, Design], launch: Launch, redo: list[str]) -> None:
    for out, study in studies.items():
        print(f"{out}:", *describe_study(study, out, redo, launch), sep="\n  ")
    print(*describe_jobs(launch), end="")


def _exit_status(*results: xr.Dataset) -> Exit:
    return Exit(0 if all(map(is_finished, results)) else 1)


def _load(study: list[str], given: dict[str, Any]) -> tuple[Design, Path, Launch]:
    design = load_study(study, _changes(given))
    out = (given["out"] or default_folder(name_of(study), design)).expanduser()
    return design, out, _launch(given, out)


def run(study: list[str], **given: Any) -> None:
    (design, out, launch), redo = _load(study, given), given["redo"]
    if given["dry_run"]:
        return _print_dry_run({out: design}, launch, redo)
    with open_session(launch, progress=True) as session:
        results = session.run(design, out, redo)
    print(f"{results.fans.table()}\n\nResults: {out / RESULTS}")
    if design.unread:
        print(f"Skipped, as unreadable: {', '.join(design.unread)}.", file=sys.stderr)
        if _changes(given).file_options:
            print("Options apply to all files. A .toml study gives each its own.", file=sys.stderr)
        raise Exit(1)
    raise _exit_status(results)


def estimate(study: list[str], pilot: int | None, se: float | None, **given: Any) -> None:
    design, out, launch = _load(study, given)
    error = standard_error("--se", design.until_se or _USUAL_ERROR if se is None else se)
    cores = launch.profile.cores if launch.profile else _USUAL_CORES
    with open_session(launch, progress=True) as session:
        lines = list(estimation.estimate(session, design, out, pilot, error, cores))
    print(*lines, sep="\n")


def score(
    folder: Path,
    metrics: list[str],
    metric: list[str],
    redo: bool,
    positive: str | None,
    format: str,
) -> None:
    if not (names := o.items(",".join(metrics + metric))):
        raise InputError("Name a metric, as in: fansbench score DIR roc_auc")
    results = add_scores(folder, names, positive=positive, redo=redo)
    shown = make_metrics(names, Importer(Path.cwd())) or map(str.lower, names)
    print(*(results.fans.table(format.lower(), metric=name) for name in shown), sep="\n\n")


def reproduce(paper: str, **given: Any) -> None:
    from ..paper.reproduce import load_studies, reproduce  # which loads matplotlib

    paper, redo = paper.lower(), given["redo"]
    out = (given["out"] or RESULTS_FOLDER / paper).expanduser()
    launch, changes = _launch(given, out), _changes(given)
    if given["dry_run"]:
        studies = load_studies(paper, changes)[0]
        return _print_dry_run({out / name: each for name, each in studies.items()}, launch, redo)
    done = reproduce(paper, changes, out, launch, redo)
    print(f"{render(done.headline, 'table')}\n\nReport: {done.report}")
    if done.missing:
        print(f"Not run, for lack of data: {', '.join(done.missing)}.", file=sys.stderr)
        raise Exit(1)
    raise _exit_status(*done.results.values())


def replay(folder: Path, sel: list[str]) -> None:
    record = prepare(RunFolder(folder), o.assignments("--sel", sel))()
    for text in record.warnings:
        print(f"Warning: {text}", file=sys.stderr)
    for name, value in record.values.items():
        print(f"{name}: {value}")
