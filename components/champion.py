"""Find the served model in its folder, and measure a new one against it. No TFX here."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from implicitce.components.files import replacing
from implicitce.components.publishing import SERVING, export_id, read_thresholds
from implicitce.evaluation.served import ServedComparison, compare_with_served
from implicitce.interactions.split import Cohort
from implicitce.metrics.ranks import Ranks
from implicitce.models import store
from implicitce.models.implicitce import ImplicitCE

_RANKS = "ranks.npz"


def write_ranks(folder: Path, ranks: Ranks) -> None:
    """Kept so that the new model's test users need never be scored again."""
    np.savez(folder / _RANKS, **asdict(ranks))


def read_ranks(folder: Path) -> Ranks:
    with np.load(folder / _RANKS, allow_pickle=False) as stored:
        arrays = dict(stored)
    return Ranks(catalogue_size=int(arrays.pop("catalogue_size")), **arrays)


class _Memory(BaseModel):
    fingerprint: str  # of the served version
    result: ServedComparison


@dataclass(frozen=True)
class Challenger:
    export: Path  # its stock SavedModel
    evaluation: Path  # holds its ranks of the test users
    read_test: Callable[[], Cohort]

    def against_served(
        self, destination: Path, memories: Path
    ) -> tuple[ServedComparison | None, bool]:
        """How it compares with the newest version, and whether it has replaced that already.

        The result is remembered in `memories` for as long as that version's files stay the same,
        so a rerun scores nobody. Once served itself, it gives the result that let it in.
        """
        file = memories / f"{export_id(self.export)}.json"
        if not (versions := store.versions(destination / SERVING)):
            file.unlink(missing_ok=True)
            return None, False
        memory, served = _recall(file), versions[-1]
        if export_id(served) == export_id(self.export):
            return memory.result if memory else None, True
        fingerprint = _fingerprint(served)
        # An obstacle may have gone since, so that result is never reused.
        if not memory or memory.fingerprint != fingerprint or memory.result.obstacle:
            memory = _Memory(fingerprint=fingerprint, result=self._measure(served))
            _remember(file, memory)
        return memory.result, False

    def _measure(self, served: Path) -> ServedComparison:
        version, test = int(served.name), self.read_test()
        ranks, catalogue = read_ranks(self.evaluation), store.read(self.export).catalogue.ids
        try:
            model = ImplicitCE.load(served)
            if not (thresholds := read_thresholds(served)):
                obstacle = "it does not record which users it was trained on"
                return ServedComparison(version=version, obstacle=obstacle)
            return compare_with_served(ranks, catalogue, test, model, thresholds, version)
        except MemoryError:
            raise  # says nothing against the served model
        except Exception as error:  # damaged files fail in many ways, and must not block for ever
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:200].rstrip(". ")
            obstacle = f"it could not be loaded and scored ({cause})"
            return ServedComparison(version=version, obstacle=obstacle)


def _fingerprint(version: Path) -> str:
    files = sorted(path for path in version.rglob("*") if path.is_file())
    listing = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def _recall(file: Path) -> _Memory | None:
    try:
        return _Memory.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _remember(file: Path, memory: _Memory) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as partial:
        partial.write_text(memory.model_dump_json(), "utf-8")
