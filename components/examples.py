"""One `tf.Example` per user, to and from `Cohort`, a block of users at a time through Arrow."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
from scipy import sparse
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx.types.artifact_utils import encode_split_names, get_split_uri
from tfx.types.standard_artifacts import Examples
from tfx_bsl.coders.example_coder import ExamplesToRecordBatchDecoder, RecordBatchToExamples

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.matrix import Interactions, sorted_codes
from implicitce.interactions.split import Cohort

TRAIN, VALIDATION, TEST = SPLITS = ("train", "validation", "test")
DOMAINS = ("auxiliary", "target")
ID_FEATURES = ("user_id", *(f"{domain}_items" for domain in DOMAINS))
WEIGHT_FEATURES = tuple(f"{domain}_weights" for domain in DOMAINS)

_BLOCK_USERS = 8192
_FILE_USERS = 4 * _BLOCK_USERS  # one thread, or one of Beam's workers, takes a whole gzip file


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


def write_users(cohort: Cohort, folder: Path, name: str = "users") -> None:
    """Into as many files as it takes, whose names start with `name`."""
    folder.mkdir(parents=True, exist_ok=True)
    options = tf.io.TFRecordOptions("GZIP", compression_level=1)
    items = [pa.array(side.items, pa.large_binary()) for side in (cohort.auxiliary, cohort.target)]

    def write(first: int) -> None:
        file = folder / f"{name}-{first // _FILE_USERS:05}.tfrecord.gz"
        with tf.io.TFRecordWriter(str(file), options) as writer:
            for start in range(first, min(first + _FILE_USERS, len(cohort)), _BLOCK_USERS):
                batch = _to_batch(cohort, items, slice(start, start + _BLOCK_USERS))
                for example in RecordBatchToExamples(batch):
                    writer.write(example)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(write, range(0, max(len(cohort), 1), _FILE_USERS)))


def read_users(patterns: Sequence[str]) -> Cohort:
    """Everyone in the matching files, sorted by id."""
    table = _read_table(patterns)
    users, places = sorted_codes(_texts(table["user_id"]))
    with ThreadPoolExecutor() as pool:
        return Cohort(*pool.map(partial(_domain, table, users, np.argsort(places)), DOMAINS))


def read_user_ids(patterns: Sequence[str]) -> Ids:
    return sorted_codes(_texts(_read_table(patterns)["user_id"]))[0]


def _to_batch(cohort: Cohort, item_ids: Sequence[pa.Array], rows: slice) -> pa.RecordBatch:
    users = pa.array(cohort.users[rows], pa.large_binary())
    columns = {"user_id": _lists(np.arange(len(users) + 1), users)}
    for name, domain, ids in zip(DOMAINS, (cohort.auxiliary, cohort.target), item_ids, strict=True):
        weights = domain.weights[rows]
        columns[f"{name}_items"] = _lists(weights.indptr, ids.take(weights.indices))
        columns[f"{name}_weights"] = _lists(weights.indptr, pa.array(weights.data, pa.float32()))
    return pa.RecordBatch.from_pydict(columns)


def _lists(offsets: Array, values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets.astype(np.int64), values)


def _read_table(patterns: Sequence[str]) -> pa.Table:
    new_decoder = partial(ExamplesToRecordBatchDecoder, feature_schema().SerializeToString())

    def read(file: str) -> list[pa.RecordBatch]:
        decoder = new_decoder()  # it has state, so threads cannot share one
        blocks = tf.data.TFRecordDataset(file, "GZIP").batch(_BLOCK_USERS).as_numpy_iterator()
        return [decoder.DecodeBatch(block.tolist()) for block in blocks]

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        files = pool.map(read, sorted(tf.io.gfile.glob(list(patterns))))
    return pa.Table.from_batches([b for file in files for b in file], new_decoder().ArrowSchema())


def _domain(table: pa.Table, users: Ids, order: Array, name: str) -> Interactions:
    lists = table[f"{name}_items"]
    items, columns = sorted_codes(_texts(lists))
    starts = np.concatenate([[0], np.cumsum(pc.list_value_length(lists).to_numpy(), dtype=int)])
    weights = pc.list_flatten(table[f"{name}_weights"]).to_numpy()
    matrix = sparse.csr_matrix((weights, columns, starts), (len(users), len(items)), np.float32)
    return Interactions(users, items, matrix[order].sorted_indices())


def _texts(lists: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.list_flatten(lists).cast(pa.large_string())
