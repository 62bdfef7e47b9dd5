"""The base of every settings class, and the settings of the data itself."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from implicitce.interactions.errors import InputError

AnySettings = TypeVar("AnySettings", bound="Settings")


class Settings(BaseModel):
    """Immutable, and strict about names: a mistyped setting is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls: type[AnySettings], values: Mapping[str, Any]) -> AnySettings:
        """Build from users' values, or raise an `InputError` that names the first bad one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
        name = ".".join(str(part) for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            names = cls.names()
            near = [known for known in names if known.endswith(f".{fault['loc'][-1]}")]
            near = near or difflib.get_close_matches(name, names, n=1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise InputError(f"unknown setting {name!r}{hint}")
        cause = fault["msg"].removeprefix("Value error, ")
        if isinstance(fault["input"], Mapping):
            raise InputError(f"{name or 'settings'}: {cause}")
        raise InputError(f"setting {name} = {fault['input']!r}: {cause}")

    @classmethod
    def names(cls) -> list[str]:
        """Every setting's dotted name."""
        names = []
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Settings):
                names += [f"{name}.{inner}" for inner in field.default.names()]
            else:
                names.append(name)
        return names


class DataSettings(Settings):
    min_users: int = Field(
        default=2, ge=1, description="People an auxiliary item needs before a model may hold it"
    )
    min_interactions: float = Field(
        default=0, ge=0, description="Drop users whose weights in a domain sum to less"
    )
    test_share: float = Field(default=0.1, ge=0, lt=0.5, description="Users held out for testing")
    validation_share: float = Field(
        default=0.1, ge=0, lt=0.5, description="Users held out for stopping and tuning"
    )
    max_held_out: int = Field(
        default=10_000, ge=1, description="Most users in each of the two held-out groups"
    )


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings by their dotted names."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
