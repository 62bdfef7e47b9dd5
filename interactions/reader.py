"""Files and tables in, checked `Interactions` out."""

import csv
import io
import os
from collections.abc import Callable, Iterator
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
from implicitce.interactions.truncation import ends_mid_line, why_unreadable

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pa.Table | Interactions
Locate: TypeAlias = Callable[[int], str]
CheckColumns: TypeAlias = Callable[[list[str], str], None]  # the names, and where they stand

MAX_WEIGHT = 1e15  # squares and sums of weights must stay finite in float32
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def read_interactions(source: Source) -> Interactions:
    """Read `user_id,item_id[,weight]` from CSV (plain or gzipped), Parquet or a table in memory."""
    if isinstance(source, Interactions):
        return source
    table, name, locate = read_table(source, check_interaction_columns)
    return Interactions.from_rows(
        id_column(table, "user_id", name, locate),
        id_column(table, "item_id", name, locate),
        weight_column(table, name, locate),
    )


def read_table(source: Source, check_columns: CheckColumns) -> tuple[pa.Table, str, Locate]:
    """The table with tidied column names, what to call it, and how to point at one of its rows."""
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
    if not table.num_rows:
        raise InputError(f"{name}: has a header but no rows")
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
        text = pc.utf8_trim_whitespace(typed)
        numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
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
