"""Interactions with the time of each: `user_id,item_id[,weight][,timestamp]`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.limits import MAX_ITEMS_PER_USER
from implicitce.interactions.matrix import Interactions, sorted_codes
from implicitce.interactions.reader import anchored, check_lengths, checked_rows, no_rows
from implicitce.interactions.source import Input, Source
from implicitce.interactions.times import times_in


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
    """As `read_interactions`, keeping the order of a time column."""
    if isinstance(source, Events):
        return source
    if isinstance(source, Interactions):
        entries = source.weights.sorted_indices().tocoo()
        return Events(source.users, source.items, entries.row, entries.col, entries.data, None)
    given = Input.of(source)
    table, places = _timed_rows(given)
    users, rows = sorted_codes(table["user_id"])
    items, columns = sorted_codes(table["item_id"])
    times = np.zeros(len(rows), np.int64) if places is None else places
    # Numbering each (user, time) lets one sparse matrix sort the rows and add up repeats.
    span = int(times.max()) + 1
    visits, keys = pd.factorize(rows.astype(np.int64) * span + times, sort=True)
    matrix = sparse.csr_matrix((table["weight"].to_numpy(), (visits, columns))).astype(np.float32)
    matrix.eliminate_zeros()
    rows, times = (np.repeat(part.astype("i4"), matrix.getnnz(1)) for part in divmod(keys, span))
    events = Events(
        users, items, rows, matrix.indices, matrix.data, None if places is None else times
    )
    if len(items) > MAX_ITEMS_PER_USER:
        check_lengths(events.totals(), str(given))
    return events


def _timed_rows(given: Input) -> tuple[pa.Table, Array | None]:
    """The rows, and each one's place among the distinct times."""
    roles = given.selection.roles("weight", "time")
    selection = anchored(given, given.open(roles)).selection
    tables, times, kinds = [], [], {}
    for sheet, factors in map(selection.select, given.open(roles)):
        if not len(sheet):
            continue
        tables.append(checked_rows(sheet, factors, selection))
        if "time" in sheet.columns:
            times.append(times_in(sheet, selection.date_format))
            kinds["dates" if times[-1].dtype.kind == "M" else "numbers"] = sheet.name
        else:
            kinds["none"] = sheet.name
    if not tables:
        raise no_rows(given)
    if len(kinds) > 1:
        found = ", and ".join(f"{name} has {kind}" for kind, name in kinds.items())
        raise InputError(f"{given}: its shards differ in their times: {found}")
    places = pd.factorize(np.concatenate(times), sort=True)[0] if times else None
    return pa.concat_tables(tables), places
