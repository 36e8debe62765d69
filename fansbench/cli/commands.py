"""The commands and their options. Only click is imported, so that help is quick."""

from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import click


class _Option(click.Option):
    heading = "Options"


class _Command(click.Command):
    """Carried out by the function of its name, in a module that is imported only then."""

    def __init__(self, home: str, help: str, *parameters: click.Parameter) -> None:
        module, name = home.split(".")

        def call(**given: Any) -> None:
            lists = {key: list(each) for key, each in given.items() if isinstance(each, tuple)}
            getattr(import_module(f".{module}", __package__), name)(**given | lists)

        super().__init__(name.rstrip("_"), callback=call, params=[*parameters], help=help)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.params if isinstance(each, _Option)]
        for heading, group in groupby(options, lambda each: each.heading):
            with formatter.section(heading):
                formatter.write_dl([row for each in group if (row := each.get_help_record(ctx))])


def _value(name: str, metavar: str, help: str, type: Any = str, **settings: Any) -> _Option:
    return _Option([name], metavar=metavar, help=help, type=type, show_default=True, **settings)


def _values(name: str, metavar: str, help: str) -> _Option:
    return _value(name, metavar, help, multiple=True)


def _flag(names: str, help: str) -> _Option:
    """Of two opposite names, neither may be given."""
    return _Option([names], is_flag=True, default=None if "/" in names else False, help=help)


def _under(heading: str, *options: _Option) -> tuple[_Option, ...]:
    for each in options:
        each.heading = heading
    return options


_PATH = click.Path(path_type=Path)
_STUDIES = "STUDY is a built-in name, a .toml study, data files, a folder, or openml:ID."
_STUDY = click.Argument(["study"], nargs=-1, required=True)
_FOLDER = click.Argument(["folder"], metavar="DIR", type=_PATH)

_SELECTION = _values("--sel", "NAME=V", "Keep these values, as in rho=0.5 or L=3,7.")
_METRIC = _value("--metric", "NAME", "The variable to show.", default="accuracy")
_FORMAT = _value("--format", "NAME", "table, csv, markdown or latex.", default="table")
_DIGITS = _value("--digits", "N", "Decimals; by default 1 of a percentage, else 3.", int)
_DIRECTION = _flag("--higher-is-better/--lower-is-better", "For a metric of your own.")
_JOURNAL = _flag("--journal", "Ready to paste into a paper.")
_STYLE = (
    _value("--baseline", "METHOD", "Mark the means that differ from this method's."),
    _value("--spread", "NAME", "In brackets: sd, se or none.", default="sd"),
    _DIGITS,
    _DIRECTION,
)
_POSITIVE = "--positive", "CLASS", "The class that F1 and the like are about."

_CHANGES = _under(
    "Study",
    _value("--out", "DIR", "The run folder; by default results/NAME.", _PATH),
    _value("--repetitions", "N", "Instead of the study's own number.", int),
    _value("--seed", "N", "Instead of the study's own seed.", int),
    _values("--methods", "A,B", "Only these, or others too."),
    _values("--grid", "NAME=V,V", "Replace or add one dimension."),
    _value("--until-se", "SE", "Stop at this standard error of accuracy, as in 0.002.", float),
    _flag("--predictions/--no-predictions", "Keep all or none; by default up to 1 GB."),
)
_EVALUATION = _under(
    "Study",
    _value("--cv", "K", "A number of folds, or a splitter such as LeaveOneOut."),
    _values("--metric", "A,B", "Score these too, as in roc_auc,f1."),
    _value(*_POSITIVE),
)
_RESUMING = _under(
    "Study",
    _values("--redo", "LABEL", "Discard and recompute a method, data set or metric."),
    _flag("--dry-run", "Say what would run or be discarded, and do none of it."),
)
_WHERE = _under(
    "Where",
    _value("--workers", "N", "Local processes; by default one a core.", int),
    _value("--cluster", "PROFILE", "A dask-jobqueue profile, or a name such as slurm."),
    _value("--jobs", "N", "Batch jobs to hold; by default 1.", int),
    _values("--cluster-option", "K=V", "Override a profile's key."),
    _value("--scheduler", "ADDRESS", "A running Dask scheduler."),
    _value("--time-limit", "T", "For one cell or part of one, as in 90, 10m or 2h."),
    _flag("--dashboard", "Serve Dask's dashboard on loopback, with no password."),
)
_DATA_FILE = _under(
    "Data file",
    _value("--target", "COLUMN", "The classes: a name, or a position from 1."),
    _values("--groups", "COLUMN", "Patients or the like, never split. One for each file."),
    _value("--test", "FILE", "A second file to test on."),
    _values("--drop", "COLUMN", "Leave a column out."),
    _values("--keep", "COLUMN", "Take a column as a feature, though it looks like an id."),
    _values("--text", "COLUMN", "Take a column as categories, as written."),
    _value("--min-class-rows", "N", "Drop the classes with fewer rows.", int),
    _value("--max-rows", "N", "Take a stratified sample of larger data.", int),
    _value("--sep", "TEXT", "One character, 'tab' or 'whitespace'."),
    _value("--decimal", "MARK", "The decimal mark: '.' or ','."),
    _value("--date-order", "ORDER", "dmy, mdy or ymd, for a date such as 03/04/20."),
    _value("--header", "ROW", "The header's row; 0 for none."),
    _value("--encoding", "NAME", "Such as cp1251 or shift_jis."),
    _value(
        "--file-format",
        "NAME",
        "csv, tsv, whitespace, arff, libsvm, xlsx, xls, ods, parquet, stata, mat or npz.",
    ),
    _value("--sheet", "NAME", "The sheet of a workbook."),
)

COMMANDS = [
    _Command(
        "running.run",
        f"Run a study, or resume it.\n\n{_STUDIES}",
        *(_STUDY, *_CHANGES, *_EVALUATION, *_RESUMING, *_WHERE, *_DATA_FILE),
    ),
    _Command(
        "running.estimate",
        "Run a pilot, and say what the whole will cost.\n\n"
        f"The pilot's cells count towards the run. {_STUDIES}",
        _STUDY,
        _value("--pilot", "N", "Cells of each method and point; about 5.", click.IntRange(1)),
        _value("--se", "SE", "The standard error to aim at; by default 0.002.", float),
        *(*_CHANGES, *_EVALUATION, *_WHERE, *_DATA_FILE),
    ),
    _Command(
        "running.score",
        "Add metrics from the kept predictions, with no refit.\n\nMETRICS are as in roc_auc f1.",
        _FOLDER,
        click.Argument(["metrics"], nargs=-1),
        _values("--metric", "A,B", "The same, as for run."),
        _flag("--redo", "Replace another metric of that name."),
        _value(*_POSITIVE),
        _FORMAT,
    ),
    _Command(
        "running.reproduce",
        "Run a paper's studies, and set the results against its claims.",
        _value("--paper", "NAME", "yanliu or fans2016.", default="yanliu"),
        *(*_CHANGES, *_RESUMING, *_WHERE),
    ),
    _Command(
        "reading.show",
        "Print the mean and sd of each method.",
        *(_FOLDER, _SELECTION, _METRIC, _FORMAT, _JOURNAL, *_STYLE),
        _flag("--chosen", "List what searches chose instead."),
        _flag("--datasets", "Describe the data sets instead."),
    ),
    _Command(
        "reading.compare",
        "Print the paired differences of methods A minus B, with tests.\n\n"
        "To bootstrap a metric of your own on one test set, give --metric module:function.",
        *(_FOLDER, click.Argument(["a"]), click.Argument(["b"])),
        *(_SELECTION, _METRIC, _FORMAT, _JOURNAL, _DIGITS),
    ),
    _Command(
        "reading.rank",
        "Print the mean ranks over the data sets, and their tests.",
        *(_FOLDER, _SELECTION, _METRIC, _FORMAT, _DIGITS, _DIRECTION),
    ),
    _Command(
        "reading.report",
        "Write report.html: the answer, tables, figures and protocol.",
        _FOLDER,
        _value("--export", "DIR", "Also write each table and figure here.", _PATH),
        *(_SELECTION, _METRIC, *_STYLE),
    ),
    _Command("reading.status", "Say how far a run has come, and why cells failed.", _FOLDER),
    _Command(
        "running.replay",
        "Rerun one cell in this process, where a debugger works.\n\n"
        "This runs the code that the folder names: estimators, and functions from the study's own "
        "files. Replay only a folder that you trust. Nothing is stored.",
        *(_FOLDER, _SELECTION),
    ),
    _Command("catalogue.list_", "List the built-in studies, methods, metrics and templates."),
    _Command(
        "catalogue.template",
        "Print a commented file to start from.\n\n"
        "NAME is study, slurm, pbs, sge, lsf, htcondor or driver.",
        click.Argument(["name"]),
    ),
    _Command(
        "catalogue.fetch",
        "Download data now, for a machine that will be offline later.\n\n"
        "STUDY is openml:ID, openml:cc18 or a .toml study; by default the UCI data.",
        click.Argument(["study"], nargs=-1),
    ),
]
