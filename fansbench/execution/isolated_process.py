"""The process in which users' code runs before a run, so that it cannot hang or end the driver."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import traceback
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import sklearn
from distributed.utils import get_mp_context

from ..errors import InputError
from ..isolation import CallAborted, isolated_caller
from ..study.imports import Importer, pack
from .log import log_event
from .patches import main_not_rerun, pickle_users_code_by_value
from .processes import children_ignore_ctrl_c
from .worker.watchdog import start_watchdog

_SECONDS_BEFORE_NOTICE = 30


class _CallResult(NamedTuple):
    value: Any
    error: Exception | None
    warnings: list[tuple[str, type[Warning]]]


@contextlib.contextmanager
def isolating_users_code(
    folder: Path, limit: float | None, say: Callable[[str], None]
) -> Iterator[None]:
    """Send the calls of `call_isolated` to another process, which starts when it is first needed.

    `folder` holds the user's modules, and `limit` is the seconds that one call may take.
    """
    process = _IsolatedProcess(folder, limit, say)
    may_have_children = not multiprocessing.current_process().daemon
    token = isolated_caller.set(process.call if may_have_children else None)
    try:
        yield
    finally:
        isolated_caller.reset(token)
        process.stop()


class _IsolatedProcess:
    """The driver's end of the other process, which is started anew after a call has ended it."""

    def __init__(self, folder: Path, limit: float | None, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._limit = limit
        self._say = say
        self._process: Any = None
        self._sent_subjects: dict[int, Any] = {}  # by id, which the reference keeps from reuse
        self._fatal_calls: dict[bytes, CallAborted] = {}  # so that a call hangs only once

    def call(self, what: str, function: Callable[..., Any], subject: Any, *arguments: Any) -> Any:
        request = pack((what, function, id(subject), arguments))
        if request in self._fatal_calls:
            raise self._fatal_calls[request]
        try:
            result = self._exchange(what, request, subject)
        except CallAborted as aborted:
            log_event(str(aborted))
            self._fatal_calls[request] = aborted
            raise
        for message, category in result.warnings:
            warnings.warn(message, category, stacklevel=1)
        if result.error:
            raise result.error
        return result.value

    def _exchange(self, what: str, request: bytes, subject: Any) -> _CallResult:
        if not self._process:
            self._start()
        packed_subject = None if id(subject) in self._sent_subjects else pack(subject)
        self._sent_subjects[id(subject)] = subject
        try:
            self._pipe.send((request, packed_subject))
            self._pipe.recv()  # its imports are done, and do not count towards the limit
            self._wait_for_reply(what)
            reply = self._pipe.recv_bytes()
        except (EOFError, OSError):
            self._process.join(1)
            ending = _describe_exit(self._process.exitcode)
            self.stop()
            raise CallAborted(what, ending) from None
        result: _CallResult = pickle.loads(reply)
        return result

    def _wait_for_reply(self, what: str) -> None:
        # Count the polls, since a clock would run on while we are suspended.
        interval = min(1.0, self._limit or 1.0)
        polls = 0
        while not self._pipe.poll(interval):
            polls += 1
            if self._limit and polls * interval >= self._limit:
                self.stop()
                raise CallAborted(what, f"passed the time limit of {self._limit:g} s")
            if not self._limit and polls == _SECONDS_BEFORE_NOTICE:
                self._say(f"Still waiting for {what}. A time limit (--time-limit) would end it.")

    def _start(self) -> None:
        context = get_mp_context()  # the one that starts workers
        self._pipe, child_pipe = context.Pipe()
        arguments = (child_pipe, self._folder, dict(os.environ), sklearn.get_config())
        with main_not_rerun(), children_ignore_ctrl_c(), child_pipe:
            process = context.Process(target=_serve, args=arguments)
            process.start()
            self._process = process

    def stop(self) -> None:
        process = self._process
        if process is None:
            return
        self._process = None
        self._sent_subjects = {}
        process.kill()
        process.join()
        process.close()
        self._pipe.close()


def _describe_exit(code: int | None) -> str:
    if code is not None and code < 0:
        return f"crashed ({signal.strsignal(-code)})"
    return f"exited with status {code}"


def _serve(
    pipe: Connection, folder: Path, environment: dict[str, str], sklearn_config: dict[str, Any]
) -> None:
    """Answer the driver's calls until it hangs up. This runs in the other process."""
    os.environ.update(environment)
    sklearn.set_config(**sklearn_config)
    pickle_users_code_by_value()
    start_watchdog()
    subjects: dict[int, Any] = {}
    with contextlib.suppress(EOFError, OSError), Importer(folder).searching():
        while True:
            request, packed_subject = pipe.recv()
            what, function, subject_id, arguments = pickle.loads(request)
            if packed_subject:
                subjects[subject_id] = pickle.loads(packed_subject)
            pipe.send("begun")
            result = _attempt(what, function, subjects[subject_id], *arguments)
            pipe.send_bytes(cloudpickle.dumps(result))


def _attempt(what: str, function: Callable[..., Any], *arguments: Any) -> _CallResult:
    value = None
    error: Exception | None = None
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            value = function(*arguments)
        except SystemExit as raised:
            error = CallAborted(what, f"called sys.exit({raised.code!r})")
        except BaseException as raised:
            error = _picklable(raised)
    return _CallResult(value, error, [(str(item.message), item.category) for item in caught])


def _picklable(error: BaseException) -> Exception:
    """Copy an error into an ordinary exception of the same name, since not all can be pickled."""
    if isinstance(error, InputError):
        return error
    namesake = type(type(error).__name__, (Exception,), {})
    copy: Exception = namesake(str(error))
    copy.add_note("".join(traceback.format_exception(error)))
    return copy
