"""What one input holds."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import BaseModel

from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.opening import Opened
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.selection import Selection, domains_in
from implicitce.interactions.source import Input
from implicitce.interactions.times import first_and_last, time_text, times_in

_SHOWN = 3


class Contents(BaseModel):
    source: str
    files: int
    formats: list[str]
    columns: dict[str, str]  # by role, in the first file
    other_columns: list[str]
    domains: list[str]
    rows_in_file: int
    rows: int  # of this domain, and on this side of the cut
    pairs: int
    users: int
    items: int
    some_users: list[str]
    some_items: list[str]  # the most popular
    times: list[str]  # the first and the last, if there are any
    weights: tuple[float, float, float]  # the least, the greatest, the median
    density: float
    median_history: float
    longest_history: int

    @classmethod
    def of(cls, given: Input, shards: Sequence[Opened], read: Interactions) -> "Contents":
        chosen = [given.selection.chosen(shard) for shard in shards]
        # A bibliography has rows only once they are counted.
        whole = [
            shard if isinstance(shard, Sheet) else part
            for shard, part in zip(shards, chosen, strict=True)
        ]
        chosen = [sheet for sheet in chosen if len(sheet)]
        weights, lengths = read.weights.data, read.lengths
        if not len(weights):
            raise InputError(f"{given}: every weight is 0, which is no interaction")
        popular = np.argsort(-read.weights.getnnz(axis=0), kind="stable")[:_SHOWN]
        return cls(
            source=str(given),
            files=len(shards),
            formats=list(dict.fromkeys(sheet.format for sheet in whole)),
            columns={role: column.title.strip() for role, column in chosen[0].columns.items()},
            other_columns=[column.title.strip() for column in chosen[0].spare],
            domains=_domains(chosen),
            rows_in_file=sum(map(len, whole)),
            rows=sum(map(len, chosen)),
            pairs=len(weights),
            users=len(read),
            items=len(read.items),
            some_users=list(read.users[:_SHOWN]),
            some_items=list(read.items[popular]),
            times=_span(chosen, given.selection),
            weights=(weights.min(), weights.max(), np.median(weights)),
            density=len(weights) / len(read) / len(read.items),
            median_history=float(np.median(lengths)),
            longest_history=lengths.max(),
        )


def _domains(sheets: Sequence[Sheet]) -> list[str]:
    named = (sheet for sheet in sheets if "domain" in sheet.columns)
    return sorted({name for sheet in named for name in domains_in(sheet)})


def _span(sheets: Sequence[Sheet], selection: Selection) -> list[str]:
    with suppress(TypeError):  # dates in one shard, and plain numbers in another
        ends: list[Any] = []
        for sheet in sheets:
            if "time" in sheet.columns:
                ends.extend(first_and_last(times_in(sheet, selection.date_format)))
        return [time_text(min(ends)), time_text(max(ends))] if ends else []
    return []
