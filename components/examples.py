"""One `tf.Example` per user, to and from `Cohort`, a block of users at a time through Arrow."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.types.artifact_utils import encode_split_names, get_split_uri
from tfx.types.standard_artifacts import Examples
from tfx_bsl.coders.example_coder import ExamplesToRecordBatchDecoder, RecordBatchToExamples

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.split import Cohort

TRAIN, VALIDATION, TEST = SPLITS = ("train", "validation", "test")
DOMAINS = ("auxiliary", "target")
ID_FEATURES = ("user_id", *(f"{domain}_items" for domain in DOMAINS))
WEIGHT_FEATURES = tuple(f"{domain}_weights" for domain in DOMAINS)

_BLOCK_USERS = 8192
_FILE_NAME = "users.tfrecord.gz"


def feature_schema() -> Any:
    """Names and types alone. Ids are not categories: TFDV must not rank or enumerate them."""
    schema = schema_pb2.Schema()
    for name in ID_FEATURES:
        # The only domain that makes TFDV treat values as opaque bytes.
        schema.feature.add(name=name, type=schema_pb2.BYTES, image_domain={})
    for name in WEIGHT_FEATURES:
        schema.feature.add(name=name, type=schema_pb2.FLOAT)
    return schema


def split_patterns(examples: Examples, *splits: str) -> list[str]:
    return [f"{get_split_uri([examples], split)}/*" for split in splits]


def write_splits(examples: Examples, cohorts: Mapping[str, Cohort]) -> None:
    examples.split_names = encode_split_names(list(SPLITS))
    for name in SPLITS:
        write_users(cohorts[name], Path(get_split_uri([examples], name)))


def write_users(cohort: Cohort, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    options = tf.io.TFRecordOptions("GZIP", compression_level=1)
    with tf.io.TFRecordWriter(str(folder / _FILE_NAME), options) as writer:
        for start in range(0, len(cohort), _BLOCK_USERS):
            block = cohort.take(slice(start, start + _BLOCK_USERS))
            for example in RecordBatchToExamples(_to_batch(block)):
                writer.write(example)


def read_users(patterns: Sequence[str]) -> Cohort:
    """Everyone in the matching files, sorted by id."""
    table = _read_table(patterns)
    ids = pc.list_flatten(table["user_id"]).cast(pa.large_string())
    users = _sorted(ids)
    return Cohort(*(_domain(table, ids, domain).for_users(users) for domain in DOMAINS))


def read_user_ids(patterns: Sequence[str]) -> Ids:
    return _sorted(pc.list_flatten(_read_table(patterns)["user_id"]).cast(pa.large_string()))


def record_blocks(files: Sequence[str]) -> Iterator[list[bytes]]:
    """The records of gzipped TFRecord files."""
    for block in tf.data.TFRecordDataset(files, "GZIP").batch(_BLOCK_USERS).as_numpy_iterator():
        yield block.tolist()


def _to_batch(cohort: Cohort) -> pa.RecordBatch:
    users = pa.array(cohort.users, pa.large_binary())
    columns = {"user_id": _lists(np.arange(len(cohort) + 1), users)}
    for name, domain in zip(DOMAINS, (cohort.auxiliary, cohort.target), strict=True):
        weights = domain.weights
        items = pa.array(domain.items, pa.large_binary()).take(weights.indices)
        columns[f"{name}_items"] = _lists(weights.indptr, items)
        columns[f"{name}_weights"] = _lists(weights.indptr, pa.array(weights.data, pa.float32()))
    return pa.RecordBatch.from_pydict(columns)


def _lists(offsets: Array, values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets.astype(np.int64), values)


def _read_table(patterns: Sequence[str]) -> pa.Table:
    decoder = ExamplesToRecordBatchDecoder(feature_schema().SerializeToString())
    blocks = record_blocks(sorted(tf.io.gfile.glob(list(patterns))))
    return pa.Table.from_batches(map(decoder.DecodeBatch, blocks), decoder.ArrowSchema())


def _domain(table: pa.Table, users: pa.ChunkedArray, name: str) -> Interactions:
    items = table[f"{name}_items"]
    owners = np.repeat(np.arange(len(users)), pc.list_value_length(items).to_numpy())
    return Interactions.from_rows(
        users.take(owners),
        pc.list_flatten(items).cast(pa.large_string()),
        pc.list_flatten(table[f"{name}_weights"]).to_numpy(),
    )


def _sorted(ids: pa.ChunkedArray) -> Ids:
    return np.asarray(ids.take(pc.sort_indices(ids)).to_pandas(), dtype=object)
