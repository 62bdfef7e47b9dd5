"""What a reader can be given."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.opening import Opened, open_one
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.formats.typed import IN_MEMORY
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.roles import Roles
from implicitce.interactions.selection import Selection
from implicitce.interactions.shards import list_shards

Data: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pa.Table


class Input:
    """A file, its shards or a table, with the settings that it takes to read it.

    `Input("log.csv", user_column="visitor", domain="web", before="2024-06-01")`
    """

    def __init__(self, data: Data, **settings: Any) -> None:
        self.data, self.selection = data, Selection.parse(settings)

    @classmethod
    def of(cls, source: "Source") -> "Input":
        if isinstance(source, Input):
            return source
        return cls(source.to_table() if isinstance(source, Interactions) else source)

    def __str__(self) -> str:
        return str(self.data) if self.is_file else IN_MEMORY

    def replace(self, data: Data | None = None, **settings: Any) -> "Input":
        return Input(self.data if data is None else data, **dict(self.selection) | settings)

    def open(self, roles: Roles) -> Iterator[Opened]:
        """A shard at a time."""
        for part in list_shards(str(self.data)) if self.is_file else [self.data]:
            yield open_one(part, roles)

    def sheets(self, roles: Roles) -> list[Sheet]:
        """The shards that have rows, where a bibliography will not do."""
        sheets = []
        for opened in self.open(roles):
            if not isinstance(opened, Sheet):
                raise InputError(f"{opened.name}: holds papers, where a table is needed")
            sheets += [opened] if len(opened) else []
        if not sheets:
            raise InputError(f"{self}: has a header but no rows")
        return sheets

    @property
    def path(self) -> Path:
        return Path(str(self.data))

    @property
    def is_file(self) -> bool:
        return not isinstance(self.data, pd.DataFrame | pa.Table)


Source: TypeAlias = Data | Input | Interactions
