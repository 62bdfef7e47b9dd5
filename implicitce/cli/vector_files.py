"""Embeddings as Parquet, CSV, NumPy or TensorBoard Projector files, a block at a time."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv
from pydantic import BaseModel

from implicitce.components.files import replacing
from implicitce.components.parquet import write_parquet
from implicitce.interactions.errors import InputError
from implicitce.interactions.spreadsheets import guarded, is_formula
from implicitce.models.vectors import vectors_of

Blocks: TypeAlias = Iterator[pa.Table]  # an id, then the vector
Files: TypeAlias = Mapping[str, Path]  # by role

_PROJECTOR_CONFIG = "projector_config.pbtxt"  # the name that TensorBoard looks for
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,14}")
_LIKE_A_NUMBER = re.compile(r"[-+.0-9][-+.0-9a-fA-FxXoO]*|[-+]?Infinity")


class Stamp(BaseModel):
    """Vectors can be compared only within one `embedding_space`."""

    model: str
    model_version: str | None  # a model saved from Python has none
    embedding_space: str
    of: Literal["users", "items"]
    rows: int
    dimensions: int


def files_of(out: Path) -> Files:
    """Every file that `write_vectors` writes for this name."""
    companions = {
        ".parquet": {},
        ".csv": {"stamp": f"{out.name}.json"},
        ".npy": {"stamp": f"{out.name}.json", "ids": f"{out.stem}.ids.json"},
        ".tsv": {
            "stamp": f"{out.name}.json",
            "ids": f"{out.stem}.metadata.tsv",
            "config": _PROJECTOR_CONFIG,
        },
    }.get(out.suffix.lower(), {})
    return {"vectors": out} | {role: out.with_name(name) for role, name in companions.items()}


def write_vectors(blocks: Blocks, stamp: Stamp, out: Path) -> None:
    """Nothing changes until all is written, and `out` never stands beside another's ids."""
    files = files_of(out)
    with ExitStack() as stack:
        # Left in reverse, so the vectors take their name last.
        drafts = {role: stack.enter_context(replacing(path)) for role, path in files.items()}
        if "config" in files:
            drafts["config"].write_text(_projector_config(files, stamp), "utf-8")
        WRITERS[out.suffix.lower()](blocks, stamp, drafts)
        if "stamp" in files:
            drafts["stamp"].write_text(stamp.model_dump_json(indent=1), "utf-8")
            out.unlink(missing_ok=True)


def projector_label(text: str) -> str:
    """The id itself, or a JSON string where a line of the metadata could not hold it as text."""
    is_number = _LIKE_A_NUMBER.fullmatch(text) and not _PLAIN_INTEGER.fullmatch(text)
    is_plain = text.isprintable() and not is_formula(text)
    if is_plain and text == text.strip() and not text.startswith('"') and not is_number:
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _parquet(blocks: Blocks, stamp: Stamp, files: Files) -> None:
    metadata = {name: str(value) for name, value in stamp.model_dump(exclude_none=True).items()}
    write_parquet(blocks, files["vectors"], metadata)


def _csv(blocks: Blocks, stamp: Stamp, files: Files) -> None:
    """Arrow quotes every string, so an id such as 007 stays text."""
    vector = [(f"e{n}", pa.float32()) for n in range(stamp.dimensions)]
    schema = pa.schema([(f"{stamp.of[:-1]}_id", pa.string()), *vector])
    with pyarrow.csv.CSVWriter(str(files["vectors"]), schema) as writer:
        for block in blocks:
            writer.write_table(guarded(block))


def _numpy(blocks: Blocks, stamp: Stamp, files: Files) -> None:
    """The ids go to JSON: NumPy would pickle them, or pad every one to the longest."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (stamp.rows, stamp.dimensions)}
    with files["vectors"].open("wb") as vectors, files["ids"].open("w", encoding="ascii") as ids:
        np.lib.format.write_array_header_1_0(vectors, header)  # type: ignore[no-untyped-call]
        for number, block in enumerate(blocks):
            vectors.write(vectors_of(block).astype("<f4").tobytes())
            ids.write(",\n" if number else "[")
            ids.write(",\n".join(map(json.dumps, block.column(0).to_pylist())))
        ids.write("]\n")


def _projector(blocks: Blocks, stamp: Stamp, files: Files) -> None:
    """Metadata of one column has no header."""
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    with files["vectors"].open("wb") as vectors, files["ids"].open("wb") as ids:
        for block in blocks:
            pyarrow.csv.write_csv(block.remove_column(0), vectors, options)
            labels = map(projector_label, block.column(0).to_pylist())
            ids.write("".join(f"{label}\n" for label in labels).encode())


def _projector_config(files: Files, stamp: Stamp) -> str:
    """The folder's other embeddings stay listed, so that users and items can share it."""
    from google.protobuf import text_format
    from tensorboard.plugins.projector import ProjectorConfig

    config, name = ProjectorConfig(), files["vectors"].name
    if files["config"].exists():
        try:
            text_format.Parse(files["config"].read_bytes(), config)
        except (text_format.ParseError, UnicodeError) as error:
            raise InputError(f"{files['config']}: cannot be added to: {error}") from error
    listed = (entry for entry in config.embeddings if entry.tensor_path == name)
    entry = next(listed, None) or config.embeddings.add()
    entry.tensor_name = f"{files['vectors'].stem} ({stamp.model_version or stamp.embedding_space})"
    entry.tensor_path, entry.metadata_path = name, files["ids"].name
    entry.tensor_shape[:] = stamp.rows, stamp.dimensions
    return str(text_format.MessageToString(config))


WRITERS: Mapping[str, Callable[[Blocks, Stamp, Files], None]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".npy": _numpy,
    ".tsv": _projector,
}
