"""The files that one input names: itself, all in a folder, or all that match a pattern."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from implicitce.interactions.errors import InputError

_WILDCARDS = frozenset("*?[")


def is_sharded(source: str | os.PathLike[str]) -> bool:
    """A file that exists is never a pattern, whatever its name."""
    is_pattern = bool(_WILDCARDS & set(str(source))) and not os.path.lexists(source)
    return is_pattern or os.path.isdir(source)


def list_shards(source: str | os.PathLike[str]) -> list[Path]:
    """Sorted, and without what Spark, Hadoop and Beam leave beside their data."""
    path = Path(source)
    if not is_sharded(path):
        if not os.path.isfile(path):
            raise InputError(f"{source}: no such file")
        return [path]
    try:
        shards = sorted(set(_files_in(path) if path.is_dir() else _matches(path)))
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error}") from error
    if not shards:
        cause = "the folder holds no data file" if path.is_dir() else "no such file, and no match"
        raise InputError(f"{source}: {cause}")
    return shards


def would_read(source: Path, file: Path) -> bool:
    """Whether `file`, once it is written, is a shard of `source` or a folder of them."""
    if not is_sharded(source):
        return False
    root, pattern = (source, Path()) if source.is_dir() else _split_pattern(source)
    if not file.resolve().is_relative_to(root.resolve()):
        return False
    inner = file.resolve().relative_to(root.resolve())
    start = Path(*inner.parts[: len(pattern.parts)])
    matches = not pattern.parts or (bool(start.parts) and start.match(str(pattern)))
    return matches and all(map(_is_data, inner.parts))


def _matches(path: Path) -> Iterator[Path]:
    root, pattern = _split_pattern(path)
    for match in glob.iglob(str(pattern), root_dir=root, recursive=True):
        if all(map(_is_data, Path(match).parts)):
            yield from _files_in(root / match)


def _split_pattern(path: Path) -> tuple[Path, Path]:
    """A folder that exists is taken as it is, even with a bracket in its name."""
    root = next(parent for parent in path.parents if os.path.isdir(parent))
    return root, path.relative_to(root)


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in path.iterdir():
        if _is_data(child.name):
            yield from _files_in(child)


def _is_data(name: str) -> bool:
    return not (name.startswith((".", "_", "beam-temp-")) or name.endswith(".crc"))
