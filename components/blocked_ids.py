"""The blocklist as files: the one that a user hands in, and the one that a run's folder keeps."""

import hashlib
import os
from collections.abc import Set
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from implicitce.components.files import write_whole
from implicitce.interactions.errors import InputError
from implicitce.interactions.reader import found_columns, id_column, read_table

STORED = "blocklist.json"  # JSON, so that a file cut short is never taken for a shorter list

_IDS = TypeAdapter(list[str])


def read_id_file(path: str | os.PathLike[str]) -> frozenset[str]:
    """A CSV or Parquet file with the one column `item_id`, and at least one row."""
    table, name, locate = read_table(path, _check_columns)
    ids = frozenset(filter(str.strip, id_column(table, "item_id", name, locate).to_pylist()))
    if not ids:
        raise InputError(f"{name}: has a header but only blank rows")
    return ids


def _check_columns(columns: list[str], where: str) -> None:
    # A further column could say "no", or show that this is a file of interactions.
    if list(filter(None, columns)) != ["item_id"]:
        raise InputError(
            f"{where}: a list of items needs exactly the UTF-8 header item_id "
            f"({found_columns(columns)}), and then one id a line"
        )


def read_stored(destination: Path) -> frozenset[str] | None:
    """None if the folder keeps no list."""
    file = destination / STORED
    try:
        return frozenset(_IDS.validate_json(file.read_bytes()))
    except FileNotFoundError:
        return None
    except (OSError, ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not a JSON list of strings"
        raise unusable(destination, f"cannot be read ({cause})") from error


def write_stored(destination: Path, ids: Set[str]) -> None:
    write_whole(destination / STORED, _IDS.dump_json(sorted(ids), indent=0))


def unusable(destination: Path, cause: str) -> InputError:
    return InputError(
        f"{destination / STORED}: {cause}; restore it, or set the list anew with "
        "`implicitce block --replace` or `--clear`"
    )


def digest(ids: Set[str]) -> str:
    """Empty for the empty list, which is what a version without a digest blocks."""
    return hashlib.sha256(_IDS.dump_json(sorted(ids))).hexdigest() if ids else ""
