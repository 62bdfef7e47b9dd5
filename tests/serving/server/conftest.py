import os
import shutil
import threading
import time

import grpc
import numpy as np
import pytest
import tensorflow as tf
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus

from implicitce.serving.servable import Servable


class Shelf:
    """A base path, and versions to put on it: version `n` multiplies by `n`."""

    def __init__(self, path, stock):
        self.path, self._stock = path, stock
        path.mkdir()

    def publish(self, *versions, broken=False, extra=None):
        for version in versions:
            draft = self.path / "draft"
            shutil.copytree(self._stock / str(version), draft)
            if broken:
                os.truncate(draft / "variables/variables.data-00000-of-00001", 1)
            for name, content in (extra or {}).items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(content)
            draft.rename(self.path / str(version))
        return self.path

    def repair(self, version):
        shutil.copytree(self._stock / str(version), self.path / str(version), dirs_exist_ok=True)

    def remove(self, version):
        shutil.rmtree((self.path / str(version)).rename(self.path / "removed"))


@pytest.fixture(scope="session")
def multipliers(tmp_path_factory):
    base = tmp_path_factory.mktemp("multipliers")
    module = tf.Module()
    module.factor = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec(None, tf.float32)])
    def times(x):
        return {"y": tf.debugging.check_numerics(x, "x") * module.factor}

    @tf.function(input_signature=[tf.TensorSpec(None, tf.float32)] * 2)
    def total(x, other):
        return {"total": tf.reduce_sum(x) + tf.reduce_sum(other)}

    for version in range(1, 6):
        module.factor.assign(version)
        tf.saved_model.save(
            module, str(base / str(version)), {"serving_default": times, "total": total}
        )
    return base


@pytest.fixture
def shelf(tmp_path, multipliers):
    return Shelf(tmp_path / "models", multipliers)


@pytest.fixture
def text_file(tmp_path):
    def write(text, name="config"):
        (tmp_path / "draft.txt").write_text(text)
        return (tmp_path / "draft.txt").replace(tmp_path / name)

    return write


@pytest.fixture(scope="session")
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    return wait


@pytest.fixture(scope="session")
def states():
    """Each version's state, with " (error)" if it has one."""

    def read(caller, name="model"):
        reply = caller.models.GetModelStatus(GetModelStatusRequest(model_spec={"name": name}), 60)
        return {
            entry.version: ModelVersionStatus.State.Name(entry.state)
            + " (error)" * bool(entry.status.error_code)
            for entry in reply.model_version_status
        }

    return read


@pytest.fixture(scope="session")
def answering():
    """The version of a `shelf` that answers a model spec, or the name of the refusal's code."""

    def ask(caller, **spec):
        request = caller.request(x=np.float32([1]))
        request.model_spec.MergeFrom(type(request.model_spec)(**spec))
        try:
            reply = caller.send(request)
        except grpc.RpcError as error:
            return error.code().name
        assert reply.outputs["y"].float_val == [reply.model_spec.version.value]
        return reply.model_spec.version.value

    return ask


class Runs:
    """Records what reaches a graph. While `gate` is clear, runs wait there before they go on."""

    def __init__(self):
        self.feeds, self.gate = [], threading.Event()
        self.gate.set()

    @property
    def rows(self):
        return [len(next(iter(feeds.values()))) for feeds in self.feeds]

    def settle(self, caller):
        """Return once the server has taken in the small calls that `caller` has begun."""
        for _ in range(5):
            caller.models.GetModelStatus(GetModelStatusRequest(model_spec={"name": "model"}), 60)


@pytest.fixture
def runs(monkeypatch):
    runs, call = Runs(), Servable.call

    def watched(self, name, feeds, fetches=()):
        runs.feeds.append(dict(feeds))
        assert runs.gate.wait(30)
        return call(self, name, feeds, fetches)

    monkeypatch.setattr(Servable, "call", watched)
    return runs
