"""Hand a file to the reader of its format."""

import csv
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.aminer import is_paper, read_aminer
from implicitce.interactions.formats.dblp import read_dblp
from implicitce.interactions.formats.delimited import read_delimited
from implicitce.interactions.formats.endings import format_of
from implicitce.interactions.formats.json_lines import read_json_lines, records_of
from implicitce.interactions.formats.papers import Papers
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.formats.truncation import why_unreadable
from implicitce.interactions.formats.typed import IN_MEMORY, read_memory, read_parquet
from implicitce.interactions.formats.workbook import read_workbook
from implicitce.interactions.roles import Roles

Opened: TypeAlias = Sheet | Papers


def open_one(source: Path | pd.DataFrame | pa.Table, roles: Roles) -> Opened:
    name = str(source) if isinstance(source, Path) else IN_MEMORY
    try:
        return _open_file(source, roles) if isinstance(source, Path) else read_memory(source, roles)
    except (pa.ArrowException, OSError, EOFError, UnicodeError, RuntimeError, csv.Error) as error:
        raise InputError(f"{name}: cannot be read: {why_unreadable(name, error)}") from error


def _open_file(file: Path, roles: Roles) -> Opened:
    path, layout = str(file), roles.layout
    if not file.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    match format_of(file, layout.format):
        case "archive":
            raise InputError(f"{path}: is an archive; unpack it, and name the file or the folder")
        case "parquet":
            return read_parquet(path, roles)
        case "workbook":
            return read_workbook(path, roles)
        case "dblp":
            return read_dblp(path)
        case "jsonl":
            _, first = next(records_of(path, layout.encoding), (0, {}))
            if is_paper(first) and not roles.is_header(list(first)):
                return read_aminer(path, layout.encoding)
            return read_json_lines(path, roles)
        case _:
            return read_delimited(path, roles)
