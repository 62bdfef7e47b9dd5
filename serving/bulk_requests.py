"""Requests to an exported graph for many users, built without a Python step for each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.source import Source
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.serving.columns import padded_columns
from implicitce.serving.limits import MAX_FILTER, MAX_HISTORY

_CALL_CELLS = 2**15  # padded entries in one call: the graph may gather a vector for each


class _Lists(NamedTuple):
    members: Sparse  # users x `ids`
    ids: pa.Array

    def column(self, rows: Array) -> pa.Array:
        members = self.members[rows]
        return _ragged(members, self.ids.take(members.indices))


@dataclass(frozen=True)
class Questions:
    """Only ids that the model knows are sent, and only those count towards its limits."""

    users: Ids
    k: int
    lists: Mapping[str, _Lists]  # by the feature's name
    encoded: Array  # the histories' ids, as bytes
    widths: Array  # the entries that each user asks about and for

    @classmethod
    def of(cls, histories: Interactions, k: int, known: pa.ChunkedArray) -> "Questions":
        ids = pa.array(histories.items, pa.large_string())
        is_known = np.asarray(pc.is_in(ids, value_set=known.cast(pa.large_string())), bool)
        weights = histories.weights if is_known.all() else histories.weights[:, is_known]
        ids = ids.filter(pa.array(is_known)).cast(pa.large_binary())
        widths = k + _lengths(weights, histories.users, MAX_HISTORY, "their history")
        lists = {"item_ids": _Lists(weights, ids)}
        return cls(histories.users, k, lists, ids.to_numpy(zero_copy_only=False), widths)

    def with_list(self, name: str, pairs: Source, catalogue: Vocabulary) -> "Questions":
        from implicitce.models.item_lists import ItemLists  # imports Keras

        read = ItemLists.read(pairs, self.users, catalogue)
        lengths = _lengths(read.members, self.users, MAX_FILTER, name)
        # An empty `allow` would allow everything, so it gets the empty id, which no item has.
        is_void = read.is_listed & (lengths == 0) & (name == "allow")
        members = sparse.hstack([read.members, sparse.csr_matrix(is_void[:, None])], "csr")
        ids = pa.array(np.append(catalogue.ids, ""), pa.large_binary())
        lists = {**self.lists, name: _Lists(members, ids)}
        return replace(self, lists=lists, widths=self.widths + lengths)

    def calls(self, rows: Array, most: int) -> Iterator[Array]:
        """These users in groups of like width, since a call pads everyone to its widest."""
        rows = rows[np.argsort(-self.widths[rows], kind="stable")]
        while len(rows):
            size = int(np.clip(_CALL_CELLS // self.widths[rows[0]], 1, most))
            yield rows[:size]
            rows = rows[size:]

    def request(self, rows: Array) -> tuple[str, dict[str, Array]]:
        """The signature and its inputs. Only the slower `serving_default` takes lists."""
        histories = self.lists["item_ids"].members[rows]
        filters = [lists for name, lists in self.lists.items() if name != "item_ids"]
        if any(lists.members[rows].nnz for lists in filters):
            return "serving_default", {"examples": self._examples(rows, histories)}
        return "recommend", padded_columns(histories, self.encoded, self.k)

    def _examples(self, rows: Array, histories: Sparse) -> Array:
        from tfx_bsl.coders.example_coder import RecordBatchToExamples

        columns = {name: lists.column(rows) for name, lists in self.lists.items()}
        columns["weights"] = _ragged(histories, pa.array(histories.data, pa.float32()))
        columns["k"] = pa.LargeListArray.from_arrays(
            np.arange(len(rows) + 1), np.full(len(rows), self.k, np.int64)
        )
        return np.array(RecordBatchToExamples(pa.RecordBatch.from_pydict(columns)), object)


def _ragged(matrix: Sparse, values: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(matrix.indptr.astype(np.int64), values)


def _lengths(matrix: Sparse, users: Ids, limit: int, where: str) -> Array:
    """The graph would cut a longer list without a word."""
    lengths = np.diff(matrix.indptr)
    if len(over := np.flatnonzero(lengths > limit)):
        raise InputError(
            f"user {users[over[0]]!r} has {lengths[over[0]]:,} known items in {where}, above "
            f"the index's {limit:,}; shorten the list, or ask for exact answers"
        )
    return lengths
