"""JSON Lines. Numbers are kept as they were typed, since any of them may be an id."""

import json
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

_BATCH = 2**15
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def records_of(path: str, encoding: str) -> Iterator[tuple[int, Record]]:
    """Each object with its line. An array's brackets and commas may stand around them."""
    for number, line in enumerate(lines_of(path, encoding), 1):
        if not is_decoded(line):
            raise not_decoded(f"{path}, line {number}", encoding)
        try:
            records = _DECODER.decode("[" + line.strip("[], \t\r\n") + "]")
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise _not_an_object(path, number, f" ({cause})") from None
        for record in records:
            if not isinstance(record, dict):
                raise _not_an_object(path, number)
            if record:
                yield number, record


def _not_an_object(path: str, line: int, cause: str = "") -> InputError:
    return InputError(
        f"{path}, line {line}: is not a whole JSON object{cause}; each record needs its own line"
    )


def read_json_lines(path: str, roles: Roles) -> Sheet:
    encoding = roles.layout.encoding
    records = (record for _, record in records_of(path, encoding))
    parts: dict[str, list[pa.Array]] = {}
    nested: dict[str, list[int]] = {}
    rows = 0
    while batch := list(islice(records, _BATCH)):
        for key in dict.fromkeys(chain.from_iterable(batch)):
            parts.setdefault(key, [pa.nulls(rows, pa.string())])
        spare = set(roles.spare(list(parts)))
        if not rows:
            roles.assign(list(parts), path)  # before a large file is parsed
        for place, (key, chunks) in enumerate(parts.items()):
            if rows and place in spare:  # a sample of these will do, and reviews are long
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
