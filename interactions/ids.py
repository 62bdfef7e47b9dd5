"""A column as ids: text, exactly as it was typed."""

import pyarrow as pa
import pyarrow.compute as pc

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.limits import MAX_ID_BYTES
from implicitce.interactions.roles import Role

TEXT = (pa.string(), pa.large_string())


def texts_in(sheet: Sheet, role: Role) -> pa.ChunkedArray:
    """A missing value is empty."""
    column = sheet.columns[role]
    values, kind = column.values, column.values.type
    if pa.types.is_decimal(kind) and not kind.scale:  # a warehouse's NUMBER(38, 0)
        digits = [None if number is None else f"{number:f}" for number in values.to_pylist()]
        values = pa.chunked_array([digits], pa.string())
    elif values.null_count == len(values):
        values = pa.chunked_array([pa.nulls(len(values), pa.string())])
    elif not (pa.types.is_integer(kind) or kind in (*TEXT, pa.binary(), pa.large_binary())):
        raise InputError(f"{sheet.name}: {column.title} holds {kind}; ids must be text or integers")
    try:
        values = values.cast(pa.large_string())
    except pa.ArrowInvalid:
        raise InputError(f"{sheet.name}: {column.title} holds bytes that are not UTF-8") from None
    return pc.fill_null(values, "") if values.null_count else values


def ids_in(sheet: Sheet, role: Role) -> pa.ChunkedArray:
    ids, column = texts_in(sheet, role), sheet.columns[role]
    sizes = pc.binary_length(ids).to_numpy()
    if not sizes.all():
        raise InputError(f"{sheet.locate(int(sizes.argmin()))}: {column.title.strip()} is empty")
    sheet.refuse(
        role, sizes > MAX_ID_BYTES, f"is above the limit of {MAX_ID_BYTES:,} bytes for an id"
    )
    if column.inexact is not None:
        cause = "is neither text nor a whole number that was kept in full; store ids as text"
        sheet.refuse(role, column.inexact, cause)
    return ids
