"""Clients that know a server only by its addresses and by TF Serving's published stubs."""

import json
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple

import grpc
import pytest
import tensorflow as tf
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

TIMEOUT = 60

# Marks a case in which the embedded server differs from TF Serving on purpose.
ours_only = pytest.mark.usefixtures("embedded_server")


class Grpc:
    def __init__(self, channel):
        self.prediction, self.models = PredictionServiceStub(channel), ModelServiceStub(channel)

    @staticmethod
    def request(signature="", model="affine", **inputs):
        request = PredictRequest(model_spec={"name": model, "signature_name": signature})
        for name, value in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
        return request

    def send(self, request):
        return self.prediction.Predict(request, TIMEOUT)

    def ask(self, signature="", model="affine", **inputs):
        outputs = self.send(self.request(signature, model, **inputs)).outputs
        return {name: tf.make_ndarray(tensor).tolist() for name, tensor in outputs.items()}

    def status(self, **spec):
        request = GetModelStatusRequest(model_spec=spec or None)
        return self.models.GetModelStatus(request, TIMEOUT).model_version_status

    def metadata(self, fields=("signature_def",), **spec):
        request = GetModelMetadataRequest(model_spec=spec or None, metadata_field=fields)
        return self.prediction.GetModelMetadata(request, TIMEOUT)


def refusal(call, *arguments, **keywords):
    """The name of the status with which a gRPC call fails."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **keywords)
    return caught.value.code().name


class Reply(NamedTuple):
    status: int
    content_type: str
    body: bytes

    @property
    def json(self):
        assert (self.status, self.content_type) == (200, "application/json"), self.body
        return json.loads(self.body)

    @property
    def refusal(self):
        """The status, once the body is seen to be a well-formed error."""
        assert self.content_type == "application/json"
        ((key, message),) = json.loads(self.body).items()
        assert (key, type(message)) == ("error", str), self.body
        assert message
        return self.status


class Rest:
    def __init__(self, address):
        self.address = address

    def call(self, method, path, body=None, headers=()):
        with closing(HTTPConnection(self.address, timeout=TIMEOUT)) as connection:
            connection.request(method, path, body, dict(headers))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers.get_content_type(), reply.read())

    def get(self, path):
        return self.call("GET", f"/v1/models/{path}")

    def post(self, body, model="affine", headers=()):
        return self.call("POST", f"/v1/models/{model}:predict", body, headers)

    def predict(self, signature=None, model="affine", **document):
        if signature is not None:
            document["signature_name"] = signature
        return self.post(json.dumps(document), model)
