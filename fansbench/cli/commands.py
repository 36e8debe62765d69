"""The commands and their options. Only click is imported, so that help is quick."""

from collections.abc import Sequence
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import click


class _Option(click.Option):
    heading = "Options"  # that it stands under in the help


class _Command(click.Command):
    """A command that calls "module.function" of this package, and imports it only then."""

    def __init__(self, function: str, help: str, parameters: Sequence[click.Parameter]) -> None:
        self._module, self._function = function.split(".")
        name = self._function.rstrip("_")
        super().__init__(name, callback=self._call, params=list(parameters), help=help)

    def _call(self, **options: Any) -> None:
        for name, value in options.items():
            if isinstance(value, tuple):
                options[name] = list(value)
        module = import_module(f".{self._module}", __package__)
        getattr(module, self._function)(**options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if not any(parameter.name == "grid" for parameter in self.params):
                raise
            name = error.option_name.lstrip("-").replace("-", "_")
            hint = f"If it is a grid name, write --grid {name}=VALUE."
            raise click.UsageError(f"{error.format_message()} {hint}", ctx) from error

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [parameter for parameter in self.params if isinstance(parameter, _Option)]
        for heading, group in groupby(options, lambda option: option.heading):
            rows = [option.get_help_record(ctx) for option in group]
            with formatter.section(heading):
                formatter.write_dl([row for row in rows if row])


def _option(name: str, metavar: str, help: str, type: Any = str, **settings: Any) -> _Option:
    return _Option([name], metavar=metavar, help=help, type=type, show_default=True, **settings)


def _repeatable(name: str, metavar: str, help: str) -> _Option:
    return _option(name, metavar, help, multiple=True)


def _flag(name: str, help: str, default: bool | None = False) -> _Option:
    return _Option([name], is_flag=True, default=default, help=help)


def _under(heading: str, *options: _Option) -> tuple[_Option, ...]:
    for option in options:
        option.heading = heading
    return options


_PATH = click.Path(path_type=Path)
_STUDY_HELP = (
    "STUDY is a built-in name, a .toml study, data files, a folder of them, openml:ID, or a run "
    "folder. A run folder's kept code is run, so give only one that you trust."
)
_STUDY = click.Argument(["study"], nargs=-1, required=True)
_FOLDER = click.Argument(["folder"], metavar="DIR", type=_PATH)
_RESULTS = click.Argument(["path"], metavar="RESULTS", type=_PATH)
_RESULTS_HELP = "RESULTS is a run folder or a .nc file."
_TWO_METHODS = (click.Argument(["a"]), click.Argument(["b"]))

_SELECTION = _repeatable(
    "--sel",
    "NAME=V",
    "Select these values of a dimension, or of a scenario's parameter, as in rho=0.5 or L=3,7.",
)
_METRIC = _option("--metric", "NAME", "The metric to show: by default the primary one.")
_FORMAT = _option("--format", "NAME", "table, csv, markdown or latex.", str.lower, default="table")
_DIGITS = _option("--digits", "N", "Decimals: by default 1 for a percentage, else 3.", int)
_DIRECTION = _flag(
    "--higher-is-better/--lower-is-better", "Which way a metric of your own runs.", default=None
)
_JOURNAL = _flag("--journal", "Lay the table out to be pasted into a paper.")
_BASELINE = _option("--baseline", "METHOD", "Test the other methods against this one.")
_STYLE = (
    _BASELINE,
    _option(
        "--spread",
        "NAME",
        "What is in brackets: interval, sd, se or none. With auto, the interval on a fixed table, "
        "and the sd on fresh data.",
        str.lower,
        default="auto",
    ),
    _DIGITS,
    _DIRECTION,
)
_POSITIVE_HELP = "The positive class of two-class metrics such as F1."

_SEED_AND_GRID = _under(
    "Study",
    _option("--seed", "N", "Replace the study's seed.", int),
    _repeatable(
        "--grid",
        "NAME=V,V",
        "Replace or add one dimension of the grid. scenario=A,B picks scenarios.",
    ),
)
_CHANGES = _under(
    "Study",
    _option("--out", "DIR", "The run folder: by default results/NAME.", _PATH),
    _option("--repetitions", "N", "Replace the study's number of repetitions.", int),
    _repeatable("--methods", "A,B", "Run just these methods, of the study or not."),
    *_SEED_AND_GRID,
    _option("--until-se", "SE", "Stop at this standard error of the primary metric.", float),
    _flag(
        "--predictions/--no-predictions",
        "Keep all predictions or none: by default up to 1 GB.",
        default=None,
    ),
)
_EVALUATION = _under(
    "Study",
    _option("--cv", "K", "Cross-validate with K folds, or a splitter such as LeaveOneOut."),
    _repeatable("--metric", "A,B", "Add these metrics, as in roc_auc,f1."),
    _option(
        "--primary",
        "NAME",
        "The metric that leads, tunes and stops: by default the first one given, else roc_auc "
        "where one class has over 80% of the rows, else accuracy.",
    ),
    _option("--positive", "CLASS", _POSITIVE_HELP),
)
_RESUMING = _under(
    "Study",
    _repeatable("--redo", "LABEL", "Discard and recompute a method, data set or metric."),
    _flag("--dry-run", "Say what would run or be discarded, and do none of it."),
)
_WHERE = _under(
    "Where to run",
    _option("--workers", "N", "Local processes: by default the cores, divided by --threads.", int),
    _option("--threads", "N", "The cores of each worker, for its methods to use.", int, default=1),
    _option("--cluster", "PROFILE", "A dask-jobqueue profile, or a name such as slurm."),
    _option("--jobs", "N", "The number of batch jobs to keep going: by default 1.", int),
    _repeatable("--cluster-option", "K=V", "Override one key of the profile."),
    _option("--scheduler", "ADDRESS", "The address of a running Dask scheduler."),
    _option("--time-limit", "T", "The limit for one cell or part of one, as in 90, 10m or 2h."),
    _flag("--dashboard", "Serve Dask's dashboard on localhost, with no password."),
)
_DATA_FILE = _under(
    "Data file",
    _option("--target", "COLUMN", "The column of classes: a name, or a position from 1."),
    _repeatable("--groups", "COLUMN", "Keep each group, such as a patient, whole. One per file."),
    _option("--test", "FILE", "A second file to test on."),
    _repeatable("--drop", "COLUMN", "Leave a column out."),
    _repeatable("--keep", "COLUMN", "Take a column as a feature, though it looks like an id."),
    _repeatable("--text", "COLUMN", "Take a column as categories, just as they are written."),
    _option("--min-class-rows", "N", "Drop the classes that have fewer than N rows.", int),
    _option("--max-rows", "N", "Take a stratified sample of N rows from larger data.", int),
    _option("--sep", "TEXT", "The separator: one character, 'tab' or 'whitespace'."),
    _option("--decimal", "MARK", "The decimal mark: '.' or ','."),
    _option("--date-order", "ORDER", "dmy, mdy or ymd, for a date such as 03/04/20."),
    _option("--header", "ROW", "The row that holds the header, or 0 for none."),
    _option("--encoding", "NAME", "The text encoding, such as cp1251 or shift_jis."),
    _option(
        "--file-format",
        "NAME",
        "csv, tsv, whitespace, arff, libsvm, xlsx, xls, ods, parquet, stata, mat or npz.",
    ),
    _option("--sheet", "NAME", "The sheet to read from a workbook."),
)

COMMANDS = [
    _Command(
        "running.run",
        f"Run a study, or resume it.\n\n{_STUDY_HELP}",
        [_STUDY, *_CHANGES, *_EVALUATION, *_RESUMING, *_WHERE, *_DATA_FILE],
    ),
    _Command(
        "running.estimate",
        "Run a pilot, and say what the whole study will cost.\n\n"
        f"The pilot's cells count towards the run. {_STUDY_HELP}",
        [
            _STUDY,
            _option("--pilot", "N", "Cells for each method and point: about 5.", click.IntRange(1)),
            _option("--se", "SE", "The standard error to aim at: by default 0.002.", float),
            *_CHANGES,
            *_EVALUATION,
            *_WHERE,
            *_DATA_FILE,
        ],
    ),
    _Command(
        "running.score",
        "Add metrics from the kept predictions, with no refit.\n\n"
        "METRICS are names such as roc_auc f1.",
        [
            _FOLDER,
            click.Argument(["metrics"], nargs=-1),
            _repeatable("--metric", "A,B", "Another way to name METRICS, as for run."),
            _flag("--redo", "Replace a stored metric of the same name."),
            _option("--positive", "CLASS", _POSITIVE_HELP),
            _FORMAT,
        ],
    ),
    _Command(
        "merging.merge",
        "Join run folders of one design into a new one.\n\n"
        "They may hold other methods, data sets, grid points or repetitions. They are only read, "
        "and none of their code or data is needed.",
        [
            click.Argument(["folders"], metavar="DIR DIR...", type=_PATH, nargs=-1, required=True),
            _option("--out", "DIR", "The folder to make.", _PATH, required=True),
        ],
    ),
    _Command(
        "fitting.fit",
        f"Train one method on all rows, and write it as a pickle.\n\n{_STUDY_HELP}",
        [
            _STUDY,
            _option("--method", "NAME", "The method to train, if the study has several."),
            _repeatable("--sel", "NAME=V", "The data set or grid value, if there are several."),
            _option("--out", "FILE", "The file to write.", _PATH, default="model.pickle"),
            _flag("--overwrite", "Replace that file if it exists."),
            *_SEED_AND_GRID,
            *_EVALUATION,
            *_DATA_FILE,
        ],
    ),
    _Command(
        "running.reproduce",
        "Run a paper's studies, and check its claims against the results.",
        [
            _option("--paper", "NAME", "yanliu or fans2016.", str.lower, default="yanliu"),
            *_CHANGES,
            *_RESUMING,
            *_WHERE,
        ],
    ),
    _Command(
        "reading.show",
        f"Print each method's mean, with its interval or spread.\n\n{_RESULTS_HELP}",
        [
            _RESULTS,
            _SELECTION,
            _option(
                "--metric",
                "A,B",
                "Show just this metric, or several in one table. By default each that the study "
                "asked for, or in CSV the primary one.",
            ),
            _FORMAT,
            _JOURNAL,
            *_STYLE,
            _flag("--best", "Say which methods could be the best instead."),
            _flag("--thresholds", "Give sensitivity and the like by threshold instead."),
            _flag("--calibration", "Give the calibration's slope and intercept instead."),
            _option("--positive", "CLASS", "The positive class of those two tables."),
            _flag("--chosen", "List the parameters that searches chose instead."),
            _flag("--trials", "List every candidate that searches tried instead."),
            _flag("--datasets", "Describe the data sets instead."),
        ],
    ),
    _Command(
        "reading.compare",
        "Print the paired differences of methods A minus B, with tests.\n\n"
        f"{_RESULTS_HELP} For a test over rows by a metric of your own, give --metric "
        "module:function.",
        [
            _RESULTS,
            *_TWO_METHODS,
            _SELECTION,
            _METRIC,
            _option("--margin", "D", "Test for equivalence within D: 0.01 is one point.", float),
            _FORMAT,
            _JOURNAL,
            _DIGITS,
        ],
    ),
    _Command(
        "reading.rank",
        f"Print the ranks over the data sets, their tests, and the leaderboard.\n\n{_RESULTS_HELP}",
        [_RESULTS, _SELECTION, _METRIC, _FORMAT, _BASELINE, _DIGITS, _DIRECTION],
    ),
    _Command(
        "reading.report",
        f"Write one HTML file: the findings, tables, figures and protocol.\n\n{_RESULTS_HELP}",
        [
            _RESULTS,
            _option("--out", "FILE", "The file to write: by default beside the results.", _PATH),
            _option("--export", "DIR", "Also write each table and figure here.", _PATH),
            _SELECTION,
            _METRIC,
            *_STYLE,
        ],
    ),
    _Command("reading.status", "Say how far a run has come, and why cells failed.", [_FOLDER]),
    _Command(
        "running.replay",
        "Rerun one cell in this process, where a debugger works.\n\n"
        "A finished cell runs the folder's copy of your modules, and a failed or pending one runs "
        "them as you have edited them. Replay only a folder that you trust. Nothing is stored.",
        [_FOLDER, _SELECTION],
    ),
    _Command("catalogue.list_", "List the built-in studies, methods, metrics and templates.", []),
    _Command(
        "catalogue.template",
        "Print a commented file to start from.\n\n"
        "NAME is study, slurm, pbs, sge, lsf, htcondor or driver.",
        [click.Argument(["name"])],
    ),
    _Command(
        "catalogue.fetch",
        "Download data now, for a machine that will be offline later.\n\n"
        "STUDY is openml:ID, openml:cc18 or a .toml study. Without it, fetch the UCI data.",
        [click.Argument(["study"], nargs=-1)],
    ),
]
