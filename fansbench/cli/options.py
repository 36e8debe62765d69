"""Options that several commands share, and the parsing of their text."""

import ast
import contextlib
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError


def _option(panel: str | None, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.", show_default=False)]
Selection = Annotated[
    list[str] | None, _option(None, "Keep these values, as in rho=0.5 or L=3,7.", metavar="NAME=V")
]
Metric = Annotated[str, typer.Option(help="The variable to show.")]
Format = Annotated[str, typer.Option("--format", help="table, csv, markdown or latex.")]

Out = Annotated[Path | None, _option("Study", "The run folder; by default results/NAME.")]
Repetitions = Annotated[int | None, _option("Study", "Instead of the study's own number.")]
Seed = Annotated[int | None, _option("Study", "Instead of the study's own seed.")]
Methods = Annotated[list[str] | None, _option("Study", "Only these, or others too.", metavar="A,B")]
Grid = Annotated[
    list[str] | None, _option("Study", "Replace or add one dimension.", metavar="NAME=V,V")
]
Redo = Annotated[
    list[str] | None,
    _option("Study", "Discard and recompute a method, data set or metric.", metavar="LABEL"),
]
Metrics = Annotated[
    list[str] | None, _option("Study", "Score these too, as in roc_auc,f1.", metavar="A,B")
]
Positive = Annotated[
    str | None, _option("Study", "The class that F1 and the like are about.", metavar="CLASS")
]
DryRun = Annotated[bool, _option("Study", "Say what would run, and run nothing.", "--dry-run")]

Workers = Annotated[int | None, _option("Where", "Local processes; by default one a core.")]
Cluster = Annotated[
    str | None,
    _option("Where", "A dask-jobqueue profile, or a name such as slurm.", metavar="PROFILE"),
]
Jobs = Annotated[int | None, _option("Where", "Batch jobs to hold; by default 1.")]
ClusterOption = Annotated[
    list[str] | None, _option("Where", "Override a profile's key.", metavar="K=V")
]
Scheduler = Annotated[str | None, _option("Where", "A running Dask scheduler.", metavar="ADDRESS")]
TimeLimit = Annotated[
    str | None, _option("Where", "For one cell or class pair, as in 90, 10m or 2h.", metavar="T")
]
Dashboard = Annotated[
    bool, _option("Where", "Serve Dask's dashboard on loopback, with no password.", "--dashboard")
]

Target = Annotated[
    str | None, _option("Data file", "The classes: a name, or a position from 1.", metavar="COLUMN")
]
Drop = Annotated[list[str] | None, _option("Data file", "Leave a column out.", metavar="COLUMN")]
Text = Annotated[
    list[str] | None,
    _option("Data file", "Take a column as categories, as written.", metavar="COLUMN"),
]
Sep = Annotated[str | None, _option("Data file", "One character, 'tab' or 'whitespace'.")]
Decimal = Annotated[str | None, _option("Data file", "The decimal mark: '.' or ','.")]
Header = Annotated[str | None, _option("Data file", "The header's row; 0 for none.", metavar="ROW")]
Encoding = Annotated[str | None, _option("Data file", "Such as cp1251 or shift_jis.")]
FileFormat = Annotated[
    str | None, _option("Data file", "csv, tsv, whitespace, arff, libsvm, xlsx or parquet.")
]
Sheet = Annotated[str | None, _option("Data file", "The sheet of a workbook.")]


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
