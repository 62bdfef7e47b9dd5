"""Which column is which."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

from implicitce.interactions.errors import InputError
from implicitce.interactions.layout import Layout

Role: TypeAlias = Literal["user", "item", "weight", "time", "domain", "topic", "name"]

# The first of each is the one that messages and our own files use.
SPELLINGS: dict[Role, tuple[str, ...]] = {
    "user": ("user_id", "user", "uid", "customer_id", "member_id", "visitor_id", "reviewer_id"),
    "item": ("item_id", "item", "iid", "product_id", "movie_id", "sku", "asin", "parent_asin"),
    "weight": ("weight", "count", "rating", "plays", "play_count", "quantity", "overall"),
    "time": (
        *("timestamp", "time", "date", "datetime", "ts", "created_at"),
        *("event_time", "event_timestamp", "event_date", "unix_review_time"),
    ),
    "domain": ("domain",),
    "topic": ("topic", "label", "category", "interest"),
    "name": ("name", "title", "item_name", "product_name", "movie_title"),
}

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_ROW_NUMBERS = re.compile(r"|index|unnamed\d+|indexlevel\d+")  # as pandas and R head them


@lru_cache(maxsize=1024)
def key_of(column: str) -> str:
    """`userId`, `User ID` and `user_id:token` are one name."""
    plain = _RECBOLE_TYPE.sub("", unicodedata.normalize("NFKC", column).strip().casefold())
    return "".join(filter(str.isalnum, plain))


def listed(columns: Sequence[str]) -> str:
    shown = ", ".join(repr(column[:40]) for column in columns[:12])
    return f"{shown}{', ...' if len(columns) > 12 else ''}" or "none"


@dataclass(frozen=True)
class Roles:
    """The columns that a reader asks of a file."""

    layout: Layout
    required: tuple[Role, ...]
    optional: tuple[Role, ...] = ()

    def best_header(self, rows: Sequence[Sequence[str]]) -> int:
        """The first row that names every required column, or else the likeliest."""

        def merit(number: int) -> tuple[int, ...]:
            cells = rows[number]
            if self.is_header(cells):
                return (len(self.required),)
            return self._count(cells), sum(map(bool, cells)) > 1, len(cells)

        return max(range(len(rows)), key=merit)

    def is_header(self, cells: Sequence[str]) -> bool:
        return self._count(cells) == len(self.required)

    def assign(self, header: Sequence[str], where: str) -> dict[Role, int]:
        """Each role's place in the header. An optional one may be missing."""
        places: dict[Role, int] = {}
        for role in (*self.required, *self.optional):
            found = self._candidates(header, role)
            if len(found) > 1:
                both = " and ".join(repr(header[place]) for place in found)
                raise InputError(
                    f"{where}: more than one {SPELLINGS[role][0]} column: {both}; "
                    f"choose with --set {role}_column=NAME"
                )
            self._check_named(header, role, found, where)
            if found:
                places[role] = found[0]
        if missing := [role for role in self.required if role not in places]:
            names = " or ".join(SPELLINGS[role][0] for role in missing)
            remedy = " ".join(f"--set {role}_column=NAME" for role in missing)
            other = "a file without a header needs header" if header[1:] else "or set separator"
            raise InputError(
                f"{where}: no {names} column (found {listed(header)}); say which with {remedy}; "
                f"{other}"
            )
        if len(set(places.values())) < len(places):
            raise InputError(f"{where}: the settings give one column two roles")
        return places

    def spare(self, header: Sequence[str]) -> list[int]:
        """The columns that nothing accounts for."""
        roles: tuple[Role, ...] = (*self.required, *self.optional, "time", "domain")
        taken = {place for role in roles for place in self._candidates(header, role)}
        return [
            place
            for place, key in enumerate(map(key_of, header))
            if not (place in taken or key in self._ignored or _ROW_NUMBERS.fullmatch(key))
        ]

    def _count(self, cells: Sequence[str]) -> int:
        return sum(bool(self._candidates(cells, role)) for role in self.required)

    def _candidates(self, header: Sequence[str], role: Role) -> list[int]:
        keys = [key_of(column) for column in header]
        for name in self._named[role]:
            exact = [place for place, column in enumerate(header) if column == name]
            alike = [place for place, key in enumerate(keys) if key and key == key_of(name)]
            if exact or alike:
                return exact or alike
        spoken_for = {key_of(name) for names in self._named.values() for name in names}
        wanted = set(map(key_of, SPELLINGS[role])) - spoken_for - self._ignored
        if "parentasin" in wanted.intersection(keys):  # an asin is one size or colour of it
            wanted.discard("asin")
        return [place for place, key in enumerate(keys) if key in wanted]

    def _check_named(self, header: Sequence[str], role: Role, found: list[int], where: str) -> None:
        """A usual name may stand in for the setting's, unless that could hide a mistyped one."""
        named = self._named[role]
        if not named or any(key_of(header[place]) in map(key_of, named) for place in found):
            return
        # Weights are told by their values, and a list that ends in our own name allows for others.
        is_lenient = role == "weight" or (role in self.optional and SPELLINGS[role][0] in named[1:])
        could_be_meant = not is_lenient and self.spare(header)
        if could_be_meant or (role in self.required and not found):
            raise InputError(
                f"{where}: no column {' or '.join(map(repr, named))}, which {role}_column names "
                f"(found {listed(header)}); list one for each file: --set {role}_column=A,B"
                + (", or its other columns in ignore_columns" if role in self.optional else "")
            )

    @cached_property
    def _named(self) -> dict[Role, tuple[str, ...]]:
        return {role: getattr(self.layout, f"{role}_column") for role in SPELLINGS}

    @cached_property
    def _ignored(self) -> set[str]:
        return set(map(key_of, self.layout.ignore_columns))
