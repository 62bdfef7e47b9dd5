"""A column as weights, whichever way its numbers are written."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.sheet import Column, Sheet
from implicitce.interactions.ids import TEXT
from implicitce.interactions.layout import Layout
from implicitce.interactions.limits import MAX_WEIGHT
from implicitce.interactions.matrix import sorted_codes
from implicitce.interactions.roles import key_of, listed

_GAPS = " \u00a0\u202f'\u2019"  # between thousands, beside either decimal mark
_AN_ID = re.compile(r"(?i)(?<!pa)(?<!val)(?<!b)id\s*(:token)?$")
_AN_AMOUNT = r"(?i)^\W*(\d[\d\s.,']*(e[+-]?\d+)?\W*|true|false|yes|no)$"
_YES_OR_NO = r"(?i)^\s*[tfyn]\s*$"
_SAMPLE = 1000


def weights_in(sheet: Sheet, layout: Layout) -> Array:
    """Without such a column each row counts 1."""
    _check_spare(sheet, layout)
    if not (column := sheet.columns.get("weight")):
        return np.ones(len(sheet))
    if column.values.type in TEXT:
        weights = _parse(sheet, column, layout.decimal_mark)
    else:
        try:
            weights = column.values.cast(pa.float64(), safe=False).to_numpy()
        except pa.ArrowException as error:
            kind = column.values.type
            raise InputError(f"{sheet.name}: {column.title} holds {kind}, not numbers") from error
    sheet.refuse("weight", np.isnan(weights), "is not a number")
    sheet.refuse("weight", weights < 0, "is negative")
    sheet.refuse("weight", weights > MAX_WEIGHT, f"is above the limit of {MAX_WEIGHT:g}")
    return weights


def _check_spare(sheet: Sheet, layout: Layout) -> None:
    """Counting rows beside a column that was meant as their weight would be a silent misread."""
    column, named = sheet.columns.get("weight"), set(map(key_of, layout.weight_column))
    if column and (not named or key_of(column.title) in named):
        return
    if doubted := spare_amounts(sheet):
        wanted = " or ".join(map(repr, layout.weight_column)) or "of a usual name"
        raise InputError(
            f"{sheet.name}: no weight column {wanted}, but {listed(doubted)} could be one; "
            "choose with --set weight_column=NAME, or count rows with --set ignore_columns=NAME"
        )


def spare_amounts(sheet: Sheet) -> list[str]:
    """The unused columns that hold numbers, or yes and no, and are not named as ids."""
    return [spare.title.strip() for spare in sheet.spare if _holds_amounts(spare)]


def _holds_amounts(column: Column) -> bool:
    values = column.values.slice(0, _SAMPLE)
    if _AN_ID.search(column.title):
        return False
    if values.type not in TEXT:
        kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
        return any(is_kind(values.type) for is_kind in kinds)
    filled = values.filter(pc.not_equal(values, ""))
    amounts = pc.sum(pc.match_substring_regex(filled, _AN_AMOUNT)).as_py() or 0
    is_flag = pc.all(pc.match_substring_regex(filled, _YES_OR_NO)).as_py()
    return bool(is_flag or 2 * amounts > len(filled))  # some may say NA


def _parse(sheet: Sheet, column: Column, told: str | None) -> Array:
    """NaN where there is no number. The whole column decides what a point or a comma means."""
    # Semicolons come with decimal commas. In JSON or a workbook, 1.125 is just a number.
    doubts_points = sheet.separator == ";" or (told == "," and bool(sheet.separator))
    if not (doubts_points and pc.any(pc.match_substring(column.whole, ".")).as_py()):
        with suppress(pa.ArrowInvalid):  # only other columns pay for the patterns
            column.whole.slice(0, _SAMPLE).cast(pa.float64())  # a cast that fails often is slow
            numbers = column.whole.cast(pa.float64())
            is_whole = column.unfiltered is None
            return np.asarray(
                (numbers if is_whole else column.values.cast(pa.float64())).to_numpy()
            )
    point, comma = _both_readings(column.values)
    everywhere = (point, comma) if column.unfiltered is None else _both_readings(column.whole)
    lacks_point, lacks_comma = map(np.isnan, everywhere)
    for_point, for_comma = (lacks_comma & ~lacks_point).sum(), (lacks_point & ~lacks_comma).sum()
    has_commas = pc.any(pc.match_substring(column.whole, ",")).as_py()
    if for_point or for_comma:
        chosen, other = (point, comma) if for_point >= for_comma else (comma, point)
        sheet.refuse(
            "weight",
            np.isnan(chosen) & ~np.isnan(other),
            "has another decimal mark than other rows",
        )
        return chosen
    if not (doubts_points or has_commas):
        return point
    if not told:
        cause = "could have thousands or decimals; say which with the setting decimal_mark"
        sheet.refuse("weight", (point != comma) & ~np.isnan(point), cause)
    return comma if told == "," else point


def _both_readings(text: pa.ChunkedArray) -> tuple[Array, Array]:
    """With a decimal point, and with a decimal comma."""
    distinct, codes = sorted_codes(pc.fill_null(text, ""))
    trimmed = pc.utf8_trim_whitespace(pa.array(distinct, pa.string()))
    return _numbers(trimmed, ".")[codes], _numbers(trimmed, ",")[codes]


def _numbers(text: pa.Array, mark: str) -> Array:
    gap = f"[{_GAPS}{',' if mark == '.' else '.'}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+)"
    is_number = pc.match_substring_regex(
        text, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"
    )
    plain = pc.replace_substring(pc.replace_substring_regex(text, gap, ""), mark, ".")
    return np.asarray(pc.if_else(is_number, plain, None).cast(pa.float64()))
