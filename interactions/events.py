"""Interactions with the time of each: `user_id,item_id[,weight][,timestamp]`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions, sorted_codes
from implicitce.interactions.reader import (
    Locate,
    Source,
    check_interaction_columns,
    check_pair_columns,
    id_column,
    read_table,
    weight_column,
)


@dataclass(frozen=True)
class Events:
    """A row per user, time and item, sorted in that order. Weights are positive."""

    users: Ids
    items: Ids
    rows: Array  # position in `users`
    columns: Array  # position in `items`
    weights: Array
    times: Array | None  # whole numbers; only their order means anything

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, mask: Array) -> "Events":
        """Some events. Users and items keep their positions."""
        times = None if self.times is None else self.times[mask]
        parts = self.rows[mask], self.columns[mask], self.weights[mask]
        return Events(self.users, self.items, *parts, times)

    def totals(self) -> Interactions:
        """The weights added up over time."""
        return Interactions(self.users, self.items, self._matrix(self.rows, len(self.users)))

    def visit_numbers(self) -> Array:
        """Each event's visit, counted over all users. A visit is one user at one timestamp."""
        if self.times is None:
            raise InputError("a directed graph needs a timestamp column, and the data has none")
        is_new = (np.diff(self.rows, prepend=-1) != 0) | (np.diff(self.times, prepend=-1) != 0)
        return np.asarray(np.cumsum(is_new) - 1)

    def visits(self) -> tuple[Sparse, Array]:
        """Visits x items, and each visit's user. Items of one visit have no order."""
        numbers = self.visit_numbers()
        owners = self.rows[np.flatnonzero(np.diff(numbers, prepend=-1))]
        return self._matrix(numbers, len(owners)), owners

    def _matrix(self, rows: Array, height: int) -> Sparse:
        shape = (height, len(self.items))
        return sparse.csr_matrix((self.weights, (rows, self.columns)), shape, np.float32)


def read_events(source: Source | Events) -> Events:
    """As `read_interactions`, keeping a `timestamp` column of numbers or ISO 8601 dates."""
    if isinstance(source, Events):
        return source
    if isinstance(source, Interactions):
        entries = source.weights.sorted_indices().tocoo()
        return Events(source.users, source.items, entries.row, entries.col, entries.data, None)
    table, name, locate = read_table(source, _check_event_columns)
    users, rows = sorted_codes(id_column(table, "user_id", name, locate))
    items, columns = sorted_codes(id_column(table, "item_id", name, locate))
    is_timed = "timestamp" in table.column_names
    times = _times(table["timestamp"], name, locate) if is_timed else np.zeros(len(rows), np.int64)
    # Numbering each (user, time) lets one sparse matrix sort the rows and add up repeats.
    span = int(times.max()) + 1
    visits, keys = pd.factorize(rows.astype(np.int64) * span + times, sort=True)
    matrix = sparse.csr_matrix((weight_column(table, name, locate), (visits, columns)))
    matrix = matrix.astype(np.float32)
    matrix.eliminate_zeros()
    rows, times = (np.repeat(part.astype("i4"), matrix.getnnz(1)) for part in divmod(keys, span))
    return Events(users, items, rows, matrix.indices, matrix.data, times if is_timed else None)


def read_pairs(source: Source) -> tuple[Ids, Ids]:
    """The user and the item of each row, in the rows' order. Other columns are ignored."""
    rows = source.to_table() if isinstance(source, Interactions) else source
    table, name, locate = read_table(rows, check_pair_columns)
    users, items = (id_column(table, c, name, locate).to_numpy() for c in ("user_id", "item_id"))
    return users, items


def _check_event_columns(columns: list[str], where: str) -> None:
    if columns.count("timestamp") > 1:
        raise InputError(f"{where}: more than one timestamp column")
    check_interaction_columns([column for column in columns if column != "timestamp"], where)


def _times(column: pa.ChunkedArray, name: str, locate: Locate) -> Array:
    """Each time's place among the distinct ones."""
    kind = column.type
    if kind in (pa.string(), pa.large_string()):
        values = _parse_times(pc.utf8_trim_whitespace(column))
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind):
        values = column.to_pandas()
    else:
        raise InputError(f"{name}: timestamp holds {kind}, not numbers or dates")
    places: Array = pd.factorize(values, sort=True)[0]
    if places.min() < 0:
        row = int(places.argmin())
        raise InputError(
            f"{locate(row)}: timestamp {column[row].as_py()!r} is neither a number nor a date "
            "such as 2020-01-31 or 2020-01-31T12:00:00Z, or not of the same kind as the first"
        )
    return places


def _parse_times(text: pa.ChunkedArray) -> pd.Series:
    """Numbers if the first is one, else dates; missing where a value is not."""
    try:
        return text.cast(pa.int64()).to_pandas()
    except pa.ArrowInvalid:
        values = text.to_pandas()
    if pd.to_numeric(values[:1], errors="coerce").notna().all():
        return pd.to_numeric(values, errors="coerce")
    # Pandas would guess at 01/02/2020, and could guess differently on the next row.
    is_iso = values.str.match(r"\d{4}-\d\d-\d\d", na=False)
    return pd.to_datetime(values.where(is_iso), errors="coerce", utc=True)
