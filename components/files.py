"""Whole-file writes and content hashes."""

import errno
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from implicitce.interactions.errors import InputError
from implicitce.interactions.shards import is_sharded, list_shards


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` only if the block succeeds."""
    # Not the process id, which containers that share a volume have in common.
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        flush_to_disk(partial)
        rename(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """What a killed `replacing` left. Nobody may be writing `path`."""
    for partial in path.parent.glob(f".{path.name}.*.partial"):
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def rename(source: Path, target: Path) -> None:
    """Within one folder. It is on the disk before whatever comes next."""
    source.replace(target)
    flush_to_disk(target.parent)


def flush_to_disk(path: Path) -> None:
    """Without this, a power cut could leave a renamed file or folder with nothing in it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some mounts cannot sync a folder
            raise
    finally:
        os.close(descriptor)


def flush_tree(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        flush_to_disk(path)


def sha256_of(path: Path) -> str:
    """Of a file's content; for a folder or a pattern, of its shards' hashes in their order."""
    hashes = [_file_sha256(shard) for shard in list_shards(path)]
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest() if is_sharded(path) else hashes[0]


def _file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
    return digest.hexdigest()


def require_unchanged(path: str, sha256: str) -> None:
    """Call after reading: results are cached under the hash that the file had at planning."""
    if sha256_of(Path(path)) != sha256:
        raise InputError(f"{path}: changed while the run was reading it; run again")
