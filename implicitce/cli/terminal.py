"""Keep the terminal for the user: libraries' output, from Python or C++, goes to a log file."""

import os
import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from implicitce.interactions.errors import InputError

# Help pages import this module, and must not wait for Rich.
if TYPE_CHECKING:
    from rich.console import Console

    from implicitce.models.progress import Watcher

STDOUT, STDERR = 1, 2


class Crash(Exception):
    """A failure that is not the user's. Its message names the log that holds the traceback."""


def plain_console(file: TextIO | None = None) -> "Console":
    """Prints ids and paths as they are: Rich would take `[a]` for markup."""
    from rich.console import Console

    return Console(file=file, highlight=False, markup=False, emoji=False)


@contextmanager
def logging_to(log: Path) -> Iterator["Console"]:
    """Send both standard streams to `log`; yield a console on the real standard output."""
    with ExitStack() as stack:
        terminal = stack.enter_context(open(os.dup(STDOUT), "w", errors="replace"))
        file = stack.enter_context(log.open("w"))
        for stream in (STDOUT, STDERR):
            stack.enter_context(redirected(stream, file.fileno()))
        try:
            yield plain_console(terminal)
        except InputError:
            raise
        except Exception as error:
            traceback.print_exc(file=file)
            cause = f"{type(error).__name__}: {error}".strip().splitlines()[0][:300]
            raise Crash(f"{cause}\nThe full log is in {log}") from error


@contextmanager
def quietly() -> Iterator["Console"]:
    """`logging_to` a temporary file, which is kept only after a crash."""
    descriptor, name = tempfile.mkstemp(prefix="implicitce-", suffix=".log")
    os.close(descriptor)
    try:
        with logging_to(Path(name)) as console:
            yield console
    finally:
        if not isinstance(sys.exc_info()[1], Crash):
            os.unlink(name)


@contextmanager
def progress_bar(console: "Console") -> Iterator["Watcher"]:
    """One line that shows the current work, on a terminal only. A total of 0 means unknown."""
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn())
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not console.is_terminal,
    ) as bar:

        def draw(description: str, done: int, total: int) -> None:
            if bar.tasks and (bar.tasks[0].finished or bar.tasks[0].total != (total or None)):
                bar.remove_task(bar.task_ids[0])  # Rich cannot take a total back
            if not bar.tasks:
                bar.add_task(description, total=total or None)
            bar.update(bar.task_ids[0], description=description, completed=done)

        yield draw


@contextmanager
def redirected(stream: int, to: int) -> Iterator[None]:
    saved = os.dup(stream)
    _flush()
    os.dup2(to, stream)
    try:
        yield
    finally:
        try:
            _flush()
        finally:
            os.dup2(saved, stream)
            os.close(saved)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
