"""Ask a server, ours or TF Serving, for one user's recommendations or topics."""

from collections.abc import Mapping

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from implicitce.interactions.arrays import Array
from implicitce.serving.requests import serialize_example


def recommend(
    address: str, model_name: str, history: Mapping[str, float], k: int = 10, timeout: float = 30
) -> list[tuple[str, float]]:
    """The best `k` items and their scores for a history of `item id -> weight`."""
    inputs = {
        # A batching TF Serving cannot pad an empty row, so each ends in a placeholder.
        "item_ids": np.array([[*history, ""]], object),
        "weights": np.array([[*history.values(), 0]], np.float32),
        "length": np.array([len(history)], np.int32),
        "k": np.array([k], np.int32),
    }
    row = _predict(address, model_name, "recommend", inputs, timeout)
    return [(row["item_ids"][n].decode(), float(row["scores"][n])) for n in range(row["count"])]


def topics(
    address: str, model_name: str, history: Mapping[str, float], timeout: float = 30
) -> list[tuple[str, float]]:
    """Every topic and its probability, the likeliest first."""
    example = serialize_example([item.encode() for item in history], history.values())
    row = _predict(
        address, model_name, "topics", {"examples": np.array([example], object)}, timeout
    )
    order = np.argsort(-row["probabilities"], kind="stable")
    return [(row["topics"][n].decode(), float(row["probabilities"][n])) for n in order]


def _predict(
    address: str, model_name: str, signature: str, inputs: Mapping[str, Array], timeout: float
) -> dict[str, Array]:
    """The first row of each output."""
    request = PredictRequest(model_spec={"name": model_name, "signature_name": signature})
    for name, value in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        outputs = PredictionServiceStub(channel).Predict(request, timeout).outputs
    return {name: tf.make_ndarray(tensor)[0] for name, tensor in outputs.items()}
