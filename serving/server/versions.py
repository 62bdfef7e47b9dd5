"""One model's versions: which are on disk, which serve, and which failed."""

import logging
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from implicitce.interactions.errors import InputError
from implicitce.models.store import versions
from implicitce.serving.server.loading import Loaded, Loader, release_memory
from implicitce.serving.server.model_config import ModelConfig

_log = logging.getLogger(__name__)

_Files = frozenset[tuple[str, int, int]]


class Status(NamedTuple):
    state: str  # a name in `ModelVersionStatus.State`
    error: str = ""


@dataclass
class _Failure:
    files: _Files
    tries: int
    retry_at: float


class Versions:
    """Changed by one thread. Others may read `loaded`, `newest` and `statuses` at any time."""

    def __init__(
        self, config: ModelConfig, loader: Loader, retire: Callable[["Versions", Loaded], None]
    ) -> None:
        self.config, self._loader, self._retire = config, loader, retire
        self.loaded: dict[int, Loaded] = {}
        self.newest: Loaded | None = None
        self.statuses: dict[int, Status] = {}
        self._folders: dict[int, Path] = {}
        self._failures: dict[int, _Failure] = {}
        self._was_readable = True

    @property
    def next_retry(self) -> float:
        return min((failure.retry_at for failure in self._failures.values()), default=math.inf)

    @property
    def errors(self) -> list[str]:
        """Why versions failed, the newest first."""
        return [self.statuses[version].error for version in sorted(self._failures, reverse=True)]

    def scan(self) -> None:
        """Look at the base path. While that cannot be read, what is loaded stays."""
        try:
            os.listdir(self.config.base_path)
            found = {int(folder.name): folder for folder in versions(self.config.base_path)}
        except OSError as error:
            if self._was_readable:
                _log.warning("Cannot read %s: %s", self.config.base_path, error.strerror)
            self._was_readable = False
            return
        self._was_readable = True
        self._folders = {version: folder for version, folder in found.items() if version < 2**63}
        for version, failure in self._failures.items():
            if version in found and _files(found[version]) != failure.files:
                failure.tries, failure.retry_at = 0, 0  # copied further, or repaired

    def update(self) -> None:
        """Load what the policy wants, passing over broken versions; only then unload the rest."""
        specific = self.config.specific
        candidates = [v for v in self._folders if specific is None or v in specific]
        kept, broken = set[int](), set[int]()
        for version in sorted(candidates, reverse=True):
            if len(kept) == self.config.latest:
                break
            (kept if version in self.loaded or self._load(version) else broken).add(version)
        if kept or not candidates:
            self._unload(self.loaded.keys() - kept)
        for version in self._failures.keys() - broken:
            self._give_up(version)

    def close(self) -> None:
        self._unload(set(self.loaded))
        for version in list(self._failures):
            self._give_up(version)

    def ended(self, version: int) -> None:
        if self.statuses[version].state == "UNLOADING":  # and not loaded anew meanwhile
            self.statuses[version] = Status("END")

    def _load(self, version: int) -> bool:
        failure, folder = self._failures.get(version), self._folders[version]
        if failure and time.monotonic() < failure.retry_at:
            return False
        self.statuses[version] = Status("LOADING")
        files = _files(folder)
        try:
            loaded = self._loader.load(self.config.name, folder)
            # A graph can load while its warm-up requests or its assets are still being copied.
            if _files(folder) != files:
                loaded.servable.close()
                raise InputError(f"{folder}: its files changed while it was loading")
        except InputError as error:
            self._fail(version, files, failure.tries + 1 if failure else 1, str(error))
        else:
            self._failures.pop(version, None)
            self._publish({**self.loaded, version: loaded})
            self.statuses[version] = Status("AVAILABLE")
            _log.info("Serving %s version %d", self.config.name, version)
        release_memory()
        return version in self.loaded

    def _fail(self, version: int, files: _Files, tries: int, error: str) -> None:
        settings = self._loader.settings
        again = tries <= settings.max_num_load_retries
        wait = settings.load_retry_interval_micros / 1e6 if again else math.inf
        self._failures[version] = _Failure(files, tries, time.monotonic() + wait)
        self.statuses[version] = Status("LOADING" if again else "END", error)
        _log.warning("%s", error)

    def _give_up(self, version: int) -> None:
        del self._failures[version]
        self.statuses[version] = Status("END", self.statuses[version].error)

    def _unload(self, unwanted: set[int]) -> None:
        before = self.loaded
        self._publish({v: loaded for v, loaded in before.items() if v not in unwanted})
        for version in unwanted:
            self.statuses[version] = Status("UNLOADING")
            self._retire(self, before[version])

    def _publish(self, loaded: dict[int, Loaded]) -> None:
        self.loaded = loaded
        self.newest = loaded[max(loaded)] if loaded else None


def _files(folder: Path) -> _Files:
    """Each file's name, size and time of writing."""
    files = set()
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # removed meanwhile
                stat = os.stat(path := os.path.join(parent, name))
                files.add((path, stat.st_size, stat.st_mtime_ns))
    return frozenset(files)
