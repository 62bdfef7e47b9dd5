"""Files and tables in, checked `Interactions` out."""

import csv
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.shards import is_sharded, list_shards
from implicitce.interactions.truncation import ends_mid_line, why_unreadable

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pa.Table | Interactions
Locate: TypeAlias = Callable[[int], str]
CheckColumns: TypeAlias = Callable[[list[str], str], None]  # the names, and where they stand

ROWS = pa.schema(
    {"user_id": pa.large_string(), "item_id": pa.large_string(), "weight": pa.float64()}
)
MAX_WEIGHT = 1e15  # squares and sums of weights must stay finite in float32
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def read_interactions(source: Source) -> Interactions:
    """Read `user_id,item_id[,weight]` from CSV (plain or gzipped), Parquet or a table in memory.

    A folder or a pattern stands for its shards.
    """
    if isinstance(source, Interactions):
        return source
    if not (shards := _shards_of(source)):
        return from_rows([read_rows(source)])
    tables = [read_rows(shard, may_be_empty=True) for shard in shards]
    if not any(table.num_rows for table in tables):
        raise no_rows(source)
    return from_rows(tables)


def read_rows(source: Source, may_be_empty: bool = False) -> pa.Table:
    """The checked rows of one file or table, as `ROWS`."""
    table, name, locate = _read_one(source, check_interaction_columns, may_be_empty)
    if not table.num_rows:
        return ROWS.empty_table()
    ids = [id_column(table, column, name, locate) for column in ("user_id", "item_id")]
    return pa.table([*ids, pa.array(weight_column(table, name, locate))], schema=ROWS)


def from_rows(tables: Sequence[pa.Table]) -> Interactions:
    rows = pa.concat_tables(tables)
    return Interactions.from_rows(rows["user_id"], rows["item_id"], rows["weight"].to_numpy())


def no_rows(source: object) -> InputError:
    return InputError(f"{source}: has a header but no rows")


def read_table(source: Source, check_columns: CheckColumns) -> tuple[pa.Table, str, Locate]:
    """The table with tidied column names, what to call it, and how to point at one of its rows."""
    if not (shards := _shards_of(source)):
        return _read_one(source, check_columns)
    read = (_read_one(shard, check_columns, may_be_empty=True) for shard in shards)
    if not (parts := [part for part in read if part[0].num_rows]):
        raise no_rows(source)
    tables, names, locators = zip(*parts, strict=True)
    for table, name in zip(tables, names, strict=True):
        if not table.schema.equals(tables[0].schema):
            raise InputError(f"{name}: its columns' names, order or types are not {names[0]}'s")
    starts = np.cumsum([0, *(table.num_rows for table in tables)])

    def locate(row: int) -> str:
        shard = int(np.searchsorted(starts, row, "right")) - 1
        return str(locators[shard](row - int(starts[shard])))

    return pa.concat_tables(tables), str(source), locate


def _shards_of(source: Source) -> list[Path]:
    """Empty for one file or a table."""
    is_many = isinstance(source, str | os.PathLike) and is_sharded(source)
    return list_shards(str(source)) if is_many else []


def _read_one(
    source: Source, check_columns: CheckColumns, may_be_empty: bool = False
) -> tuple[pa.Table, str, Locate]:
    in_memory = isinstance(source, pd.DataFrame | pa.Table)
    name = "the table" if in_memory else str(source)
    is_csv = not in_memory and not name.lower().endswith(".parquet")
    try:
        if isinstance(source, pd.DataFrame):
            table = pa.Table.from_pandas(source, preserve_index=False)
        elif in_memory:
            table = source
        elif not Path(name).is_file():
            raise InputError(f"{name}: no such file")
        elif not Path(name).stat().st_size:
            raise InputError(f"{name}: the file is empty")
        else:
            table = _read_csv(name, check_columns) if is_csv else pyarrow.parquet.read_table(name)
    except (pa.ArrowException, OSError, EOFError, csv.Error) as error:
        raise InputError(f"{name}: cannot be read: {why_unreadable(name, error)}") from error

    def locate(row: int) -> str:
        if is_csv:
            return _place(name, next(islice(_records(name), row + 1, None))[0])
        return f"{name}, row {row + 1}"

    tidy = [column.strip().lower() for column in table.column_names]
    check_columns(tidy, name)
    if not (table.num_rows or may_be_empty):
        raise no_rows(name)
    return table.rename_columns(tidy), name, locate


def _read_csv(path: str, check_columns: CheckColumns) -> pa.Table:
    line, header = next(_records(path), (1, []))
    check_columns([column.strip().lower() for column in header], f"{path}, line {line}")
    try:
        table = pyarrow.csv.read_csv(
            path,
            parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(header, pa.string())
            ),
        )
    except pa.ArrowInvalid:
        # Arrow's parallel parser does not know line numbers.
        for line, fields in _records(path):
            if len(fields) != len(header):
                cause = f"{len(fields)} fields where the header has {len(header)}"
                raise InputError(f"{_place(path, line)}: {cause}") from None
            if "\ufffd" in "".join(fields):
                raise InputError(f"{_place(path, line)}: not UTF-8; save it as UTF-8") from None
        raise
    # Spaces around a column's name show that the file pads its fields.
    columns = [
        values if name == name.strip() else pc.utf8_trim_whitespace(values)
        for name, values in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, names=table.column_names)


def _place(path: str, line: int) -> str:
    """A faulty line. If it is the last and has no end, that is the likelier cause."""
    is_cut = ends_mid_line(path) and all(start <= line for start, _ in _records(path))
    return f"{path}, line {line}" + " (it ends in mid-line: the file looks truncated)" * is_cut


def _records(path: str) -> Iterator[tuple[int, list[str]]]:
    """Each CSV record with the line it starts on: for the header and for error messages."""
    with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", "replace", newline="") as text:
        reader, line = csv.reader(text), 1
        for fields in reader:
            if fields:
                yield line, fields
            line = reader.line_num + 1


def found_columns(columns: list[str]) -> str:
    return f"found {', '.join(repr(column[:40]) for column in columns[:10]) or 'none'}"


def check_pair_columns(columns: list[str], where: str) -> None:
    for column in ("user_id", "item_id", "weight"):
        if columns.count(column) > 1:
            raise InputError(f"{where}: more than one {column} column")
        if column != "weight" and column not in columns:
            raise InputError(
                f"{where}: no {column} column ({found_columns(columns)}); "
                "expected the comma-separated UTF-8 header user_id,item_id[,weight]"
            )


def check_interaction_columns(columns: list[str], where: str) -> None:
    check_pair_columns(columns, where)
    if "weight" not in columns and len(columns) > 2:
        raise InputError(
            f"{where}: no weight column ({found_columns(columns)}); name the weights 'weight', "
            "or keep only user_id and item_id to count each row as 1"
        )


def text_column(table: pa.Table, column: str, name: str) -> pa.ChunkedArray:
    ids = table[column]
    if pa.types.is_dictionary(ids.type):
        ids = ids.cast(ids.type.value_type)
    if not (pa.types.is_integer(ids.type) or ids.type in (pa.string(), pa.large_string())):
        raise InputError(f"{name}: {column} holds {ids.type}; ids must be text or integers")
    return ids.cast(pa.large_string())


def id_column(table: pa.Table, column: str, name: str, locate: Locate) -> pa.ChunkedArray:
    ids = text_column(table, column, name)
    blank = pc.fill_null(pc.equal(pc.binary_length(ids), 0), True)
    if pc.any(blank).as_py():
        raise InputError(f"{locate(pc.index(blank, True).as_py())}: {column} is empty")
    return ids


def weight_column(table: pa.Table, name: str, locate: Locate) -> Array:
    if "weight" not in table.column_names:
        return np.ones(table.num_rows)
    typed = numbers = table["weight"]
    if typed.type in (pa.string(), pa.large_string()):
        numbers = _numbers_in(typed)
    try:
        weights: Array = numbers.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowException as error:
        raise InputError(f"{name}: weight holds {typed.type}, not numbers") from error
    for faulty, cause in (
        (np.isnan(weights), "is not a number"),
        (weights < 0, "is negative"),
        (weights > MAX_WEIGHT, f"is above the limit of {MAX_WEIGHT:g}"),
    ):
        if faulty.any():
            row = int(faulty.argmax())
            raise InputError(f"{locate(row)}: weight {typed[row].as_py()!r} {cause}")
    return weights


def _numbers_in(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Missing where there is none. Only a column with a fault or padding pays for the pattern."""
    with suppress(pa.ArrowInvalid):
        if pc.all(pc.is_finite(numbers := text.cast(pa.float64()))).as_py():
            return numbers
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
