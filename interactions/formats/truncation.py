"""Signs that a file was cut off while it was written or copied."""

import os
from pathlib import Path

import pyarrow as pa

from implicitce.interactions.formats.endings import format_of

_PARQUET_MARK = b"PAR1"  # at both ends of a whole file


def ends_mid_line(path: str) -> bool:
    """Whether a plain CSV file lacks its last line break. Other formats mark their own end."""
    if format_of(Path(path), "csv") != "csv":
        return False
    with pa.input_stream(path) as stream:
        return bool(stream.seekable()) and _ends(path, 2)[1].rstrip(b"\0")[-1:] not in b"\r\n"


def why_unreadable(path: str, error: Exception) -> str:
    """The library's complaint, unless the file plainly lacks its end."""
    if "truncated compressed stream" in str(error).lower():
        return "the file is truncated: its compressed data stops before the end mark"
    if isinstance(error, pa.ArrowInvalid) and format_of(Path(path), "") == "parquet":
        first, last = _ends(path, len(_PARQUET_MARK))
        if first == _PARQUET_MARK != last:
            return "the file is truncated: it begins as Parquet, and has no Parquet footer"
    return str(error).partition("\n")[0]


def _ends(path: str, size: int) -> tuple[bytes, bytes]:
    with open(path, "rb") as file:
        first = file.read(size)
        file.seek(-len(first), os.SEEK_END)
        return first, file.read()
