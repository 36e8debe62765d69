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
from typing import Any

import cloudpickle
import sklearn
from distributed.utils import get_mp_context

from ..errors import InputError
from ..study.imports import Importer, pack
from ..supervision import Stopped, supervisor
from .processes import children_ignore_ctrl_c, main_not_rerun
from .worker.guard import guard

_NOTICE_SECONDS = 30


@contextlib.contextmanager
def supervising(folder: Path, limit: float | None, say: Callable[[str], None]) -> Iterator[None]:
    """The process starts only if it is needed. `folder` is where the user's modules are."""
    own = _Supervisor(folder, limit, say)
    is_allowed = not multiprocessing.current_process().daemon
    token = supervisor.set(own.call if is_allowed else None)
    try:
        yield
    finally:
        supervisor.reset(token)
        own.stop()


class _Supervisor:
    def __init__(self, folder: Path, limit: float | None, say: Callable[[str], None]) -> None:
        self._folder, self._limit, self._say = folder, limit, say
        self._process: Any = None
        self._sent: dict[int, Any] = {}  # by id, which the reference keeps taken
        self._fatal: dict[bytes, Stopped] = {}  # so that a call hangs only once

    def call(self, what: str, function: Callable[..., Any], subject: Any, *arguments: Any) -> Any:
        if (call := pack((what, function, id(subject), arguments))) in self._fatal:
            raise self._fatal[call]
        try:
            result, error, warned = self._exchange(what, call, subject)
        except Stopped as fatal:
            self._fatal[call] = fatal
            raise
        for message, category in warned:
            warnings.warn(message, category, stacklevel=1)
        if error:
            raise error
        return result

    def _exchange(self, what: str, call: bytes, subject: Any) -> Any:
        if not self._process:
            self._start()
        packed = None if id(subject) in self._sent else pack(subject)
        self._sent[id(subject)] = subject
        try:
            self._pipe.send((call, packed))
            self._pipe.recv()  # its imports are done, and do not count
            is_in_time = self._wait(what)
            reply = self._pipe.recv_bytes() if is_in_time else None
        except (EOFError, OSError):
            self._process.join(1)
            raise Stopped(what, _describe(self.stop())) from None
        if reply is None:
            self.stop()
            raise Stopped(what, f"passed the time limit of {self._limit:g} s")
        return pickle.loads(reply)

    def _wait(self, what: str) -> bool:
        step, steps = min(1.0, self._limit or 1.0), 0  # a clock would run on while we are suspended
        while not self._pipe.poll(step):
            steps += 1
            if self._limit and steps * step >= self._limit:
                return False
            if steps == _NOTICE_SECONDS and not self._limit:
                self._say(f"Still waiting for {what}. A time limit (--time-limit) would end it.")
        return True

    def _start(self) -> None:
        context = get_mp_context()  # the one that starts workers
        self._pipe, theirs = context.Pipe()
        settings = dict(os.environ), sklearn.get_config()
        with main_not_rerun(), children_ignore_ctrl_c(), theirs:
            process = context.Process(target=_serve, args=(theirs, self._folder, *settings))
            process.start()
            self._process = process

    def stop(self) -> int | None:
        """Gives the exit code, if it had ended by itself."""
        process, self._process, self._sent = self._process, None, {}
        if process is None:
            return None
        code: int | None = process.exitcode
        process.kill()
        process.join()
        process.close()
        self._pipe.close()
        return code


def _describe(code: int | None) -> str:
    if code is not None and code < 0:
        return f"crashed ({signal.strsignal(-code)})"
    return f"exited with status {code}"


def _serve(
    pipe: Connection, folder: Path, environment: dict[str, str], sklearn_config: dict[str, Any]
) -> None:
    os.environ.update(environment)
    sklearn.set_config(**sklearn_config)
    guard()
    subjects: dict[int, Any] = {}
    error: Exception | None
    with contextlib.suppress(EOFError, OSError), Importer(folder).searching():
        while True:
            call, packed = pipe.recv()
            what, function, key, arguments = pickle.loads(call)
            if packed:
                subjects[key] = pickle.loads(packed)
            pipe.send("begun")
            with warnings.catch_warnings(record=True, action="always") as caught:
                try:
                    result, error = function(subjects[key], *arguments), None
                except SystemExit as raised:
                    result, error = None, Stopped(what, f"called sys.exit({raised.code!r})")
                except BaseException as raised:
                    result, error = None, _portable(raised)
            warned = [(str(each.message), each.category) for each in caught]
            pipe.send_bytes(cloudpickle.dumps((result, error, warned)))


def _portable(error: BaseException) -> Exception:
    """An ordinary exception of the same name, since not all can be pickled."""
    if isinstance(error, InputError):
        return error
    stand_in: Exception = type(type(error).__name__, (Exception,), {})(str(error))
    stand_in.add_note("".join(traceback.format_exception(error)))
    return stand_in
