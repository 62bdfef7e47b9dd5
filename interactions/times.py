"""Times as people write them. One without a zone is in UTC."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.ids import TEXT
from implicitce.interactions.matrix import sorted_codes

_ISO = r"\d{4}-\d\d?-\d\d?(?:$|[T ])"
_YEAR_FIRST = r"^(\d{4})[./](\d\d?)[./](\d\d?)"
_YEAR_LAST = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b,?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_IN_WORDS = (
    rf"(?i).*(?:\b\d\d?\D{{1,6}}{_MONTH}|{_MONTH}\W+\d\d?\b).*\b\d{{4}}\b|\d\d?-{_MONTH}-\d\d\b"
)
_NAMED_ZONE = r":\d\d[.\d]*\s*(?:[AP]M\s+)?(?![AP]M|UTC|GMT)[A-Z]{2,5}\b|(?:GMT|UTC)\s*[+-]"
_UNIX_UNITS = {"s": 1e11, "ms": 1e14, "us": 1e17, "ns": 9e18}  # each up to this
_EARLIEST_UNIX = 1e8  # 1973
_DIGITS = {  # each from, and up to
    "%Y": (1000, 2200),
    "%Y%m": (19e4, 22e4),
    "%Y%m%d": (19e6, 22e6),
    "%Y%m%d%H": (19e8, 22e8),
    "%Y%m%d%H%M": (19e10, 22e10),
    "%Y%m%d%H%M%S": (19e12, 22e12),
}


def times_in(sheet: Sheet, date_format: str | None) -> Array:
    """Numbers as they are, and dates as `datetime64`."""
    column = sheet.columns["time"]
    kind = column.values.type
    if kind in TEXT:
        times = _parse(pc.utf8_trim_whitespace(pc.fill_null(column.values, "")), sheet, date_format)
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        seconds = pa.timestamp("us", getattr(kind, "tz", None))
        times = column.values.cast(seconds, safe=False).to_numpy()
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        times = pd.to_numeric(column.values.to_numpy())
    else:
        raise InputError(f"{sheet.name}: {column.title} holds {kind}, not numbers or dates")
    cause = (
        "is neither a number nor a date such as 2020-01-31 or 2020-01-31T12:00:00Z, or not of the "
        "same kind as the first; other spellings need the setting date_format"
    )
    if date_format and kind in TEXT:
        cause = f"does not match date_format {date_format!r}"
    sheet.refuse("time", ~np.isfinite(times), cause)
    return np.asarray(times)


def parse_time(text: str) -> Array:
    """A setting's value, as an array of one."""
    times = _parse(pa.chunked_array([[text.strip()]]), None, None)
    if not np.isfinite(times).all():
        raise ValueError("must be a number, or a date such as 2020-01-31 or 2020-01-31T12:00:00Z")
    return times


def time_text(time: np.generic) -> str:
    return str(time).partition("T")[0] if isinstance(time, np.datetime64) else str(time)


def first_and_last(times: Array) -> Array:
    """As dates, where they can be taken for such."""
    times = times if (dates := as_dates(times)) is None else dates
    return np.array([times.min(), times.max()])


def as_dates(times: Array) -> Array | None:
    """Numbers are YYYY[MM[DD[hh[mm[ss]]]]] or Unix time, by their size. None if they only count."""
    if times.dtype.kind == "M":
        return times.astype("datetime64[us]")
    low, high = times.min(), times.max()
    for pattern, (least, most) in _DIGITS.items():
        if least <= low and high < most and not (times % 1).any():
            codes, distinct = pd.factorize(times.astype(np.int64))
            if pattern == "%Y":  # pandas begins in 1677
                return np.asarray((distinct - 1970).astype("M8[Y]").astype("M8[us]")[codes])
            dates = pd.to_datetime(distinct.astype(str), format=pattern, errors="coerce")
            if not dates.hasnans:
                return np.asarray(dates.to_numpy("M8[us]")[codes])
    for scale, (unit, most) in enumerate(_UNIX_UNITS.items()):
        if _EARLIEST_UNIX * 1000**scale <= low and high < most:
            if times.dtype.kind == "f":
                return np.asarray((times * 1e6 / 1000**scale).astype(np.int64).astype("M8[us]"))
            return np.asarray(times.astype(np.int64).astype(f"M8[{unit}]").astype("M8[us]"))
    return None


def _parse(text: pa.ChunkedArray, sheet: Sheet | None, date_format: str | None) -> Array:
    """Missing where a value is not of the first one's kind."""
    # A run's other file may need the format, while this one has Unix time or ISO dates.
    if not (date_format and _formatted(text.slice(0, 1).to_pandas(), date_format).notna().all()):
        for kind in (pa.int64(), pa.float64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
            with suppress(pa.ArrowInvalid):
                text.slice(0, 1).cast(kind)  # a cast that fails everywhere is slow
                return np.asarray(text.cast(kind).to_numpy())
    distinct, codes = sorted_codes(text)
    values = pd.Series(distinct)
    if date_format:
        dates = _formatted(values, date_format)
    elif (numbers := pd.to_numeric(values, errors="coerce")).notna()[codes[0]]:
        return np.asarray(numbers.to_numpy()[codes])
    else:
        dates = pd.to_datetime(_unambiguous(values, codes, sheet), errors="coerce", utc=True)
    return np.asarray(dates.to_numpy("M8[ns]")[codes])


def _formatted(values: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(values, format=date_format, errors="coerce", utc=True)


def _orders(parts: pd.DataFrame) -> tuple[bool, bool]:
    """Whether some date must begin with its day, and whether some must with its month."""
    is_short = (parts[2].str.len() == 2).any()  # 24/01/15 could begin with its year
    return (parts[0].astype(int) > 12).any() and not is_short, (parts[1].astype(int) > 12).any()


def _unambiguous(values: pd.Series, codes: Array, sheet: Sheet | None) -> pd.Series:
    """Only what pandas need not guess at: it would guess anew on each row."""
    values = values.str.replace(_YEAR_FIRST, r"\1-\2-\3", regex=True)
    parts = values.str.extract(_YEAR_LAST).dropna()
    first, second = parts[0].astype(int), parts[1].astype(int)
    is_short = parts[2].str.len() == 2
    day_first, month_first = _orders(parts)
    if sheet and len(parts) and not (day_first or month_first):
        everywhere = sheet.columns["time"].whole.unique().to_pandas().str.strip()
        day_first, month_first = _orders(everywhere.str.extract(_YEAR_LAST).dropna())
    if day_first == month_first and (is_open := (first != second) | is_short).any():
        if sheet:
            cause = "could be read in more than one order; give it with the setting date_format"
            sheet.refuse("time", np.isin(codes, parts.index[is_open]), f"{cause}, as %d/%m/%Y")
        return values.where(values.isna())
    if len(parts):
        year = parts[2].astype(int)
        year = year.where(~is_short, year + np.where(year < 69, 2000, 1900)).astype(str)
        month, day = (parts[1], parts[0]) if day_first else (parts[0], parts[1])
        rest = values[parts.index].str.replace(_YEAR_LAST, "", regex=True)
        values[parts.index] = year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + rest
    values = values.str.replace(r" ?UTC$", "Z", regex=True)
    is_iso = values.str.match(_ISO) & ~values.str.match(r"\d{4}-(?:1[3-9]|[2-9]\d)")
    return values.where((is_iso | values.str.match(_IN_WORDS)) & ~values.str.contains(_NAMED_ZONE))
