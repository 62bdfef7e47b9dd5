"""A trained model on disk: JSON, Parquet and NumPy files, none of which can run code."""

import os
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias, TypeVar, overload

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from pydantic import BaseModel, field_serializer, model_validator

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.errors import InputError
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.descent import Descent
from implicitce.models.settings import ModelSettings
from implicitce.models.training_log import TrainingLog

FORMAT_VERSION = 1
WEIGHTS_FOLDER = "assets.extra/implicitce"  # within a SavedModel version
BLOCKED = "blocked.bin"  # optional: a byte for each item, 1 if it must not be returned
_MANIFEST = "model.json"

Kind: TypeAlias = Literal["ImplicitCE", "Like2Vec"]


class _Format(BaseModel):
    format_version: int = FORMAT_VERSION


class Header(_Format):
    """What every manifest says. Each kind of model extends it, with its own default `kind`."""

    kind: Kind = "ImplicitCE"
    embedding_space: str
    descent: Descent | None = None


class Manifest(Header):
    settings: ModelSettings
    training: TrainingLog
    topics: list[str] = []  # of its classifier, if it has one

    @field_serializer("training")
    def _leave_descent_to_the_header(self, training: TrainingLog) -> dict[str, Any]:
        return training.model_dump(exclude={"descent"})

    @model_validator(mode="after")
    def _share_descent(self) -> "Manifest":
        self.descent = self.training.descent = self.descent or self.training.descent
        return self


AnyManifest = TypeVar("AnyManifest", bound=Header)


@dataclass(frozen=True)
class StoredModel(Generic[AnyManifest]):
    manifest: AnyManifest
    input_ids: Ids
    catalogue: Vocabulary
    arrays: Mapping[str, Array]
    blocked: Array | None = None


def write(model: StoredModel[AnyManifest], folder: str | os.PathLike[str]) -> None:
    """The folder appears whole or not at all, and nothing that exists is written over."""
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists; save to a new or empty folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=folder.parent) as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        (draft / _MANIFEST).write_text(model.manifest.model_dump_json(indent=1), "utf-8")
        inputs = {"id": pa.array(model.input_ids, pa.string())}
        items = {"id": model.catalogue.ids, "users": model.catalogue.user_counts}
        pyarrow.parquet.write_table(pa.table(inputs), draft / "inputs.parquet")
        pyarrow.parquet.write_table(pa.table(items), draft / "items.parquet")
        np.savez(draft / "arrays.npz", **model.arrays)
        if model.blocked is not None:
            (draft / BLOCKED).write_bytes(model.blocked.tobytes())
        draft.rename(folder)


def read_header(path: str | os.PathLike[str]) -> Header:
    """Which model this is, without reading its weights."""
    folder = find_weights(path)
    with _loading(folder):
        text = (folder / _MANIFEST).read_bytes()
        version = _Format.model_validate_json(text).format_version
        if version > FORMAT_VERSION:
            raise ValueError(f"it has format {version}, which needs a newer implicitce")
        return Header.model_validate_json(text)


@overload
def read(path: str | os.PathLike[str]) -> StoredModel[Manifest]: ...
@overload
def read(path: str | os.PathLike[str], form: type[AnyManifest]) -> StoredModel[AnyManifest]: ...
def read(path: str | os.PathLike[str], form: type[Header] = Manifest) -> StoredModel[Any]:
    """`form` is the manifest's class; a model of another kind is refused."""
    folder = find_weights(path)
    found, expected = read_header(folder).kind, form.model_fields["kind"].default
    if found != expected:
        raise InputError(f"{path}: the model is {found}, where {expected} is needed")
    with _loading(folder):
        inputs = pyarrow.parquet.read_table(folder / "inputs.parquet").to_pandas()
        items = pyarrow.parquet.read_table(folder / "items.parquet").to_pandas()
        with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
            return StoredModel(
                form.model_validate_json((folder / _MANIFEST).read_bytes()),
                inputs["id"].to_numpy(),
                Vocabulary(items["id"].to_numpy(), items["users"].to_numpy()),
                dict(arrays),
                _read_blocked(folder / BLOCKED, len(items)),
            )


def read_item_ids(folder: Path) -> pa.ChunkedArray:
    with _loading(folder):
        return pyarrow.parquet.read_table(folder / "items.parquet", columns=["id"])["id"]


def _read_blocked(file: Path, items: int) -> Array | None:
    if not file.exists():
        return None
    blocked = np.fromfile(file, bool)
    if len(blocked) != items:
        raise ValueError(f"{file.name} has {len(blocked):,} entries for {items:,} items")
    return blocked if blocked.any() else None


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: cannot load the model: {error}") from error


def versions(base_path: str | os.PathLike[str]) -> list[Path]:
    """The numbered folders under a base path, oldest first."""
    children = Path(base_path).glob("[0-9]*")
    numbered = [child for child in children if child.name.isdecimal() and child.is_dir()]
    return sorted(numbered, key=lambda child: int(child.name))


def find_weights(path: str | os.PathLike[str]) -> Path:
    """The saved model in a run's folder or a base path (the newest), a version, or itself."""
    path = Path(path)
    newest = versions(path / "serving")[-1:] or versions(path)[-1:]
    for folder in (path, *(version / WEIGHTS_FOLDER for version in (path, *newest))):
        if (folder / _MANIFEST).is_file():
            return folder
    cause = "holds no model" if path.exists() else "no such folder"
    raise InputError(f"{path}: {cause}; expected a run's folder, a base path or a version")
