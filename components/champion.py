"""Find the served model in its folder, and measure a new one against it. No TFX here."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ValidationError

from implicitce.components.files import write_whole
from implicitce.components.publishing import SERVING, export_id, newest_versions, read_thresholds
from implicitce.evaluation.gate import Check
from implicitce.evaluation.origin import check_space
from implicitce.evaluation.served import PairedResults, ServedComparison, compare_with_served
from implicitce.interactions.errors import InputError
from implicitce.interactions.split import Cohort
from implicitce.metrics.names import Metric
from implicitce.metrics.ranks import Ranks
from implicitce.models import store
from implicitce.models.implicitce import ImplicitCE

TFMA = "tfma"  # within the Gate's artifact
_RANKS = "ranks.npz"


def write_ranks(folder: Path, ranks: Ranks) -> None:
    """Kept so that the new model's test users need never be scored again."""
    np.savez(folder / _RANKS, **asdict(ranks))


def read_ranks(folder: Path) -> Ranks:
    with np.load(folder / _RANKS, allow_pickle=False) as stored:
        arrays = dict(stored)
    return Ranks(catalogue_size=int(arrays.pop("catalogue_size")), **arrays)


class Challenge(NamedTuple):
    served: ServedComparison | None
    replaced: bool
    space: Check | None


class _Memory(BaseModel):
    fingerprint: str  # of the served version
    result: ServedComparison
    paired: PairedResults | None  # which `result` leaves out of its JSON


@dataclass(frozen=True)
class AnyChallenger(ABC):
    export: Path  # its stock SavedModel

    def challenge(
        self, destination: Path, memories: Path, metric: Metric, artifact: Path, accept: bool
    ) -> Challenge:
        """All that a gate needs to know of the served model."""
        served, replaced = self.against_served(destination, memories)
        sliced = served.sliced(metric, artifact / TFMA) if served else None
        return Challenge(sliced, replaced, self.space_check(destination, accept))

    def space_check(self, destination: Path, accept: bool) -> Check | None:
        """The other export's header stands in for an unreadable one, as it does in training."""
        ours = store.read_header(self.export)
        for version in newest_versions(destination).values():
            with suppress(InputError):
                return check_space(ours, store.read_header(version), int(version.name), accept)
        return None

    def against_served(
        self, destination: Path, memories: Path
    ) -> tuple[ServedComparison | None, bool]:
        """How it compares with the newest version, and whether it has replaced that already.

        The result is remembered in `memories` for as long as that version's files stay the same,
        so a rerun scores nobody. Once served itself, it gives the result that let it in.
        """
        file = memories / f"{export_id(self.export)}.json"
        if not (served := newest_versions(destination).get(SERVING)):
            file.unlink(missing_ok=True)
            return None, False
        memory = _recall(file)
        if export_id(served) == export_id(self.export):
            return memory.result if memory else None, True
        fingerprint = _fingerprint(served)
        # An obstacle may have gone since, so that result is never reused.
        if not memory or memory.fingerprint != fingerprint or memory.result.obstacle:
            result = self._measure(served)
            memory = _Memory(fingerprint=fingerprint, result=result, paired=result.paired)
            _remember(file, memory, export_id(served))
        return memory.result, False

    @abstractmethod
    def _measure(self, served: Path) -> ServedComparison: ...


@dataclass(frozen=True)
class Challenger(AnyChallenger):
    evaluation: Path  # holds its ranks of the test users
    read_test: Callable[[], Cohort]

    def _measure(self, served: Path) -> ServedComparison:
        version, test = int(served.name), self.read_test()
        ranks = read_ranks(self.evaluation)
        catalogue = store.read_item_ids(store.find_weights(self.export)).to_numpy()

        def compare() -> ServedComparison:
            model = ImplicitCE.load(served)
            if not (thresholds := read_thresholds(served)):
                obstacle = "it does not record which users it was trained on"
                return ServedComparison(version=version, obstacle=obstacle)
            return compare_with_served(ranks, catalogue, test, model, thresholds, version)

        return unless_damaged(version, compare)


def unless_damaged(version: int, compare: Callable[[], ServedComparison]) -> ServedComparison:
    try:
        return compare()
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
        memory = _Memory.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    memory.result.paired = memory.paired
    return memory


def _remember(file: Path, memory: _Memory, served_id: str | None) -> None:
    """Memories hold a row per test user, so only this one and the served model's own are kept."""
    file.parent.mkdir(parents=True, exist_ok=True)
    for other in file.parent.glob("*.json"):
        if other.stem != served_id:
            other.unlink(missing_ok=True)
    write_whole(file, memory.model_dump_json().encode())
