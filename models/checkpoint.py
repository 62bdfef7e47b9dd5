"""A training's best state so far, on disk, so that an interrupted one can go on."""

import hashlib
import os
import time
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from implicitce.interactions.arrays import Array


class Checkpoint:
    """One file in `folder`, valid only for the training that `identity` describes."""

    def __init__(self, folder: Path, identity: Iterable[Array | str], interval: float) -> None:
        digest = hashlib.sha256()
        for part in identity:
            content = part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data
            digest.update(content)
        self._file = folder / f"{digest.hexdigest()[:32]}.npz"
        self._interval, self._written = interval, time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._written >= self._interval

    def read(self) -> tuple[str, list[Array]] | None:
        """None if there is no whole one; starting again loses only time."""
        with (
            suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            np.load(self._file, allow_pickle=False) as stored,
        ):
            return str(stored["note"]), [stored[f"arr_{n}"] for n in range(len(stored) - 1)]
        return None

    def write(self, note: str, arrays: Sequence[Array]) -> None:
        """A full disk costs the checkpoint, not the training."""
        partial = self._file.with_suffix(".partial.npz")
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._remove(keep=self._file)
            np.savez(partial, *arrays, note=note)
            os.replace(partial, self._file)
        except OSError:
            partial.unlink(missing_ok=True)
        self._written = time.monotonic()

    def clear(self) -> None:
        self._remove(keep=None)

    def _remove(self, keep: Path | None) -> None:
        for file in self._file.parent.glob(f"{'[0-9a-f]' * 32}*.npz"):
            if file != keep:
                file.unlink(missing_ok=True)
