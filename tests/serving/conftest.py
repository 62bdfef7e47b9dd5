import gc
from contextlib import closing, contextmanager
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
import tensorflow as tf
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from implicitce import ImplicitCE, Like2Vec
from implicitce.interactions.synthetic import generate
from implicitce.models.topics import TopicClassifier
from implicitce.serving.export import export
from implicitce.serving.servable import Servable
from implicitce.serving.server import ServerSettings, start_server
from implicitce.serving.settings import IndexSettings


class Caller:
    """A client made of nothing but TF Serving's published stubs."""

    def __init__(self, channel, address):
        self.stub = PredictionServiceStub(channel)
        self.models = ModelServiceStub(channel)
        self.channel, self.address = channel, address

    def request(self, signature="", **inputs):
        request = PredictRequest(model_spec={"name": "model", "signature_name": signature})
        for name, value in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
        return request

    def send(self, request):
        return self.stub.Predict(request, 60)

    def ask(self, signature="", **inputs):
        outputs = self.send(self.request(signature, **inputs)).outputs
        return {name: tf.make_ndarray(tensor) for name, tensor in outputs.items()}


@contextmanager
def _connect(address):
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
    with grpc.insecure_channel(address, options) as channel:
        yield Caller(channel, address)


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """As in `implicitce serve`: the collection after each load need not walk TensorFlow."""
    gc.freeze()
    yield
    gc.collect()
    gc.unfreeze()


@pytest.fixture(scope="session")
def connect():
    return _connect


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serve(base_path=None, **flags):
        settings = ServerSettings(model_base_path=base_path, model_name="model", port=0, **flags)
        with start_server(settings) as server, _connect(server.address) as caller:
            caller.server = server
            yield caller

    return serve


@pytest.fixture(scope="session")
def small_models(tmp_path_factory):
    """A base path whose version `n` multiplies by `n`."""
    base = tmp_path_factory.mktemp("small_models")
    vector = tf.TensorSpec([None], tf.float32)

    def save(name, factor):
        module = tf.Module()
        module.factor = tf.Variable(factor)

        @tf.function(input_signature=[vector, vector])
        def affine(x, offset):
            return {"y": x * module.factor + offset, "total": tf.reduce_sum(x)}

        @tf.function(input_signature=[tf.TensorSpec(None, tf.string)])
        def shout(text):
            return {"text": text + "!"}

        tf.saved_model.save(module, str(base / name), {"serving_default": affine, "shout": shout})

    save("9", 9.0)
    save("0010", 10.0)
    (base / "11.partial").mkdir()
    return base


@pytest.fixture(scope="session")
def export_to(tmp_path_factory):
    """Export a model; gives the two version folders and the index's report."""

    def write(model, histories, **settings):
        root = tmp_path_factory.mktemp("export")
        stock, scann = root / "serving" / "1", root / "serving_scann" / "1"
        report = export(model, histories, stock, scann, IndexSettings(**settings))
        return SimpleNamespace(stock=stock, scann=scann, report=report)

    return write


@pytest.fixture(scope="session")
def exported(export_to, model, split):
    return export_to(model, split.known.auxiliary)


@pytest.fixture(scope="session")
def large(export_to):
    """A model with topics and enough items for a partitioned index, and users it has never met."""
    data = generate(users=2400, auxiliary_items=1600, target_items=6000, items_per_user=20)
    known, new = slice(2000), slice(2000, None)
    model = ImplicitCE(dimensions=32, units=64, epochs=4)
    model.fit(data.auxiliary.take(known).to_table(), data.target.take(known).to_table())
    arrays = {"topic_kernel": np.eye(32, 2), "topic_bias": [0, 1]}
    model.classifier = TopicClassifier(np.array(["chess", "日本語"], object), arrays)
    folders = export_to(model, data.auxiliary.take(known), partition_from=1000, sample_users=500)
    return SimpleNamespace(model=model, new_users=data.auxiliary.take(new), **vars(folders))


@pytest.fixture(scope="session")
def large_servers(large, serving):
    """A caller of each of its exports. Loading is slow, so all who can share these."""
    with (
        serving(large.stock.parent) as stock,
        serving(large.scann.parent, rest_api_port=-1) as scann,
    ):
        yield {"stock": stock, "scann": scann}


@pytest.fixture(scope="session")
def large_graphs(large):
    """Its exports as TF Serving runs them: with no server's limits in front."""
    with closing(Servable(large.stock)) as stock, closing(Servable(large.scann)) as scann:
        yield {"stock": stock, "scann": scann}


@pytest.fixture(scope="session")
def small_like2vec(export_to, synthetic):
    """Its index has no partitions."""
    model = Like2Vec(dimensions=16, walks=4).fit(synthetic.target)
    folders = export_to(model, synthetic.target, sample_users=100)
    return SimpleNamespace(model=model, users=synthetic.target, **vars(folders))
