"""What a version remembers of its data: stamped by the Exporter, read by the next run."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet
from pydantic import BaseModel

from implicitce.components.drift.profile import (
    AUXILIARY,
    INTERACTIONS,
    TARGET,
    Census,
    FileProfile,
    among,
    read_items,
)
from implicitce.components.publishing import newest_versions
from implicitce.interactions.arrays import Ids
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.store import WEIGHTS_FOLDER

PROFILE = "assets.extra/data_profile.json"
_POPULAR_ITEMS = 20
_POPULAR_FROM = 5  # users; rarer items are noise, and say too much about those who have them


class FileMemory(BaseModel):
    """Without a profile, the counts are from a vocabulary, and so are lower bounds."""

    profile: FileProfile | None
    known_rows: int  # with items that the model knows
    popular: dict[str, int]  # the users of its most popular items

    @classmethod
    def of(cls, known: Vocabulary, profile: FileProfile | None) -> "FileMemory":
        top = np.argsort(-known.user_counts, kind="stable")[:_POPULAR_ITEMS]
        top = top[known.user_counts[top] >= _POPULAR_FROM]
        popular = dict(zip(known.ids[top], known.user_counts[top].tolist(), strict=True))
        return cls(profile=profile, known_rows=known.user_counts.sum(), popular=popular)

    @property
    def rows(self) -> int:
        return self.profile.rows if self.profile else self.known_rows


class DataMemory(BaseModel):
    files: dict[str, FileMemory]
    users_in_both: int | None = None

    @classmethod
    def of(cls, census: Census, known: Mapping[str, Ids]) -> "DataMemory":
        """It names no item that the model does not hold anyway."""
        files = {
            name: FileMemory.of(among(census.items[name], known[name]), profile)
            for name, profile in census.profile.files.items()
        }
        return cls(files=files, users_in_both=census.profile.users_in_both)


@dataclass(frozen=True)
class Baseline:
    version: int
    memory: DataMemory
    known: Mapping[str, Ids]  # the model's items in each file


def stamp_profile(exports: Iterable[Path], census: Census) -> None:
    for export in exports:
        memory = DataMemory.of(census, _ids(_vocabularies(export, census)))
        (export / PROFILE).write_text(memory.model_dump_json(), "utf-8")


def served_baseline(destination: Path, today: Census) -> Baseline | None:
    """The fullest that either export gives. A damaged version must not block for ever."""
    found = []
    for version in newest_versions(destination).values():
        try:
            vocabularies = _vocabularies(version, today)
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            logging.warning("Cannot compare the data with %s: %s", version, error)
            continue
        known = _ids(vocabularies)
        if memory := _stamped(version, today):
            return Baseline(int(version.name), memory, known)
        files = {name: FileMemory.of(items, None) for name, items in vocabularies.items()}
        found.append(Baseline(int(version.name), DataMemory(files=files), known))
    return found[0] if found else None


def _stamped(version: Path, today: Census) -> DataMemory | None:
    try:
        memory = DataMemory.model_validate_json((version / PROFILE).read_bytes())
    except (OSError, ValueError):
        logging.warning("%s has no readable profile of its data", version)
        return None
    return memory if memory.files.keys() == today.items.keys() else None


def _vocabularies(version: Path, census: Census) -> dict[str, Vocabulary]:
    weights = version / WEIGHTS_FOLDER
    catalogue = read_items(weights / "items.parquet")
    if INTERACTIONS in census.items:
        return {INTERACTIONS: catalogue}
    inputs = pyarrow.parquet.read_table(weights / "inputs.parquet")["id"].to_numpy()
    # A model keeps no counts of its inputs, but each had a user.
    return {AUXILIARY: Vocabulary(inputs, np.ones(len(inputs), np.int64)), TARGET: catalogue}


def _ids(vocabularies: Mapping[str, Vocabulary]) -> dict[str, Ids]:
    return {name: items.ids for name, items in vocabularies.items()}
