"""A Transform analyzer that counts ids a batch at a time, in Arrow.

`tft.vocabulary` sends each id through Beam as a Python object, which takes minutes for tens of
millions of interactions.
"""

from collections.abc import Iterable
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import tensorflow as tf
from apache_beam.io.filesystems import FileSystems
from tensorflow_transform.annotators import annotate_asset
from tensorflow_transform.beam.experimental.analyzer_impls import PTransformAnalyzer
from tensorflow_transform.experimental.analyzers import ptransform_analyzer

from implicitce.interactions.arrays import Array

_PENDING_ROWS = 2**22


def count_ids(ids: tf.Tensor, name: str) -> None:
    """Leave an asset of this name: a Parquet file of `id,users`, sorted by id."""
    file_name = f"{name}.parquet"
    ptransform_analyzer([ids], _CountToFile(file_name), [tf.string], [[]], [b""], name)
    annotate_asset(name, file_name)


class _CountToFile(PTransformAnalyzer):
    def __init__(self, file_name: str) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._file_name = file_name

    def expand(self, batches: Any) -> Any:
        path = FileSystems.join(self.base_temp_dir, self._file_name)
        count = beam.CombineGlobally(_Count())  # type: ignore[no-untyped-call]
        return batches | count | beam.Map(_write, path)


class _Count(beam.CombineFn):
    """An accumulator is a table of counts, then those that are still to be added to it."""

    def create_accumulator(self) -> list[pa.Table]:
        return [_ones(np.empty(0, object))]

    def add_input(self, tables: list[pa.Table], batch: tuple[Array]) -> list[pa.Table]:
        tables.append(_ones(batch[0]))
        is_due = sum(map(len, tables[1:])) > max(_PENDING_ROWS, 4 * len(tables[0]))
        return self.compact(tables) if is_due else tables

    def merge_accumulators(self, accumulators: Iterable[list[pa.Table]]) -> list[pa.Table]:
        return self.compact([table for tables in accumulators for table in tables])

    def compact(self, tables: list[pa.Table]) -> list[pa.Table]:
        if len(tables) == 1:
            return tables
        sums = pa.concat_tables(tables).group_by("id").aggregate([("users", "sum")])
        return [pa.table({"id": sums["id"], "users": sums["users_sum"]})]

    def extract_output(self, tables: list[pa.Table]) -> pa.Table:
        return self.compact(tables)[0].sort_by("id")


def _ones(ids: Array) -> pa.Table:
    return pa.table({"id": pa.array(ids, pa.string()), "users": np.ones(len(ids), np.int64)})


def _write(counts: pa.Table, path: str) -> bytes:
    with FileSystems.create(path) as file:
        pyarrow.parquet.write_table(counts, file)
    return path.encode()
