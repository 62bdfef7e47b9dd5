"""Whole-file writes and content hashes."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from implicitce.interactions.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Without this, a power cut could leave a renamed file or folder with nothing in it."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def require_unchanged(path: str, sha256: str) -> None:
    """Call after reading: results are cached under the hash that the file had at planning."""
    if sha256_of(Path(path)) != sha256:
        raise InputError(f"{path}: changed while the run was reading it; run again")
