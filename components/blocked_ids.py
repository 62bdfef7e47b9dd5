"""The blocklist that a run's folder keeps."""

import hashlib
from collections.abc import Set
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from implicitce.components.files import write_whole
from implicitce.interactions.errors import InputError

STORED = "blocklist.json"  # JSON, so that a file cut short is never taken for a shorter list

_IDS = TypeAdapter(list[str])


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
