"""The `fansbench` command, and its exit codes."""

import functools
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

import typer

from .. import __version__
from ..errors import InputError, RunError
from . import catalogue, reading, running

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Benchmark classifiers in parallel, with FANS and AODE-FANS built in."""


def _stop(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    raise typer.Exit(status)


def _add(name: str, command: Callable[..., None]) -> None:
    @app.command(name)
    @functools.wraps(command)
    def guarded(*arguments: Any, **options: Any) -> None:
        again = "The same command, without --redo," if options.get("redo") else "The same command"
        interrupted = f"Interrupted. {again} resumes." if "workers" in options else "Interrupted."
        try:
            command(*arguments, **options)
        except InputError as error:
            _stop(f"Error: {error}", 2)
        except RunError as error:
            _stop(f"Error: {error}", 1)
        except KeyboardInterrupt:
            _stop(interrupted, 128 + signal.SIGINT)
        except SystemExit as stopped:
            if isinstance(stopped.code, int) and stopped.code > 128:  # from SIGTERM or SIGHUP
                _stop(interrupted, stopped.code)
            _stop(f"Error: the study's own code called sys.exit({stopped.code!r}).", 1)


_add("run", running.run)
_add("estimate", running.estimate)
_add("score", running.score)
_add("reproduce", running.reproduce)
_add("show", reading.show)
_add("compare", reading.compare)
_add("rank", reading.rank)
_add("report", reading.report)
_add("status", reading.status)
_add("replay", running.replay)
_add("list", catalogue.list_built_ins)
_add("template", catalogue.template)
_add("fetch", catalogue.fetch)


def main() -> None:
    warnings.formatwarning = lambda message, *place, **more: f"Warning: {message}\n"
    # A pipe on Windows would otherwise refuse ρ, and users' names.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    app()
