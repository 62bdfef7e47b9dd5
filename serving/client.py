"""Ask a server, ours or TF Serving, for one user's recommendations."""

from collections.abc import Mapping

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub


def recommend(
    address: str, model_name: str, history: Mapping[str, float], k: int = 10, timeout: float = 30
) -> list[tuple[str, float]]:
    """The best `k` items and their scores for a history of `item id -> weight`."""
    request = PredictRequest(model_spec={"name": model_name, "signature_name": "recommend"})
    inputs = {
        # A batching TF Serving cannot pad an empty row, so each ends in a placeholder.
        "item_ids": np.array([[*history, ""]], object),
        "weights": np.array([[*history.values(), 0]], np.float32),
        "length": np.array([len(history)], np.int32),
        "k": np.array([k], np.int32),
    }
    for name, value in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        outputs = PredictionServiceStub(channel).Predict(request, timeout).outputs
    items, scores, count = (
        tf.make_ndarray(outputs[name])[0] for name in ("item_ids", "scores", "count")
    )
    return [(items[place].decode(), float(scores[place])) for place in range(count)]
