"""Files and tables in, checked `Interactions` out."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.opening import Opened
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.ids import ids_in
from implicitce.interactions.layout import Layout
from implicitce.interactions.limits import MAX_ITEMS_PER_USER
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.roles import Roles, listed
from implicitce.interactions.selection import Selection, domains_in
from implicitce.interactions.source import Input, Source
from implicitce.interactions.times import time_text
from implicitce.interactions.weights import weights_in

ROWS = pa.schema(
    {"user_id": pa.large_string(), "item_id": pa.large_string(), "weight": pa.float64()}
)


def read_interactions(source: Source) -> Interactions:
    """Who did how much with what, from any of the formats in docs/formats.md."""
    if isinstance(source, Interactions):
        return source
    given = Input.of(source)
    return interactions_in(given, given.open(roles_of(given)))


def read_domains(auxiliary: Source, target: Source) -> tuple[Interactions, Interactions]:
    """Side by side."""
    with ThreadPoolExecutor() as pool:
        if isinstance(auxiliary, Input) and isinstance(target, Input):
            shards = open_domains(auxiliary, target)
            first, second = pool.map(interactions_in, (auxiliary, target), shards)
        else:
            first, second = pool.map(read_interactions, (auxiliary, target))
    return first, second


def open_domains(auxiliary: Input, target: Input) -> tuple[Iterable[Opened], Iterable[Opened]]:
    """One file that holds both is parsed once."""
    if not _are_one(auxiliary, target):
        return auxiliary.open(roles_of(auxiliary)), target.open(roles_of(target))
    shards = list(auxiliary.open(roles_of(auxiliary, target)))
    return shards, shards


def roles_of(given: Input, *others: Input) -> Roles:
    more = (role for other in others for role in other.selection.roles().optional)
    return given.selection.roles("weight", *more)


def interactions_in(given: Input, shards: Iterable[Opened]) -> Interactions:
    shards = list(shards) if given.selection.needs_as_of else shards
    given = anchored(given, shards)
    tables = [rows_in(opened, given.selection) for opened in shards]
    if not any(table.num_rows for table in tables):
        raise no_rows(given)
    return from_rows(tables, str(given))


def anchored(given: Input, shards: Iterable[Opened]) -> Input:
    """With the time that ages are counted from, so that each shard can be read alone."""
    if not given.selection.needs_as_of:
        return given
    newest = np.concatenate([given.selection.newest(opened) for opened in shards])
    if not len(newest):
        raise no_rows(given)
    return given.replace(as_of=str(newest.max()))


def rows_in(opened: Opened, selection: Selection) -> pa.Table:
    """The checked rows of one shard, as `ROWS`."""
    return checked_rows(*selection.select(opened), selection)


def checked_rows(sheet: Sheet, factors: Array | float, layout: Layout) -> pa.Table:
    if not len(sheet):
        return ROWS.empty_table()
    users, items = ids_in(sheet, "user"), ids_in(sheet, "item")
    return pa.table([users, items, pa.array(weights_in(sheet, layout) * factors)], schema=ROWS)


def from_rows(tables: Sequence[pa.Table], name: str) -> Interactions:
    rows = pa.concat_tables(tables)
    read = Interactions.from_rows(rows["user_id"], rows["item_id"], rows["weight"].to_numpy())
    check_lengths(read, name)
    return read


def check_lengths(read: Interactions, name: str) -> None:
    if (longest := read.lengths.max(initial=0)) > MAX_ITEMS_PER_USER:
        raise InputError(
            f"{name}: user {read.users[read.lengths.argmax()]!r} has {longest:,} items, "
            f"above the limit of {MAX_ITEMS_PER_USER:,}"
        )


def no_rows(given: Input) -> InputError:
    """Looks again, to say what the selection missed."""
    selection, domains = given.selection, set()
    for opened in given.open(roles_of(given)):
        if selection.needs_times and len(span := selection.span(opened)):
            side = f"before {selection.before}" if selection.before else f"since {selection.since}"
            first, last = map(time_text, span)
            return InputError(f"{given}: has no row {side}; {opened.name} spans {first} to {last}")
        if isinstance(opened, Sheet) and "domain" in opened.columns:
            domains.update(domains_in(opened))
    if domains:
        wanted = f"the domain {selection.domain!r}" if selection.domain else "another domain"
        return InputError(f"{given}: has no row of {wanted}, only {listed(sorted(domains))}")
    return InputError(f"{given}: has a header but no rows")


def _are_one(first: Input, second: Input) -> bool:
    is_same = first.data is second.data or (first.is_file and str(first) == str(second))
    return is_same and first.selection.layout_values() == second.selection.layout_values()
