"""A trained model on disk: JSON, Parquet and NumPy files, none of which can run code."""

import os
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from pydantic import BaseModel

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.errors import InputError
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.settings import ModelSettings
from implicitce.models.training_log import TrainingLog

FORMAT_VERSION = 1
WEIGHTS_FOLDER = "assets.extra/implicitce"  # within a SavedModel version
_MANIFEST = "model.json"


class _Format(BaseModel):
    format_version: int = FORMAT_VERSION


class Manifest(_Format):
    settings: ModelSettings
    embedding_space: str
    training: TrainingLog


@dataclass(frozen=True)
class StoredModel:
    manifest: Manifest
    input_ids: Ids
    catalogue: Vocabulary
    arrays: Mapping[str, Array]


def write(model: StoredModel, folder: str | os.PathLike[str]) -> None:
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
        draft.rename(folder)


def read(path: str | os.PathLike[str]) -> StoredModel:
    folder = find_weights(path)
    try:
        text = (folder / _MANIFEST).read_bytes()
        version = _Format.model_validate_json(text).format_version
        if version > FORMAT_VERSION:
            raise ValueError(f"it has format {version}, which needs a newer implicitce")
        inputs = pyarrow.parquet.read_table(folder / "inputs.parquet").to_pandas()
        items = pyarrow.parquet.read_table(folder / "items.parquet").to_pandas()
        with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
            return StoredModel(
                Manifest.model_validate_json(text),
                inputs["id"].to_numpy(),
                Vocabulary(items["id"].to_numpy(), items["users"].to_numpy()),
                dict(arrays),
            )
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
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
