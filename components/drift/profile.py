"""What Ingest measures of the input files, before any setting filters or splits them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from pydantic import BaseModel, Field

from implicitce.components.documents import read_document, write_document
from implicitce.components.drift.sketch import sketch
from implicitce.interactions.arrays import Ids
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.vocabulary import Vocabulary

AUXILIARY, TARGET = "auxiliary", "target"
INTERACTIONS = "interactions"  # Like2Vec's only file


class FileProfile(BaseModel):
    """Totals alone. A row is a distinct user-item pair with a positive weight."""

    rows: int = Field(gt=0)
    users: int = Field(gt=0)
    typical_weight: float = Field(gt=0)  # the geometric mean, which one runaway row hardly moves
    weight_spread: float  # the standard deviation of the logarithms
    top_reach: float  # the share of the users who have the most popular item
    ends_mid_line: bool
    sketch: list[int]

    @classmethod
    def of(cls, domain: Interactions, ends_mid_line: bool) -> "FileProfile":
        users, logs = np.count_nonzero(domain.lengths), np.log(domain.weights.data)
        return cls(
            rows=domain.weights.nnz,
            users=users,
            typical_weight=np.exp(logs.mean(dtype=np.float64)),
            weight_spread=logs.std(dtype=np.float64) if logs.ptp() else 0,
            top_reach=domain.weights.getnnz(axis=0).max() / users,
            ends_mid_line=ends_mid_line,
            sketch=sketch(domain),
        )


class DataProfile(BaseModel):
    files: dict[str, FileProfile]
    users_in_both: int | None


@dataclass(frozen=True)
class Census:
    """The profile, and each item's users. Those name rare items, so they stay in the artifact."""

    profile: DataProfile
    items: Mapping[str, Vocabulary]

    @classmethod
    def of(
        cls, domains: Mapping[str, Interactions], ends_mid_line: Mapping[str, bool] | None = None
    ) -> "Census":
        files = {
            name: FileProfile.of(domain, bool(ends_mid_line and ends_mid_line[name]))
            for name, domain in domains.items()
        }
        in_both = users_in_both(*domains.values()) if len(domains) > 1 else None
        items = {name: Vocabulary.count(domain) for name, domain in domains.items()}
        return cls(DataProfile(files=files, users_in_both=in_both), items)

    def write(self, folder: str) -> None:
        write_document(folder, self.profile)
        for name, items in self.items.items():
            table = pa.table({"id": items.ids, "users": items.user_counts})
            pyarrow.parquet.write_table(table, _items_file(folder, name))

    @classmethod
    def read(cls, folder: str) -> "Census":
        profile = read_document(folder, DataProfile)
        return cls(profile, {name: read_items(_items_file(folder, name)) for name in profile.files})


def users_in_both(one: Interactions, other: Interactions) -> int:
    first, second = (pd.Index(domain.users[domain.lengths > 0]) for domain in (one, other))
    return int(first.isin(second).sum())


def read_items(file: Path) -> Vocabulary:
    table = pyarrow.parquet.read_table(file)
    return Vocabulary(table["id"].to_numpy(), table["users"].to_numpy())


def among(items: Vocabulary, ids: Ids) -> Vocabulary:
    """Those of `items` that are in `ids`."""
    found = pd.Index(items.ids, dtype=object).isin(ids)
    return Vocabulary(items.ids[found], items.user_counts[found])


def _items_file(folder: str, name: str) -> Path:
    return Path(folder, f"{name}_items.parquet")
