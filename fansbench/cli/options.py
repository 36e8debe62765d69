"""Options that several commands share, and the parsing of their text."""

import ast
import contextlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError


def _option(panel: str | None, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )


Study = Annotated[
    list[str],
    typer.Argument(help="A built-in name, a .toml study, data files, a folder, or openml:ID."),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.", show_default=False)]
Selection = Annotated[
    list[str] | None, _option(None, "Keep these values, as in rho=0.5 or L=3,7.", metavar="NAME=V")
]
Metric = Annotated[str, typer.Option(help="The variable to show.")]
Format = Annotated[str, typer.Option("--format", help="table, csv, markdown or latex.")]
Direction = Annotated[
    bool | None, _option(None, "For a metric of your own.", "--higher-is-better/--lower-is-better")
]
Digits = Annotated[int | None, _option(None, "Decimals; by default 1 of a percentage, else 3.")]
Spread = Annotated[str, typer.Option(help="In brackets: sd, se or none.")]
Baseline = Annotated[
    str | None, _option(None, "Mark the means that differ from this method's.", metavar="METHOD")
]
Journal = Annotated[bool, _option(None, "Ready to paste into a paper.", "--journal")]


def _value(kind: Any, panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, _option(panel, help, *names, metavar=metavar)], None


def _flag(panel: str, help: str, name: str) -> Any:
    return Annotated[bool, _option(panel, help, name)], False


STUDY = {
    "out": _value(Path, "Study", "The run folder; by default results/NAME."),
    "repetitions": _value(int, "Study", "Instead of the study's own number."),
    "seed": _value(int, "Study", "Instead of the study's own seed."),
    "methods": _value(list[str], "Study", "Only these, or others too.", metavar="A,B"),
    "grid": _value(list[str], "Study", "Replace or add one dimension.", metavar="NAME=V,V"),
    "until_se": _value(float, "Study", "Stop at this standard error of accuracy, as in 0.002."),
    "predictions": _value(
        bool, "Study", "Keep all or none; by default up to 1 GB.", "--predictions/--no-predictions"
    ),
}
RESUMING = {
    "redo": _value(
        list[str], "Study", "Discard and recompute a method, data set or metric.", metavar="LABEL"
    ),
    "dry_run": _flag("Study", "Say what would run, and run nothing.", "--dry-run"),
}
POSITIVE = {
    "positive": _value(str, "Study", "The class that F1 and the like are about.", metavar="CLASS")
}
EVALUATION = {
    "cv": _value(
        str, "Study", "A number of folds, or a splitter such as LeaveOneOut.", metavar="K"
    ),
    "metric": _value(list[str], "Study", "Score these too, as in roc_auc,f1.", metavar="A,B"),
    **POSITIVE,
}
WHERE = {
    "workers": _value(int, "Where", "Local processes; by default one a core."),
    "cluster": _value(
        str, "Where", "A dask-jobqueue profile, or a name such as slurm.", metavar="PROFILE"
    ),
    "jobs": _value(int, "Where", "Batch jobs to hold; by default 1."),
    "cluster_option": _value(list[str], "Where", "Override a profile's key.", metavar="K=V"),
    "scheduler": _value(str, "Where", "A running Dask scheduler.", metavar="ADDRESS"),
    "time_limit": _value(
        str, "Where", "For one cell or part of one, as in 90, 10m or 2h.", metavar="T"
    ),
    "dashboard": _flag(
        "Where", "Serve Dask's dashboard on loopback, with no password.", "--dashboard"
    ),
}
DATA_FILE = {
    "target": _value(
        str, "Data file", "The classes: a name, or a position from 1.", metavar="COLUMN"
    ),
    "groups": _value(str, "Data file", "Patients or the like, never split.", metavar="COLUMN"),
    "test": _value(str, "Data file", "A second file to test on.", metavar="FILE"),
    "drop": _value(list[str], "Data file", "Leave a column out.", metavar="COLUMN"),
    "text": _value(
        list[str], "Data file", "Take a column as categories, as written.", metavar="COLUMN"
    ),
    "min_class_rows": _value(int, "Data file", "Drop the classes with fewer rows.", metavar="N"),
    "max_rows": _value(int, "Data file", "Take a stratified sample of larger data.", metavar="N"),
    "sep": _value(str, "Data file", "One character, 'tab' or 'whitespace'."),
    "decimal": _value(str, "Data file", "The decimal mark: '.' or ','."),
    "header": _value(str, "Data file", "The header's row; 0 for none.", metavar="ROW"),
    "encoding": _value(str, "Data file", "Such as cp1251 or shift_jis."),
    "file_format": _value(str, "Data file", "csv, tsv, whitespace, arff, libsvm, xlsx or parquet."),
    "sheet": _value(str, "Data file", "The sheet of a workbook."),
}


def taking(*groups: dict[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Shows Typer these options in place of a command's `**given`."""

    def decorate(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        shared = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
            )
            for group in groups
            for name, (kind, default) in group.items()
        ]
        command.__signature__ = inspect.Signature([*own, *shared])
        command.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        return command

    return decorate


def assignments(option: str, given: list[str] | None) -> dict[str, str]:
    result: dict[str, str] = {}
    for each in given or ():
        name, equals, text = (part.strip() for part in each.partition("="))
        if not (name and equals):
            raise InputError(f"{option} takes NAME=VALUE, not {each!r}.")
        if name in result:
            raise InputError(f"{option} has {name!r} twice. Separate several values by commas.")
        result[name] = text
    return result


def items(text: str) -> list[str]:
    """Split at the commas that are not inside brackets, as in (10,10),(20,)."""
    return [each.strip() for each in re.findall(r"(?:[(\[].*?[)\]]|[^,])+", text) if each.strip()]


def value(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return {"true": True, "false": False}.get(text.lower(), text)
