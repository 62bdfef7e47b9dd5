"""Files that list ids: pairs of a user and an item, items alone, and items with their names."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from implicitce.interactions.arrays import Ids
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.ids import ids_in, texts_in
from implicitce.interactions.roles import Role, Roles, listed
from implicitce.interactions.source import Input, Source
from implicitce.interactions.spreadsheets import unguarded

_SIDES = ("auxiliary", "target")


def read_pairs(source: Source) -> tuple[Ids, Ids]:
    """The user and the item of each row, in the rows' order. Other columns are ignored."""
    given = Input.of(source)
    sheets = [given.selection.chosen(one) for one in given.sheets(given.selection.roles())]
    return _listed_ids(sheets, "user"), _listed_ids(sheets, "item")


def read_items(source: Source) -> frozenset[str]:
    given = Input.of(source)
    sheets = given.sheets(Roles(given.selection, ("item",)))
    for sheet in sheets:
        # A further column could say "no", or show that this is a file of interactions.
        if others := [column.title for column in sheet.spare]:
            raise InputError(
                f"{sheet.name}: a list of items needs the one column item_id, "
                f"and it also has {listed(others)}"
            )
    return frozenset(_listed_ids(sheets, "item"))


def _listed_ids(sheets: list[Sheet], role: Role) -> Ids:
    chunks = []
    for sheet in sheets:
        column = ids_in(sheet, role)
        chunks += (unguarded(column) if sheet.separator else column).chunks
    ids: Ids = pa.chunked_array(chunks, pa.large_string()).to_numpy()
    return ids


@dataclass(frozen=True)
class ItemNames:
    """An item without a name goes by its id."""

    auxiliary: dict[str, str] = field(default_factory=dict)
    target: dict[str, str] = field(default_factory=dict)


def read_item_names(source: Source) -> ItemNames:
    """`item_id,name`. A name holds in both domains, unless a `domain` column gives its side."""
    given, names = Input.of(source).replace(domain_column=()), ItemNames()  # not a log's column
    for sheet in given.sheets(Roles(given.selection, ("item", "name"), ("domain",))):
        ids = ids_in(sheet, "item").to_pylist()
        titles = pc.utf8_trim_whitespace(texts_in(sheet, "name")).to_pylist()
        sides = _sides(sheet) if "domain" in sheet.columns else [""] * len(ids)
        for row, (item, title, side) in enumerate(zip(ids, titles, sides, strict=True)):
            for known in (getattr(names, one) for one in _SIDES if title and side in ("", one)):
                if known.setdefault(item, title) != title:
                    raise InputError(
                        f"{sheet.locate(row)}: item {item!r} is named both {known[item]!r} and "
                        f"{title!r}; if they are two items, add a domain column"
                    )
    return names


def _sides(sheet: Sheet) -> list[str]:
    sides = pc.utf8_lower(pc.utf8_trim_whitespace(texts_in(sheet, "domain")))
    is_known = pc.is_in(sides, pa.array(["", *_SIDES], pa.large_string())).to_numpy()
    sheet.refuse("domain", ~is_known, "must be auxiliary, target or empty")
    return list(sides.to_pylist())
