"""Which of a file's rows are meant, and how much each still counts."""

from typing import Annotated, Literal

import numpy as np
import pyarrow.compute as pc
from pydantic import AfterValidator, Field

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.opening import Opened
from implicitce.interactions.formats.papers import COAUTHORS, VENUES, Papers
from implicitce.interactions.formats.sheet import Sheet
from implicitce.interactions.ids import texts_in
from implicitce.interactions.layout import Layout, Typed
from implicitce.interactions.matrix import sorted_codes
from implicitce.interactions.roles import Role, Roles, listed
from implicitce.interactions.times import as_dates, first_and_last, parse_time, times_in

_MOST_HALVINGS = 40  # an old row's square must not vanish in float32


def _checked_time(text: str | None) -> str | None:
    if text is not None:
        parse_time(text)
    return text


Time = Annotated[Typed, AfterValidator(_checked_time)]


class Selection(Layout):
    domain: Typed = None
    except_domain: Typed = None
    before: Time = None
    since: Time = None
    half_life_days: float | None = Field(default=None, gt=0)
    as_of: Time = None  # ages are counted from this, else from `before`, else from the newest row
    # A run knows whether one file holds both of its domains, and which side it is reading.
    holds_both: bool | None = None
    papers_as: Literal["coauthors", "venues"] = "coauthors"

    @property
    def needs_times(self) -> bool:
        return bool(self.before or self.since or self.half_life_days)

    @property
    def needs_as_of(self) -> bool:
        return bool(self.half_life_days) and not (self.as_of or self.before)

    def roles(self, *optional: Role) -> Roles:
        if self.domain or self.except_domain or self._must_name_domain:
            optional += ("domain",)
        if self.needs_times:
            optional += ("time",)
        return Roles(self, ("user", "item"), tuple(dict.fromkeys(optional)))

    @property
    def _must_name_domain(self) -> bool:
        return bool(self.holds_both) and not (self.before or self.since)

    @property
    def _papers_domain(self) -> str:
        """Only a cut lets both sides have the same."""
        is_taken = (self.except_domain or "").casefold() == self.papers_as
        if is_taken and not (self.domain or self.before or self.since):
            return VENUES if self.papers_as == COAUTHORS else COAUTHORS
        return (self.domain or self.papers_as).casefold()

    def of_domain(self, opened: Opened) -> Sheet:
        if isinstance(opened, Papers):
            years = np.unique(opened.years)
            return opened.counts(self._papers_domain, years[self._is_in(years, opened)])
        named = self.domain or self.except_domain
        if not named and self._must_name_domain:
            raise _undivided(opened)
        if named and "domain" not in opened.columns and self.holds_both is not False:
            raise _lacking(opened, "domain", f"to find {named!r} in")
        if not (named and "domain" in opened.columns):
            return opened
        names, codes = sorted_codes(pc.utf8_trim_whitespace(texts_in(opened, "domain")))
        opened.refuse("domain", (names == "")[codes], "is empty")
        is_named = np.array([name.casefold() == named.casefold() for name in names], bool)
        return opened.filter((is_named if self.domain else ~is_named)[codes])

    def chosen(self, opened: Opened) -> Sheet:
        return self.model_copy(update={"half_life_days": None}).select(opened)[0]

    def select(self, opened: Opened) -> tuple[Sheet, Array | float]:
        """The rows, and the factor on their weights."""
        sheet = self.of_domain(opened)
        if not (self.needs_times and len(sheet)):
            return sheet, 1.0
        times = self._times(sheet)
        kept = self._is_in(times, sheet)
        if not self.half_life_days:
            return sheet.filter(kept), 1.0
        now = _dates(parse_time(self.as_of or self.before or ""), "the cut")
        days = (now - _dates(times, sheet.name)[kept]) / np.timedelta64(1, "D")
        return sheet.filter(kept), 0.5 ** np.clip(days / self.half_life_days, 0, _MOST_HALVINGS)

    def span(self, opened: Opened) -> Array:
        """The domain's first and last time; empty if it has no rows."""
        uncut = {"before": None, "since": None, "holds_both": False}
        sheet = self.model_copy(update=uncut).of_domain(opened)
        if not len(sheet):
            return np.empty(0, "M8[us]")
        return first_and_last(self._times(sheet))

    def newest(self, opened: Opened) -> Array:
        span = self.span(opened)
        return _dates(span, opened.name)[1:] if len(span) else span

    def _times(self, sheet: Sheet) -> Array:
        if "time" not in sheet.columns:
            raise _lacking(sheet, "time", "which cut and half_life_days need")
        return times_in(sheet, self.date_format)

    def _is_in(self, times: Array, opened: Opened) -> Array:
        kept = np.ones(len(times), bool)
        dates = as_dates(times)
        for text, compare in ((self.before, np.less), (self.since, np.greater_equal)):
            if text is None:
                continue
            cut = parse_time(text)
            if dates is None and cut.dtype.kind != "M":
                kept &= compare(times, cut)
            else:
                kept &= compare(
                    _dates(times, opened.name) if dates is None else dates, _dates(cut, "the cut")
                )
        return kept


def domains_in(sheet: Sheet) -> list[str]:
    return list(sorted_codes(texts_in(sheet, "domain"))[0])


def _dates(times: Array, name: str) -> Array:
    if (dates := as_dates(times)) is None:
        raise InputError(
            f"{name}: times from {times.min()} to {times.max()} cannot be taken for dates: they "
            "are neither years, YYYYMMDD nor Unix time since 1973 in one unit"
        )
    return dates


def _undivided(sheet: Sheet) -> InputError:
    if "domain" in sheet.columns:
        remedy = f"--set target_domain=VALUE, one of {listed(domains_in(sheet))}"
    else:
        others = listed([column.title for column in sheet.spare])
        remedy = f"--set domain_column=NAME (it also has {others}) --set target_domain=VALUE"
    return InputError(
        f"{sheet.name}: is both the auxiliary and the target input; "
        f"part its rows with --set cut=DATE, or with {remedy}"
    )


def _lacking(sheet: Sheet, role: Role, purpose: str) -> InputError:
    others = listed([column.title for column in sheet.spare])
    return InputError(
        f"{sheet.name}: no {role} column, {purpose} (its other columns: {others}); "
        f"say which with --set {role}_column=NAME"
    )
