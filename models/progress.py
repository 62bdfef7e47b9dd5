"""How long-running work reports to whoever is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Watcher: TypeAlias = Callable[[str, int, int], None]  # description, done, total

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(description: str, done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher(description, done, total)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def terminal_bar() -> Iterator[None]:
    """Draw a progress bar on a terminal, unless someone is watching already."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if _watcher.get() or not (console.is_terminal or console.is_jupyter):
        yield
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task("", total=None)

        def draw(description: str, done: int, total: int) -> None:
            bar.update(task, description=description, completed=done, total=total)

        with watching(draw):
            yield
