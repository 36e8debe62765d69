"""The `fansbench` command, and its exit codes."""

import atexit
import functools
import gc
import signal
import sys
import warnings
from typing import Any, NoReturn

import click

from .. import __version__
from ..errors import InputError, RunError
from ..execution.processes import start_fork_server
from .commands import COMMANDS

_OPTIONS_WITHOUT_LOCAL_WORKERS = ("cluster", "scheduler", "dry_run")
_OWN_PROCESS = object()  # click's context holds this, unless another program calls `app`


class _OrderedGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_OrderedGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(version)s", help="Print the version.")
def app() -> None:
    """Compare classifiers in parallel, with FANS, AODE-FANS and BoostedFANS built in."""


def _stop(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    raise click.exceptions.Exit(status)


def _run_command(command: Any, **options: Any) -> None:
    """Run a command, and turn the errors that users should see into a message and an exit code."""
    computes_cells = "workers" in options
    is_local = computes_cells and not any(map(options.get, _OPTIONS_WITHOUT_LOCAL_WORKERS))
    interrupted = "Interrupted."
    if computes_cells:
        interrupted += " The same command resumes."
    try:
        # The fork server imports numba, which then keeps to one thread for good.
        may_fork = is_local and options["threads"] == 1
        if may_fork and click.get_current_context().obj is _OWN_PROCESS:
            start_fork_server()
        command(**options)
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


for _command in COMMANDS:
    _command.callback = functools.partial(_run_command, _command.callback)
    app.add_command(_command)


def main() -> None:
    """Run the command line, in a process that is ours alone."""
    warnings.formatwarning = lambda message, *place, **more: f"Warning: {message}\n"
    # A pipe on Windows would otherwise refuse ρ, and users' names.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    gc.set_threshold(50_000)  # at Python's 700, garbage collection takes a tenth of all imports
    atexit.register(gc.freeze)  # or Python spends half a second collecting, as it ends
    app(prog_name="fansbench", obj=_OWN_PROCESS)
