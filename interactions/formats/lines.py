"""The lines of a text file, compressed or not."""

import io
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from implicitce.interactions.errors import InputError
from implicitce.interactions.limits import MAX_LINE_BYTES


def lines_of(path: str, encoding: str) -> Iterator[str]:
    """With their ends. Bytes that are no text come as surrogates, which `is_decoded` finds."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    with io.TextIOWrapper(pa.input_stream(path), codec, "surrogateescape", newline="") as text:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise too_long(f"{path}, line {number}")
            yield line


def too_long(where: str) -> InputError:
    return InputError(f"{where}: is longer than the limit of {MAX_LINE_BYTES >> 20} MiB for a line")


def is_decoded(text: str) -> bool:
    return "\0" not in text and (text.isascii() or text.encode(errors="replace").decode() == text)


def not_decoded(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where}: not {encoding.upper()}, or holds a NUL; save it as UTF-8, or say what it is "
        "with the setting encoding, such as cp1252 or utf-16"
    )
