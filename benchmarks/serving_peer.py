"""A model behind TensorFlow Recommenders' ScaNN layer, with the inputs of our `recommend`."""

import os
import time
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf
from scann.proto.scann_pb2 import ScannConfig
from scann.scann_ops.py.scann_ops import searcher_from_module
from tensorflow_recommenders.layers.factorized_top_k import ScaNN

from implicitce import ImplicitCE
from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.models.ranking import Search
from implicitce.serving.recall import RECALL_AT, recall
from implicitce.serving.requests import IdReader, Request
from implicitce.serving.signatures import COLUMNS

LEAVES = (100, 300, 1000)  # the first is the layer's default
_REORDERED = (16, 128, 256, 512)


class Choice(NamedTuple):
    seconds: float
    leaves: int
    reordered: int


THOROUGH = Choice(0, LEAVES[0] // 4, _REORDERED[-1])  # for when no setting reaches the aim


class Peer:
    """One trained layer, which is then set to search more or less."""

    def __init__(self, vectors: Array, leaves: int) -> None:
        self._leaves = leaves
        self._layer = ScaNN(
            k=RECALL_AT,
            num_leaves=self._leaves,
            num_reordering_candidates=_REORDERED[0],
            parallelize_batch_searches=False,
        ).index(tf.constant(vectors))
        self._state = self._layer._serialized_searcher

    def export(self, model: ImplicitCE, choice: Choice, folder: Path) -> None:
        self._configure(choice.leaves, choice.reordered)
        scorer, root = model.scorer, tf.Module()
        root.layer, root.reader = self._layer, IdReader(scorer.input_ids)
        root.weights = [variable.value for variable in scorer.weights]
        root.ids = tf.Variable(tf.constant(scorer.item_ids, tf.string), trainable=False)

        def recommend(*columns: tf.Tensor) -> dict[str, tf.Tensor]:
            history = root.reader.history(Request(*columns))
            if scorer.has_links:  # the layer has no place for them, so our code adds them
                search = Search(lambda queries, *_: self._layer(queries)[1])
                items, scores = scorer.rank(history, RECALL_AT, search)[:2]
            else:
                scores, items = self._layer(scorer.queries(scorer.embed(history)))
            return {"item_ids": tf.gather(root.ids, items), "scores": scores}

        function = tf.function(recommend, input_signature=COLUMNS, autograph=False)
        options = tf.saved_model.SaveOptions(namespace_whitelist=["Scann"])
        tf.saved_model.save(root, str(folder), {"recommend": function}, options)

    def choices(
        self, model: ImplicitCE, users: Interactions, best: Array, aim: float
    ) -> Iterator[Choice]:
        """Settings that give `users`, whose exact scores are `best`, a recall of `aim`."""
        scorer, searcher = model.scorer, searcher_from_module(self._state)
        blocks = [model.history(block) for block in users.blocks(250)]
        queries = np.vstack([scorer.queries(scorer.embed(block)) for block in blocks])

        def find(queries: Array, leaves: int, reordered: int) -> tf.Tensor:
            return searcher.search_batched(queries, RECALL_AT, reordered, leaves).indices

        def suffices(reordered: int, leaves: int) -> bool:
            search = Search(lambda queries, *_: find(queries, leaves, reordered))
            found = np.vstack([scorer.rank(block, RECALL_AT, search).scores for block in blocks])
            return bool(recall(found, best).mean() >= aim)

        ladder = np.unique(np.geomspace(1, self._leaves // 4, 16).round().astype(int)).tolist()
        for reordered in _REORDERED:
            for leaves in ladder[bisect_left(ladder, True, key=partial(suffices, reordered)) :][:1]:
                started = time.perf_counter()
                find(queries, leaves, reordered)
                yield Choice(time.perf_counter() - started, leaves, reordered)

    def _configure(self, leaves: int, reordered: int) -> None:
        """What the constructor's arguments would have stored, without training the index again."""
        config = ScannConfig.FromString(self._state.scann_config.numpy()[0])
        config.partitioning.query_spilling.max_spill_centers = leaves
        config.exact_reordering.approx_num_neighbors = reordered
        self._state.scann_config.assign([config.SerializeToString()])
        print(f"The peer searches {leaves} of {self._leaves} leaves and reorders {reordered}")
