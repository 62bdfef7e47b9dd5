"""Results travel between components as JSON files in their artifacts, named after their class."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

Document = TypeVar("Document", bound=BaseModel)


def write_document(folder: str, document: BaseModel) -> None:
    _path(folder, type(document)).write_text(document.model_dump_json(indent=2), "utf-8")


def read_document(folder: str, kind: type[Document]) -> Document:
    return kind.model_validate_json(_path(folder, kind).read_bytes())


def _path(folder: str, kind: type[BaseModel]) -> Path:
    return Path(folder, f"{kind.__name__}.json")
