"""Recognise a full disk behind the errors of Python, NumPy, TensorFlow, Beam and SQLite."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from implicitce.interactions.errors import InputError

_NO_SPACE = os.strerror(errno.ENOSPC)
_CAUSES = (_NO_SPACE, *map(os.strerror, (errno.EDQUOT, errno.EFBIG)), "database or disk is full")
_NO_ROOM = 2**20  # bytes


def full_disk(error: BaseException, folder: Path) -> str | None:
    """The cause in words, if it is want of space. Most libraries pass on only a message."""
    said = " ".join(map(str, _chain(error)))
    said = re.sub(r"\d+ requested and \d+ written", _NO_SPACE, said)  # NumPy's words
    cause = next((cause for cause in _CAUSES if cause in said), None)
    if full := _without_room(folder):
        return f"the disk that holds {full} is full ({cause or _NO_SPACE}); free space and retry"
    return f"the disk is full ({cause}); free space and retry" if cause else None


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if cause := full_disk(error, folder):
            raise InputError(f"{folder}: {cause}") from error
        raise


def _without_room(folder: Path) -> Path | None:
    """Beam and ScaNN write to the temporary folder, which may be on another disk."""
    with suppress(OSError):
        for place in (folder, Path(tempfile.gettempdir())):
            usage = shutil.disk_usage(place)
            if usage.total and usage.free < _NO_ROOM:  # some mounts report no sizes
                return place
    return None


def _chain(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
