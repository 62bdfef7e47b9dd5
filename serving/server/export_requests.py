"""What a request to one of implicitce's exports holds, and whether that is within the limits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from google.protobuf.message import DecodeError
from tensorflow.core.example.example_pb2 import Example

from implicitce.serving.errors import invalid
from implicitce.serving.limits import MAX_FILTER, MAX_HISTORY, MAX_K
from implicitce.serving.requests import DEFAULT_K, FEATURE_TYPES
from implicitce.serving.server.jobs import Tensors

_COLUMN_RANKS = {"item_ids": 2, "weights": 2, "length": 1, "k": 1}
_LISTS = {"string": "bytes_list", "float32": "float_list", "int64": "int64_list"}
_FEATURE_KINDS = {name: _LISTS[dtype.name] for name, dtype in FEATURE_TYPES.items()}


@dataclass(slots=True)
class Demand:
    """The most that any row asks for."""

    history: int = 0
    k: int = 0
    exclude: int = 0
    allow: int = 0
    ids: int = 0  # over all rows: those that are distinct in their row, and have a positive weight
    is_plain: bool = True  # False if the graph may read a row differently


def count_rows(feeds: Tensors) -> int:
    """The number of users, once the inputs' shapes are seen to agree on it."""
    for name, array in feeds.items():
        if array.ndim != (rank := _COLUMN_RANKS.get(name, 1)):
            raise invalid(f"input {name!r} must have rank {rank}, not shape {list(array.shape)}")
    rows = len(feeds["examples" if "examples" in feeds else "item_ids"])
    for name, array in feeds.items():
        # A single `length` or `k` stands for every row.
        if len(array) != rows and array.shape != (1,):
            raise invalid(f"input {name!r} has {len(array)} rows, where {rows} are needed")
    return rows


def inspect(feeds: Tensors, rows: int) -> Demand:
    """Also rewrites `feeds`, to the same effect, so that their rows can be padded and sliced."""
    demand = _inspect_examples(feeds) if "examples" in feeds else _inspect_columns(feeds, rows)
    for name, amount, limit in (
        ("the length of a history", demand.history, MAX_HISTORY),
        ("k", demand.k, MAX_K),
        ("the length of exclude", demand.exclude, MAX_FILTER),
        ("the length of allow", demand.allow, MAX_FILTER),
    ):
        if amount > limit:
            raise invalid(f"{name} is {amount}, and the limit is {limit}")
    return demand


def _inspect_columns(feeds: Tensors, rows: int) -> Demand:
    for name in ("length", "k"):
        if len(feeds[name]) != rows:
            feeds[name] = np.repeat(feeds[name], rows)
    ids, weights, lengths = feeds["item_ids"], feeds["weights"], feeds["length"].tolist()
    longest, width = max(lengths, default=0), ids.shape[1]
    if longest > width:
        feeds["length"], longest = np.minimum(feeds["length"], width), width
    longest = max(longest, 0)
    demand = Demand(longest, max(feeds["k"].tolist(), default=0))
    if width > longest or weights.shape[1] > longest:  # the graph would pay for the padding
        ids, weights = feeds["item_ids"], feeds["weights"] = ids[:, :longest], weights[:, :longest]
    for row_ids, row_weights, length in zip(ids.tolist(), weights.tolist(), lengths, strict=True):
        if length > 0:
            demand.ids += _count_ids(row_ids[:length], row_weights)
    return demand


def _inspect_examples(feeds: Tensors) -> Demand:
    demand, example = Demand(), Example()
    examples = feeds["examples"] = feeds["examples"].copy()
    for row, serialized in enumerate(examples.tolist()):
        try:
            example.ParseFromString(serialized)
        except DecodeError:
            # The graph's laxer parser must not find in it something that was never checked.
            examples[row] = b""
            example.Clear()
        values = {}
        for name, feature in example.features.feature.items():
            if name in _FEATURE_KINDS and (kind := feature.WhichOneof("kind")):
                if kind == _FEATURE_KINDS[name]:
                    values[name] = getattr(feature, kind).value
                else:
                    demand.is_plain = False
        ids = values.get("item_ids", ())
        demand.history = max(demand.history, len(ids))
        demand.k = max(demand.k, (values.get("k") or [DEFAULT_K])[0])
        demand.exclude = max(demand.exclude, len(values.get("exclude", ())))
        demand.allow = max(demand.allow, len(values.get("allow", ())))
        demand.ids += _count_ids(ids[:MAX_HISTORY], values.get("weights", ())[:MAX_HISTORY])
    return demand


def _count_ids(ids: Sequence[bytes], weights: Sequence[float]) -> int:
    distinct = {item for item, weight in zip(ids, weights, strict=False) if weight > 0}
    distinct.update(ids[len(weights) :])  # a missing weight is 1
    distinct.discard(b"")
    return len(distinct)
