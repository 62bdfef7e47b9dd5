"""The signatures of an exported model: they read a request and hand it to the scorer."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from implicitce.models.filters import BARRED, NO_FILTERS, Filters
from implicitce.models.history import History
from implicitce.models.loading import AnyModel, topic_classifier
from implicitce.models.ranking import Ranker, Search
from implicitce.serving.blocked import BlockedItems
from implicitce.serving.index import TunedIndex
from implicitce.serving.limits import MAX_HISTORY, MAX_K
from implicitce.serving.requests import Examples, IdReader, Request, per_row

Outputs: TypeAlias = dict[str, tf.Tensor]
Signature: TypeAlias = Callable[..., Outputs]

_EXAMPLES = [tf.TensorSpec([None], tf.string, "examples")]
COLUMNS = [
    tf.TensorSpec([None, None], tf.string, "item_ids"),
    tf.TensorSpec([None, None], tf.float32, "weights"),
    tf.TensorSpec([None], tf.int32, "length"),
    tf.TensorSpec([None], tf.int32, "k"),
]


class IndexedCopy(NamedTuple):
    folder: Path
    scann: TunedIndex | None  # None: it too searches exactly


def save_signatures(model: AnyModel, folder: Path, indexed: IndexedCopy | None = None) -> None:
    """Write the model's graph, which searches exactly, and a copy that uses an index."""
    with tempfile.TemporaryDirectory() as scratch:
        signatures = _Signatures(model, BlockedItems(model, Path(scratch)))
        signatures.save(folder, None)
        if indexed:
            signatures.save(*indexed)


class _Signatures:
    """What does not use an index is built and traced once, however often it is saved."""

    def __init__(self, model: AnyModel, blocked: BlockedItems) -> None:
        self._scorer, self._space = model.scorer, model.embedding_space
        self._blocked = blocked
        self._classifier = topic_classifier(model)
        inputs, items = self._scorer.input_ids, self._scorer.item_ids
        self._catalogue = IdReader(items)
        self._inputs = self._catalogue if inputs is items else IdReader(inputs)
        self._size = len(items)
        # The extra id is what a place past `count` holds.
        self._item_ids = tf.Variable(tf.constant([*items, ""]), trainable=False)
        self._exact = self._for_users(None) | self._for_items(None)
        self._exact |= {"embed": _traced(self.embed), "explain": _traced(self.explain)}
        if self._classifier:
            self._exact["topics"] = _traced(self.topics)

    def save(self, folder: Path, scann: TunedIndex | None) -> None:
        functions = dict(self._exact)
        if scann:
            functions |= self._for_users(scann.index.searching(scann.for_users))
            if scann.for_items:
                functions |= self._for_items(scann.index.searching(scann.for_items))
        root = tf.Module()
        root.state = [*self._state, scann.index if scann else None]
        options = tf.saved_model.SaveOptions(
            namespace_whitelist=["Scann"] if scann else [],  # any other custom op is an error
            experimental_custom_gradients=False,
        )
        tf.saved_model.save(root, str(folder), functions, options)

    @property
    def _state(self) -> list[object]:
        """All that the graph reads, but for the index."""
        weights = [*self._scorer.weights, *(self._classifier.weights if self._classifier else ())]
        tables = [self._inputs, self._catalogue, self._item_ids, self._blocked]
        return [*tables, *(variable.value for variable in weights)]

    def _for_users(self, search: Search | None) -> dict[str, Signature]:
        return {
            "recommend": _traced(partial(self.recommend, search), COLUMNS),
            "serving_default": _traced(partial(self.serving_default, search)),
        }

    def _for_items(self, search: Search | None) -> dict[str, Signature]:
        return {"similar_items": _traced(partial(self.similar_items, search))}

    def recommend(
        self,
        search: Search | None,
        item_ids: tf.Tensor,
        weights: tf.Tensor,
        length: tf.Tensor,
        k: tf.Tensor,
    ) -> Outputs:
        history = self._inputs.history(Request(item_ids, weights, length, k))
        return self._rank(self._scorer, search, history, k, NO_FILTERS)[0]

    def serving_default(self, search: Search | None, examples: tf.Tensor) -> Outputs:
        parsed = Examples(examples)
        request, filters = parsed.request(), parsed.filters(self._catalogue)
        history = self._inputs.history(request)
        outputs, embedding = self._rank(self._scorer, search, history, request.k, filters)
        return outputs | {"embedding": embedding}

    def similar_items(self, search: Search | None, examples: tf.Tensor) -> Outputs:
        parsed, neighbours = Examples(examples), self._scorer.neighbours()
        request = parsed.request()
        given = self._catalogue.history(request)
        filters = neighbours.without_given(given, parsed.filters(self._catalogue))
        k = tf.where(neighbours.known_items(given) > 0, request.k, 0)  # popular is not similar
        return self._rank(neighbours, search, given, k, filters)[0]

    def explain(self, examples: tf.Tensor) -> Outputs:
        parsed = Examples(examples)
        request, targets = parsed.request(default_k=MAX_HISTORY), parsed.targets(self._catalogue)
        history = self._inputs.history(request)
        known = self._scorer.known_items(history)
        count = tf.where(targets >= 0, tf.minimum(known, request.k), 0)
        parts = self._scorer.contributions(history, tf.maximum(targets, 0))
        parts, places = tf.math.top_k(tf.where(history.counts > 0, parts, BARRED), _widest(count))
        kept = tf.sequence_mask(count, _widest(count))
        item_ids = tf.gather(request.item_ids, tf.where(kept, places, 0), batch_dims=1)
        return {
            "item_ids": tf.where(kept, item_ids, ""),
            "contributions": tf.where(kept, parts, 0.0),
            "count": count,
            "known_items": known,
        }

    def embed(self, examples: tf.Tensor) -> Outputs:
        history = self._inputs.history(Examples(examples).request())
        return {
            "embedding": self._scorer.embed(history),
            "known_items": self._scorer.known_items(history),
            "embedding_space": tf.fill(tf.shape(examples), self._space),
        }

    def topics(self, examples: tf.Tensor) -> Outputs:
        assert self._classifier is not None
        history = self._inputs.history(Examples(examples).request())
        names = tf.constant([list(self._classifier.topics)], tf.string)
        return {
            "topics": tf.tile(names, [tf.size(examples), 1]),
            "probabilities": self._classifier.probabilities(self._scorer.embed(history)),
            "known_items": self._scorer.known_items(history),
        }

    def _rank(
        self, ranker: Ranker, search: Search | None, history: History, k: tf.Tensor, lists: Filters
    ) -> tuple[Outputs, tf.Tensor]:
        """The outputs that every ranking has, and the embedding."""
        wanted = tf.minimum(per_row(k, tf.shape(history.items)[0]), min(self._size, MAX_K))
        # A variable that is gathered from is copied whenever it is also read whole.
        width, filters = _widest(wanted), lists._replace(blocked=self._blocked.mask.read_value())
        ranking = ranker.rank(history, width, search, wanted, filters)
        kept = (tf.range(width) < tf.expand_dims(wanted, 1)) & (ranking.items >= 0)
        outputs = {
            "item_ids": tf.gather(self._item_ids, tf.where(kept, ranking.items, self._size)),
            "scores": tf.where(kept, ranking.scores, 0.0),
            "count": tf.reduce_sum(tf.cast(kept, tf.int32), 1),
            "known_items": ranking.known_items,
        }
        return outputs, ranking.embedding


def _traced(method: Signature, inputs: list[tf.TensorSpec] = _EXAMPLES) -> Signature:
    function: Signature = tf.function(method, input_signature=inputs, autograph=False)
    return function


def _widest(counts: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.reduce_max(counts), 1)
