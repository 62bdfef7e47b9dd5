"""Call functions in another process, where a library may crash or hang without harm."""

import multiprocessing
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TypeVar, cast

Result = TypeVar("Result")

_LONGEST_REASON = 400


class Failure(Exception):
    """The function raised, ended its process or never returned. The message says which."""


class Child:
    """Calls share a process, and so its imports. One that dies is replaced at the next call."""

    def __init__(self) -> None:
        self.patience = 180.0  # in seconds, for one call
        self._running: tuple[BaseProcess, Connection] | None = None
        self._log = tempfile.NamedTemporaryFile(prefix="implicitce-", suffix=".log")  # noqa: SIM115

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        process, pipe = self._running = self._running or self._start()
        self._log.truncate(0)
        try:
            pipe.send((function, arguments))
            if not pipe.poll(self.patience):
                self._stop()
                raise Failure(f"no answer within {self.patience:g} s")
            result, error = pipe.recv()
        except (EOFError, ConnectionError):
            process.join(self.patience)
            self._stop()
            last_words = Path(self._log.name).read_text(errors="replace").strip().splitlines()[-1:]
            reason = ": ".join([_ending(process.exitcode or 0), *last_words])
            raise Failure(reason[:_LONGEST_REASON]) from None
        if error:
            raise Failure(error)
        return cast(Result, result)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._log.close()

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_answer, args=(theirs, self._log.name))
        with theirs:
            process.start()
        return process, ours

    def _stop(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            process.kill()
            process.join()
            pipe.close()


def _ending(status: int) -> str:
    if status >= 0:
        return f"the process exited with status {status}"
    hint = ", perhaps for want of memory" * (-status == signal.SIGKILL)
    return f"the process died of signal {-status} ({signal.strsignal(-status)}){hint}"


def _answer(pipe: Connection, log: str) -> None:
    with open(log, "a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    with suppress(EOFError):
        while True:
            function, arguments = pipe.recv()
            try:
                pipe.send((function(*arguments), None))
            except Exception as error:
                pipe.send((None, _describe(error)))


def _describe(error: Exception) -> str:
    """On one line. The file is named, since the library at fault may be one that is imported."""
    message = " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_REASON]
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    own = os.path.dirname(__file__)
    foreign = [
        file for file in files if not file.startswith((own, "<")) and "importlib" not in file
    ]
    return f"{message} (in {foreign[-1]})" if foreign else message
