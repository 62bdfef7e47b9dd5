"""What a file cannot say about itself."""

import codecs
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from implicitce.interactions.settings import Settings


def _typed(value: Any) -> Any:
    """`--set` and TOML make a number of 2013, and TOML a date of 2013-01-31."""
    return value if isinstance(value, str | list | tuple | dict | None) else str(value)


def _listed(value: Any) -> Any:
    value = _typed(value) or ()
    names = value.split(",") if isinstance(value, str) else value
    return [_typed(name) for name in names] if isinstance(names, list | tuple) else names


Typed = Annotated[str | None, BeforeValidator(_typed)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class ColumnNames(Settings):
    """Where the files differ, each lists several names: the first that a file has is meant."""

    user_column: Names = Field(default=(), description="The column of user ids")
    item_column: Names = Field(default=(), description="The column of item ids")
    weight_column: Names = Field(default=(), description="The column of counts or ratings")
    time_column: Names = Field(default=(), description="The column of times")
    domain_column: Names = Field(default=(), description="The column that names a row's domain")
    topic_column: Names = Field(default=(), description="The column of topics, in labels")
    name_column: Names = Field(default=(), description="The column of names, in item names")
    ignore_columns: Names = Field(default=(), description="Columns to read as if absent")


class Layout(ColumnNames):
    header: Names = Field(default=(), description="The columns of a text file that has no header")
    format: Literal["csv", "jsonl", "parquet"] = Field(
        default="csv", description="Of a file whose ending does not say"
    )
    encoding: str = Field(default="utf-8", description="Of every CSV and JSON file")
    separator: str | None = Field(
        default=None, min_length=1, description="Between fields, if not `,` `;` a bar or a tab"
    )
    quoted: bool = Field(default=True, description='Whether `"` quotes a field, or is plain text')
    decimal_mark: Literal[".", ","] | None = Field(
        default=None, description="Where the weights leave it open"
    )
    date_format: str | None = Field(
        default=None, description="Where the dates leave it open, such as `%d/%m/%Y %H:%M`"
    )
    sheet: Typed = Field(default=None, description="Of a workbook, where several could be meant")

    def layout_values(self) -> dict[str, Any]:
        """Without the settings that a subclass adds."""
        return self.model_dump(include=set(Layout.model_fields))

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            b"\0\0\0\0".decode(name)
        except LookupError:
            raise ValueError("is not a text encoding, such as cp1252 or utf-16") from None
        return codecs.lookup(name).name.removesuffix("-sig")

    @field_validator("date_format")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        fields = re.findall("%(.?)", pattern or "")
        is_valid = set(fields) <= set("aAbBdfHIjmMpSyYzZ") and len(set(fields)) == len(fields)
        if pattern is not None and not (fields and is_valid):
            raise ValueError("must be a strptime pattern with each field once, as %d/%m/%Y %H:%M")
        return pattern

    @field_validator("separator")
    @classmethod
    def _can_separate(cls, separator: str | None) -> str | None:
        if separator and (not separator.isascii() or set(separator) & set('"\r\n\0')):
            raise ValueError("must be ASCII, and neither a quote nor a line break")
        return "\t" if separator in (r"\t", "tab") else separator
