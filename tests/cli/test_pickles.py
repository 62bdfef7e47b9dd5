"""In a new process each: Beam guards Arrow too, and any test here may have imported it."""

import pickle
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    "line",
    [
        "run --auxiliary items.parquet --target items.parquet --out new",
        "block --out out item",
    ],
    ids=["an input", "a stored model"],
)
def test_a_pickle_in_a_parquet_file_is_not_loaded(tmp_path, model, command, line):
    model.save(weights := tmp_path / "out/serving/1/assets.extra/implicitce")
    extension = {
        "ARROW:extension:name": "arrow.py_extension_type",
        "ARROW:extension:metadata": pickle.dumps(Touch(tmp_path / "loaded"), 0),
    }
    schema = pa.schema([pa.field("id", pa.string(), metadata=extension)])
    for folder in (tmp_path, weights):
        pyarrow.parquet.write_table(pa.table([["a"]], schema=schema), folder / "items.parquet")
    result = command(*line.split(), cwd=tmp_path)
    assert not (tmp_path / "loaded").exists()
    assert result.stderr.startswith("error: ")
    assert "Disallowed deserialization" in result.stderr
