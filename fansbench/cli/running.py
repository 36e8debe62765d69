"""The commands that compute. `options` holds the options that several of them share."""

import math
import sys
from pathlib import Path
from typing import Any

# scikit-learn imports this anyway, but from deep within our imports. At some depths, CPython then
# maps and frees a piece of its stack for each call in SciPy's loops, which costs half a second.
import scipy.stats  # noqa: F401
from click.exceptions import Exit

from ..analysis.stats.statistics import summary
from ..analysis.status import is_finished
from ..analysis.tables.rendering import render
from ..errors import InputError
from ..execution.clusters.launch import Launch
from ..execution.replay import prepare
from ..execution.running import estimate as estimation
from ..execution.running.default_folder import RESULTS_FOLDER, default_folder
from ..execution.running.dry_run import describe_jobs, describe_study
from ..execution.running.session import open_session
from ..execution.score import score as add_scores
from ..store.folder import RESULTS, RunFolder
from ..study.data.arguments import FILE_OPTIONS
from ..study.design.design import Design
from ..study.design.validation import checked_standard_error
from ..study.files.loading import Changes, load_study, name_of
from ..study.files.stored import with_kept_modules
from ..study.imports import Importer
from ..study.metrics import make_metrics
from .options import parse_assignments, parse_value, split_items
from .reading import print_each_metric

_DEFAULT_STANDARD_ERROR = 0.002
_DEFAULT_CORES = 8
_MOST_INTERVALS = 200  # that a run waits for, since each reads its predictions
_HEADER_WORDS = {"none": 0, "no": 0, "yes": True}


def run(study: list[str], redo: list[str], dry_run: bool, **options: Any) -> None:
    design, out = _design_and_folder(study, options)
    launch = _launch(options, out)
    if dry_run:
        _print_dry_run({out: design}, launch, redo)
        return
    with open_session(launch, progress=True) as session:
        results = session.run(design, out, redo)
    if results["fixed_data"].any() and len(summary(results, "accuracy")) > _MOST_INTERVALS:
        print_each_metric(results, spread=None)
        print("\nThese are only the means. `fansbench show` adds their intervals.")
    else:
        print_each_metric(results)
    print(f"\nResults: {out / RESULTS}")
    if design.unread:
        print(f"Skipped, as unreadable: {', '.join(design.unread)}.", file=sys.stderr)
        if _file_options(options):
            print("Options apply to all files. A .toml study gives each its own.", file=sys.stderr)
    if design.unread or not is_finished(results):
        raise Exit(1)


def estimate(study: list[str], pilot: int | None, se: float | None, **options: Any) -> None:
    design, out = _design_and_folder(study, options)
    launch = _launch(options, out)
    if se is None:
        se = design.until_se or _DEFAULT_STANDARD_ERROR
    se = checked_standard_error("--se", se, design.chosen_primary)
    default_cores = math.ceil(_DEFAULT_CORES / launch.threads) * launch.threads
    cores = launch.profile.cores if launch.profile else default_cores
    with open_session(launch, progress=True) as session:
        lines = list(estimation.estimate(session, design, out, pilot, se, cores))
    print(*lines, sep="\n")


def score(
    folder: Path,
    metrics: list[str],
    metric: list[str],
    redo: bool,
    positive: str | None,
    format: str,
) -> None:
    names = split_items(*metrics, *metric)
    if not names:
        raise InputError("Name a metric, as in: fansbench score DIR roc_auc")
    results = add_scores(folder, names, positive=positive, redo=redo)
    # make_metrics leaves out the metrics that every cell has, such as accuracy.
    further = make_metrics(with_kept_modules(names, folder), Importer(Path.cwd()))
    variables = list(further) or [name.lower() for name in names]
    tables = [results.fans.table(format, metric=variable) for variable in variables]
    print(*tables, sep="\n\n")


def reproduce(paper: str, redo: list[str], dry_run: bool, **options: Any) -> None:
    from ..paper.reproduce import load_studies, reproduce  # only now, as it loads matplotlib

    out = (options["out"] or RESULTS_FOLDER / paper).expanduser()
    launch = _launch(options, out)
    changes = study_changes(options)
    if dry_run:
        designs, _ = load_studies(paper, changes)
        _print_dry_run({out / name: design for name, design in designs.items()}, launch, redo)
        return
    reproduction = reproduce(paper, changes, out, launch, redo)
    print(f"{render(reproduction.headline, 'table')}\n\nReport: {reproduction.report}")
    if reproduction.missing:
        print(f"Not run, for lack of data: {', '.join(reproduction.missing)}.", file=sys.stderr)
    if reproduction.missing or not all(map(is_finished, reproduction.results.values())):
        raise Exit(1)


def replay(folder: Path, sel: list[str]) -> None:
    compute_cell = prepare(RunFolder(folder), parse_assignments("--sel", sel))
    record = compute_cell()
    for text in record.warnings:
        print(f"Warning: {text}", file=sys.stderr)
    for name, value in record.values.items():
        print(f"{name}: {value}")


def _design_and_folder(study: list[str], options: dict[str, Any]) -> tuple[Design, Path]:
    design = load_study(study, study_changes(options))
    out = options["out"] or default_folder(name_of(study), design)
    return design, out.expanduser()


def study_changes(options: dict[str, Any]) -> Changes:
    """Collect the options that change the study. `reproduce` and `fit` have only some of them."""
    grid = {}
    for name, text in parse_assignments("--grid", options["grid"]).items():
        grid[name] = [parse_value(item) for item in split_items(text)]
    cv = options.get("cv")
    methods = options.get("methods")
    return Changes(
        repetitions=options.get("repetitions"),
        seed=options["seed"],
        methods=split_items(*methods) if methods else None,
        grid=grid,
        file_options=_file_options(options),
        metrics=split_items(*options.get("metric", [])),
        primary=options.get("primary"),
        positive=options.get("positive"),
        cv=None if cv is None else parse_value(cv),
        until_se=options.get("until_se"),
        predictions=options.get("predictions"),
    )


def _file_options(options: dict[str, Any]) -> dict[str, Any]:
    """Collect the options that are arguments of DataFile."""
    chosen = {
        name: options[name] for name in FILE_OPTIONS if options.get(name) not in (None, [], "")
    }
    header = options.get("header")
    if header is not None:
        chosen["header"] = _HEADER_WORDS.get(header.lower(), parse_value(header))
    if len(chosen.get("groups", [])) == 1:
        chosen["groups"] = chosen["groups"][0]
    if "test" in chosen:  # relative to where it was typed, and not to a study file
        chosen["test"] = str(Path(chosen["test"]).expanduser().absolute())
    return chosen


def _launch(options: dict[str, Any], out: Path) -> Launch:
    overrides = parse_assignments("--cluster-option", options["cluster_option"])
    return Launch(
        out,
        workers=options["workers"],
        threads=options["threads"],
        client=options["scheduler"],
        cluster=options["cluster"],
        jobs=options["jobs"],
        cluster_options={key: parse_value(text) for key, text in overrides.items()},
        time_limit=options["time_limit"],
        dashboard=options["dashboard"],
    )


def _print_dry_run(designs: dict[Path, Design], launch: Launch, redo: list[str]) -> None:
    for out, design in designs.items():
        print(f"{out}:", *describe_study(design, out, redo, launch), sep="\n  ")
    print(*describe_jobs(launch), end="")
