"""How a command reads its files."""

import os
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from implicitce.interactions.layout import Layout, Typed
from implicitce.interactions.selection import Time
from implicitce.interactions.source import Input


class _CommandLayout(Layout):
    def plain(self, path: str | Path, **selection: Any) -> Input:
        return Input(path, **self.layout_values(), **selection)


class OneDomainSettings(_CommandLayout):
    domain: Typed = Field(default=None, description="Read only the rows of this domain")

    def events(self, path: str | Path) -> Input:
        return self.plain(path, domain=self.domain)


class InputSettings(_CommandLayout):
    auxiliary_domain: Typed = Field(
        default=None, description="In the domain column; by default all but the target's"
    )
    target_domain: Typed = Field(
        default=None, description="In the domain column; by default all but the auxiliary one"
    )
    cut: Time = Field(
        default=None, description="Auxiliary rows are from before this time, target rows from it on"
    )
    half_life_days: float | None = Field(
        default=None, gt=0, description="An auxiliary row's weight halves with each such age"
    )

    @model_validator(mode="after")
    def _sides_differ(self) -> "InputSettings":
        named = [name.casefold() for name in (self.auxiliary_domain, self.target_domain) if name]
        if len(set(named)) < len(named) and not self.cut:
            raise ValueError("auxiliary_domain and target_domain are the same, which needs a cut")
        return self

    @property
    def tells_sides_apart(self) -> bool:
        return bool(self.cut or self.auxiliary_domain or self.target_domain)

    def domains(self, auxiliary: str | Path, target: str | Path) -> tuple[Input, Input]:
        holds_both = os.path.realpath(auxiliary) == os.path.realpath(target)
        return self.auxiliary(auxiliary, holds_both), self.target(target, holds_both)

    def auxiliary(self, path: str | Path, holds_both: bool = False) -> Input:
        return self.plain(
            path,
            domain=self.auxiliary_domain,
            except_domain=self.target_domain,
            before=self.cut,
            half_life_days=self.half_life_days,
            holds_both=holds_both,
        )

    def target(self, path: str | Path, holds_both: bool = False) -> Input:
        return self.plain(
            path,
            domain=self.target_domain,
            except_domain=self.auxiliary_domain,
            since=self.cut,
            holds_both=holds_both,
            papers_as="venues",
        )
