"""JSON Lines. Numbers are kept as they were typed, since any of them may be an id."""

import json
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.lines import is_decoded, lines_of, not_decoded
from implicitce.interactions.formats.sheet import Column, Sheet
from implicitce.interactions.roles import Roles

Record: TypeAlias = dict[str, Any]

_BATCH = 2**12
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def batches_of(path: str, encoding: str) -> Iterator[list[Record]]:
    """The objects, many lines at a time. An array's brackets and commas may stand around them."""
    lines = lines_of(path, encoding)
    while batch := list(islice(lines, _BATCH)):
        try:
            records = _decode(batch)
        except ValueError as error:
            deque(records_of(path, encoding), 0)  # raises with the line's number
            raise InputError(f"{path}: {error}") from error
        if records:
            yield records


def records_of(path: str, encoding: str) -> Iterator[tuple[int, Record]]:
    """Each object with its line."""
    for number, line in enumerate(lines_of(path, encoding), 1):
        where = f"{path}, line {number}"
        if not is_decoded(line):
            raise not_decoded(where, encoding)
        try:
            records = _decode([line])
        except ValueError as error:
            raise InputError(
                f"{where}: is not a whole JSON object ({error}); each record needs its own line"
            ) from None
        yield from ((number, record) for record in records)


def _decode(lines: list[str]) -> list[Record]:
    text = ",".join(filter(None, [line.strip("[], \t\r\n") for line in lines]))
    try:
        records = _DECODER.decode(f"[{text}]")
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(getattr(error, "msg", "nested too deeply")) from None
    if not ({dict}.issuperset(map(type, records)) and is_decoded(text)):
        raise ValueError("it holds something else")
    return list(filter(None, records))


def read_json_lines(path: str, roles: Roles) -> Sheet:
    encoding = roles.layout.encoding
    parts: dict[str, list[pa.Array]] = {}
    nested: dict[str, list[int]] = {}
    rows, spare = 0, []
    for batch in batches_of(path, encoding):
        if set().union(*batch) - parts.keys():
            for key in dict.fromkeys(chain.from_iterable(batch)):
                parts.setdefault(key, [pa.nulls(rows, pa.string())])
            roles.assign(list(parts), path)  # before a large file is parsed
            spare = roles.spare(list(parts))
        for place, (key, chunks) in enumerate(parts.items()):
            # A sample of a spare column will do, and reviews are long.
            if len(chunks) > 1 and place in spare:
                chunks.append(pa.nulls(len(batch), pa.string()))
                continue
            values = [record.get(key) for record in batch]
            if not {str, type(None)}.issuperset(map(type, values)):
                odd = [row for row, value in enumerate(values) if not isinstance(value, str | None)]
                nested.setdefault(key, []).extend(rows + row for row in odd)
                for row in odd:
                    values[row] = json.dumps(values[row])
            chunks.append(pa.array(values, pa.string()))
        rows += len(batch)
    if not rows:
        raise InputError(f"{path}: the file is empty")

    def locate(row: int) -> str:
        return f"{path}, line {next(islice(records_of(path, encoding), row, None))[0]}"

    columns = [
        Column(key, pa.chunked_array(chunks), np.isin(np.arange(rows), nested.get(key, [])))
        for key, chunks in parts.items()
    ]
    return Sheet.of(path, "JSON Lines", columns, roles, locate)
