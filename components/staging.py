"""Make one version appear in several base paths, or vanish, wherever the process is killed.

A version is written to `.staging` in every base, then renamed `.ready-N` in every base, and only
then `N`. So once any base shows `N`, the others hold it whole. No server takes these names for
a version.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from implicitce.components.files import flush_to_disk, flush_tree, rename

_STAGING, _READY, _DISCARDED = ".staging", ".ready-", ".discarded-"


@contextmanager
def new_version(bases: Sequence[Path], version: int) -> Iterator[list[Path]]:
    """Yields a folder to create for each base. They appear if the block succeeds."""
    ready = {base / f"{_READY}{version}": base / str(version) for base in bases}
    try:
        for base in bases:
            base.mkdir(exist_ok=True)
            flush_to_disk(base.parent)
        yield [base / _STAGING for base in bases]
        for folder in ready:
            flush_tree(folder.parent / _STAGING)
            rename(folder.parent / _STAGING, folder)
        for folder, numbered in ready.items():
            rename(folder, numbered)
    except BaseException:
        with suppress(OSError):  # then it is left to the next holder of the lock
            for folder, numbered in ready.items():
                if numbered.is_dir():
                    numbered.replace(folder)
            settle(bases)
        raise


def leftovers(bases: Sequence[Path]) -> list[Path]:
    patterns = (_STAGING, f"{_READY}[0-9]*", f"{_DISCARDED}[0-9]*")
    return [folder for base in bases for pattern in patterns for folder in base.glob(pattern)]


def settle(bases: Sequence[Path]) -> None:
    """Complete a push that any base shows already; remove every other leftover."""
    for folder in leftovers(bases):
        number = folder.name.removeprefix(_READY)
        if number.isdecimal() and any((base / number).is_dir() for base in bases):
            rename(folder, folder.with_name(number))
        else:
            shutil.rmtree(folder, ignore_errors=folder.name != _STAGING)


def discard(numbered: Path) -> None:
    """Under its number, a folder is whole or absent."""
    hidden = numbered.with_name(f"{_DISCARDED}{numbered.name}")
    rename(numbered, hidden)
    shutil.rmtree(hidden)
