"""Parquet files, Arrow tables and DataFrames: their columns have types."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from implicitce.interactions.formats.sheet import Column, Sheet
from implicitce.interactions.roles import Roles

IN_MEMORY = "the table"


def read_parquet(path: str, roles: Roles) -> Sheet:
    with pa.OSFile(path) as stream:
        file = pyarrow.parquet.ParquetFile(stream)
        header = file.schema_arrow.names
        table = file.read([header[place] for place in _needed(header, roles, path)])
    return _sheet(table, header, path, "Parquet", roles)


def read_memory(source: pd.DataFrame | pa.Table, roles: Roles) -> Sheet:
    if isinstance(source, pa.Table):
        return _sheet(source, source.column_names, IN_MEMORY, "table", roles)
    header = list(map(str, source.columns))
    frame = source.iloc[:, _needed(header, roles, IN_MEMORY)]
    return _sheet(
        pa.Table.from_pandas(frame, preserve_index=False), header, IN_MEMORY, "table", roles
    )


def _needed(header: Sequence[str], roles: Roles, name: str) -> list[int]:
    """Beside weights, no spare column is looked at."""
    places = roles.assign(header, name)
    has_weights = "weight" in places and not roles.layout.weight_column
    return sorted([*places.values(), *([] if has_weights else roles.spare(header))])


def _sheet(table: pa.Table, header: Sequence[str], name: str, format: str, roles: Roles) -> Sheet:
    columns = [
        Column(title, values.cast(values.type.value_type) if _is_coded(values) else values)
        for title, values in zip(table.column_names, table.columns, strict=True)
    ]
    unread = [title for title in header if title not in table.column_names]  # messages name them
    columns += [Column(title, pa.chunked_array([pa.nulls(len(table))])) for title in unread]
    return Sheet.of(name, format, columns, roles)


def _is_coded(values: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_dictionary(values.type))
