"""Keep a spreadsheet from running an id in a CSV file as a formula. Quotes do not stop it."""

import pyarrow as pa
import pyarrow.compute as pc

from implicitce.interactions.ids import TEXT

# A sign or an @ before one plain word, as in -12 or @ann, can call nothing.
_FORMULA = r"(?s:'*(?:\s*=|\s*[-+@].*[^\pL\pN_.]|[\t\r\n]))"


def is_formula(text: str) -> bool:
    return text[:1] in "=+-@" and bool(pc.match_substring_regex(text, f"^{_FORMULA}").as_py())


def guarded(table: pa.Table) -> pa.Table:
    """With an apostrophe before each such cell."""
    for place, values in enumerate(table.columns):
        if values.type in TEXT:
            marked = pc.replace_substring_regex(values, f"^({_FORMULA})", r"'\1")
            table = table.set_column(place, table.field(place), marked)
    return table


def unguarded(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """For the lists that may have been made from our own CSV files."""
    return pc.replace_substring_regex(ids, f"^'({_FORMULA})", r"\1")
