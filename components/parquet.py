"""A Parquet file, a block at a time."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet


def write_parquet(blocks: Iterable[pa.Table], path: Path, metadata: Mapping[str, str]) -> None:
    """There must be a first block, whose columns the file gets."""
    rest = iter(blocks)
    first = next(rest)
    with pyarrow.parquet.ParquetWriter(str(path), first.schema.with_metadata(metadata)) as writer:
        for block in chain([first], rest):
            writer.write_table(block)
