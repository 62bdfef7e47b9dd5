"""The signatures of an exported model: they read a request and hand it to the scorer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import tensorflow as tf

from implicitce.models.loading import AnyModel, topic_classifier
from implicitce.serving.index import Effort, ScannIndex
from implicitce.serving.requests import MAX_K, HistoryReader, Request, parse_examples, per_row

_EXAMPLES = [tf.TensorSpec([None], tf.string, "examples")]
_COLUMNS = [
    tf.TensorSpec([None, None], tf.string, "item_ids"),
    tf.TensorSpec([None, None], tf.float32, "weights"),
    tf.TensorSpec([None], tf.int32, "length"),
    tf.TensorSpec([None], tf.int32, "k"),
]


class Signatures:
    """A model as a graph. It searches exactly, or else through an index with some effort."""

    def __init__(self, model: AnyModel, scann: tuple[ScannIndex, Effort] | None = None) -> None:
        self._scorer, self._space, self._scann = model.scorer, model.embedding_space, scann
        self._reader = HistoryReader(self._scorer.input_ids)
        self._classifier = topic_classifier(model)
        self._size = len(self._scorer.item_ids)
        # The extra id is what a place past `count` holds.
        self._item_ids = tf.Variable(tf.constant([*self._scorer.item_ids, ""]), trainable=False)

    def recommend(
        self, item_ids: tf.Tensor, weights: tf.Tensor, length: tf.Tensor, k: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        outputs = self._rank(Request(item_ids, weights, length, k))
        del outputs["embedding"]
        return outputs

    def serving_default(self, examples: tf.Tensor) -> dict[str, tf.Tensor]:
        return self._rank(parse_examples(examples))

    def embed(self, examples: tf.Tensor) -> dict[str, tf.Tensor]:
        history = self._reader(parse_examples(examples))
        return {
            "embedding": self._scorer.embed(history),
            "known_items": self._scorer.known_items(history),
            "embedding_space": tf.fill(tf.shape(examples), self._space),
        }

    def topics(self, examples: tf.Tensor) -> dict[str, tf.Tensor]:
        assert self._classifier is not None
        history = self._reader(parse_examples(examples))
        names = tf.constant([list(self._classifier.topics)], tf.string)
        return {
            "topics": tf.tile(names, [tf.size(examples), 1]),
            "probabilities": self._classifier.probabilities(self._scorer.embed(history)),
            "known_items": self._scorer.known_items(history),
        }

    def save(self, folder: Path) -> None:
        root = tf.Module()
        root.reader, root.item_ids = self._reader, self._item_ids
        root.scorer = [variable.value for variable in self._scorer.weights]
        if self._scann:
            root.index = self._scann[0]
        methods: list[tuple[Callable[..., dict[str, tf.Tensor]], list[tf.TensorSpec]]] = [
            (self.recommend, _COLUMNS),
            (self.serving_default, _EXAMPLES),
            (self.embed, _EXAMPLES),
        ]
        if self._classifier is not None:
            root.classifier = [variable.value for variable in self._classifier.weights]
            methods.append((self.topics, _EXAMPLES))
        signatures = {
            method.__name__: tf.function(method, input_signature=inputs, autograph=False)
            for method, inputs in methods
        }
        options = tf.saved_model.SaveOptions(
            namespace_whitelist=["Scann"] if self._scann else [],  # any other custom op is an error
            experimental_custom_gradients=False,
        )
        tf.saved_model.save(root, str(folder), signatures, options)

    def _rank(self, request: Request) -> dict[str, tf.Tensor]:
        history = self._reader(request)
        wanted = per_row(request.k, tf.shape(request.item_ids)[0])
        wanted = tf.minimum(wanted, min(self._size, MAX_K))
        width = tf.maximum(tf.reduce_max(wanted), 1)
        if self._scann:
            index, effort = self._scann
            search = partial(index.search, effort=effort)
            ranking = self._scorer.rank(history, width, search, wanted)
        else:
            ranking = self._scorer.rank(history, width)
        kept = (tf.range(width) < tf.expand_dims(wanted, 1)) & (ranking.items >= 0)
        return {
            "item_ids": tf.gather(self._item_ids, tf.where(kept, ranking.items, self._size)),
            "scores": tf.where(kept, ranking.scores, 0.0),
            "count": tf.reduce_sum(tf.cast(kept, tf.int32), 1),
            "known_items": ranking.known_items,
            "embedding": ranking.embedding,
        }
