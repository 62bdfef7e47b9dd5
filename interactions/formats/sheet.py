"""One file's columns by their roles, with the way back from a row to its place in the file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.roles import Role, Roles


@dataclass(frozen=True)
class Column:
    title: str
    values: pa.ChunkedArray
    inexact: Array | None = None  # cells whose text is our making, and so no id
    unfiltered: pa.ChunkedArray | None = None

    @property
    def whole(self) -> pa.ChunkedArray:
        """With the rows that were left out, which also show how numbers and dates are written."""
        return self.values if self.unfiltered is None else self.unfiltered


@dataclass(frozen=True)
class Sheet:
    name: str
    format: str  # in words
    columns: Mapping[Role, Column]
    locate: Callable[[int], str]
    spare: Sequence[Column] = field(default_factory=tuple)
    separator: str | None = None  # of a text file

    @classmethod
    def of(
        cls,
        name: str,
        format: str,
        columns: Sequence[Column],
        roles: Roles,
        locate: Callable[[int], str] | None = None,
    ) -> "Sheet":
        header = [column.title for column in columns]
        by_role = {role: columns[place] for role, place in roles.assign(header, name).items()}
        spare = [columns[place] for place in roles.spare(header)]
        return cls(name, format, by_role, locate or (lambda row: f"{name}, row {row + 1}"), spare)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def filter(self, kept: Array) -> "Sheet":
        if kept.all():
            return self
        mask = pa.array(kept)

        def part(column: Column) -> Column:
            inexact = None if column.inexact is None else column.inexact[kept]
            return Column(column.title, column.values.filter(mask), inexact, column.whole)

        return replace(
            self,
            columns={role: part(column) for role, column in self.columns.items()},
            locate=lambda row: self.locate(int(np.flatnonzero(kept)[row])),
        )

    def refuse(self, role: Role, faulty: Array, cause: str) -> None:
        """Raise for the first faulty row, if any is."""
        if faulty.any():
            row, column = int(faulty.argmax()), self.columns[role]
            shown = repr(column.values[row].as_py())
            shown = shown if len(shown) < 60 else f"{shown[:50]}..."
            raise InputError(f"{self.locate(row)}: {column.title.strip()} {shown} {cause}")


def is_data(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Neither an empty row, nor the header again where files were joined."""
    tidy = [cell.strip().lstrip("\ufeff").strip('"') for cell in cells]
    is_header = tidy == [title.strip().strip('"') for title in header]
    return any(cell.strip() for cell in cells) and not is_header


def check_title(above: Sequence[Sequence[str]], header: Sequence[str], where: str) -> None:
    """What stands above the header is dropped, so it must not be data."""
    width = sum(bool(title.strip()) for title in header)
    if above and sum(bool(cell.strip()) for cell in above[-1]) == width:
        raise InputError(
            f"{where}: the header stands right below what looks like data; "
            "move it to the top, or put an empty line above it"
        )
