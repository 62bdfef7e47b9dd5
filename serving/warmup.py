"""Made-up requests that a server replays before it lets real ones in."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from implicitce.interactions.arrays import Array, Ids
from implicitce.models.loading import AnyModel, topic_classifier
from implicitce.serving.requests import DEFAULT_K, serialize_example
from implicitce.serving.servable import WARMUP_FILE

_HISTORY = 16
_WIDE_K = 200  # past what one search gives, so that the wider one is run too


def write_warmup(model: AnyModel, version: Path) -> None:
    """A request for each signature. Its history is spread evenly over the ids: nobody's own."""
    history, items = _spread(model.scorer.input_ids), _spread(model.catalogue.ids)

    def examples(*rows: bytes) -> dict[str, Array]:
        return {"examples": np.array(rows, object)}

    plain = serialize_example(history, [])
    requests = {
        "recommend": {
            "item_ids": np.array([history] * 2, object),
            "weights": np.ones((2, len(history)), np.float32),
            "length": np.full(2, len(history), np.int32),
            "k": np.array([DEFAULT_K, _WIDE_K], np.int32),
        },
        "serving_default": examples(
            serialize_example(history, [], _WIDE_K, exclude=items),
            serialize_example(history, [], allow=items),
        ),
        "embed": examples(plain),
        "explain": examples(serialize_example(history, [], target_item=items[:1])),
        "similar_items": examples(serialize_example(items[:1], [], _WIDE_K)),
    }
    if topic_classifier(model) is not None:
        requests["topics"] = examples(plain)
    with tf.io.TFRecordWriter(str(version / WARMUP_FILE)) as writer:
        for signature, inputs in requests.items():
            log = PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, value in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
            writer.write(log.SerializeToString())


def _spread(ids: Ids) -> list[bytes]:
    return [item.encode() for item in ids[:: -(-len(ids) // _HISTORY)]]
