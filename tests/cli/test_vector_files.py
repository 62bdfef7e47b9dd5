import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from google.protobuf import text_format
from tensorboard.plugins.projector import ProjectorConfig, projector_plugin

from implicitce.cli.vector_files import Stamp, files_of, write_vectors

IDS = ["007", "7", "1e3", "a\tb", "c\r\nd", " ", '"q"', "é,\u2028", "back\\n", "NA"]
VECTORS = np.random.default_rng(0).standard_normal((len(IDS), 2)).astype(np.float32)
STAMP = Stamp(
    model="ImplicitCE", model_version="17", embedding_space="ab", of="users", rows=10, dimensions=2
)


def blocks():
    table = pa.table({"user_id": IDS, "e0": VECTORS[:, 0], "e1": VECTORS[:, 1]})
    yield from (table.slice(0, 3), table.slice(3))


def read_table(frame):
    return frame.pop("user_id").tolist(), frame.to_numpy(np.float32)


def read_projector(files):
    lines = files["ids"].read_text("utf-8").splitlines()
    assert lines[:3] == ['"007"', "7", '"1e3"']
    assert all(line.strip() and "\t" not in line for line in lines)
    ids = [json.loads(line) if line.startswith('"') else line for line in lines]
    return ids, projector_plugin._read_tensor_tsv_file(str(files["vectors"]))


READERS = {
    "parquet": lambda files: read_table(pd.read_parquet(files["vectors"])),
    "csv": lambda files: read_table(
        pd.read_csv(files["vectors"], dtype={"user_id": str}, keep_default_na=False)
    ),
    "npy": lambda files: (json.loads(files["ids"].read_text()), np.load(files["vectors"])),
    "tsv": read_projector,
}


@pytest.mark.parametrize("ending", READERS)
def test_ids_and_vectors_come_back_exactly_with_their_stamp(tmp_path, ending):
    out = tmp_path / f"users.{ending}"
    write_vectors(blocks(), STAMP, out)
    files = files_of(out)
    assert set(tmp_path.iterdir()) == set(files.values())
    ids, vectors = READERS[ending](files)
    assert ids == IDS
    np.testing.assert_array_equal(vectors, VECTORS)
    if ending == "parquet":
        metadata = pyarrow.parquet.read_schema(out).metadata
        stamp = {name.decode(): value.decode() for name, value in metadata.items()}
    else:
        stamp = json.loads(files["stamp"].read_text())
    assert Stamp(**stamp) == STAMP


@pytest.mark.parametrize("ending", READERS)
def test_a_failure_midway_leaves_the_earlier_files(tmp_path, ending):
    def failing():
        yield next(blocks())
        raise OSError("disk full")

    out = tmp_path / f"users.{ending}"
    write_vectors(blocks(), STAMP, out)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match="disk full"):
        write_vectors(failing(), STAMP.model_copy(update={"model_version": "18"}), out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_projector_lists_each_file_of_a_folder_once(tmp_path):
    for name in ("first", "second", "first"):
        write_vectors(blocks(), STAMP, tmp_path / f"{name}.tsv")
    config = text_format.Parse((tmp_path / "projector_config.pbtxt").read_text(), ProjectorConfig())
    assert [(e.tensor_name, e.metadata_path, list(e.tensor_shape)) for e in config.embeddings] == [
        ("first (17)", "first.metadata.tsv", [10, 2]),
        ("second (17)", "second.metadata.tsv", [10, 2]),
    ]
