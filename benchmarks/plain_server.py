"""The shortest gRPC server for a SavedModel: grpcio's threads and `tf.saved_model.load`.

Run: python benchmarks/plain_server.py VERSION
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import scann  # noqa: F401  (registers its ops)
import tensorflow as tf
from tensorflow_serving.apis import prediction_service_pb2_grpc as service
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse


class Predictions(service.PredictionServiceServicer):
    def __init__(self, version: str) -> None:
        self._model = tf.saved_model.load(version)

    def Predict(self, request: PredictRequest, context: grpc.ServicerContext) -> PredictResponse:
        inputs = {name: tf.constant(tf.make_ndarray(t)) for name, t in request.inputs.items()}
        outputs = self._model.signatures[request.model_spec.signature_name](**inputs)
        return PredictResponse(outputs={n: tf.make_tensor_proto(t) for n, t in outputs.items()})


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(os.cpu_count()))
    service.add_PredictionServiceServicer_to_server(Predictions(sys.argv[1]), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    server.wait_for_termination()
