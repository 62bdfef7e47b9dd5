"""The client against our server, and against a stand-in for a batching TF Serving."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from implicitce.serving import client as package
from implicitce.serving.client import Client, Query, ServingError, StatusCode, Tls

ODD = 'é "a"/versions/1:predict?%41#\n'


class Batching(prediction_service_pb2_grpc.PredictionServiceServicer):
    """Each request meets a wider one with a larger `k`, and is answered in `tensor_content`."""

    def __init__(self, version):
        self.model = tf.saved_model.load(str(version))

    def Predict(self, request, context):
        inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        (rows,) = {len(value) for value in inputs.values()}
        assert not request.output_filter
        merged = {}
        for name, value in inputs.items():
            if value.ndim == 2:
                value = np.hstack([value, np.full((rows, 5), value.flat[0], value.dtype)])
            other = {"k": [99], "examples": [Query(["x"] * 99, 99).example()]}.get(name, value[:1])
            merged[name] = tf.constant(np.concatenate([value, np.array(other, value.dtype)]))
        response = predict_pb2.PredictResponse(model_spec={"version": {"value": 1}})
        for name, value in self.model.signatures[request.model_spec.signature_name](
            **merged
        ).items():
            content = tf.io.serialize_tensor(value[:rows]).numpy()
            response.outputs[name].CopyFrom(TensorProto.FromString(content))
        return response


@pytest.fixture(scope="module")
def server(serving, exported, small_models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_versions")
    for version in ("0", "1"):
        shutil.copytree(exported.stock, folder / version)
    (folder / "config").write_text(f"""model_config_list {{ config {{
        name: "model" base_path: "{folder}" model_platform: "tensorflow"
        model_version_policy {{ all {{}} }} version_labels {{ key: "stable" value: 0 }} }}
        config {{ name: {json.dumps(ODD, ensure_ascii=False)} base_path: "{small_models}"
        model_platform: "tensorflow" version_labels {{ key: "../?#%2F" value: 10 }} }} }}""")
    flags = {"allow_version_labels_for_unavailable_models": True, "rest_api_port": -1}
    with serving(model_config_file=folder / "config", **flags) as caller:
        yield caller.server


@pytest.fixture(scope="module")
def addresses(server, exported):
    stand_in, service = grpc.server(ThreadPoolExecutor(2)), Batching(exported.stock)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, stand_in)
    port = stand_in.add_insecure_port("127.0.0.1:0")
    stand_in.start()
    rest = f"http://127.0.0.1:{server.rest_port}"
    yield {"grpc": server.address, "rest": rest, "batching": f"127.0.0.1:{port}"}
    stand_in.stop(None)


@pytest.fixture(params=["grpc", "rest", "batching"])
def client(request, addresses):
    with Client(addresses[request.param], "model", batch_size=3, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def histories(model):
    ids = list(model.scorer.input_ids)
    return [{item: 1.0 + n for n, item in enumerate(ids[10 * i : 11 * i])} for i in range(1, 9)]


def frame(history):
    return pd.DataFrame({"user_id": "u", "item_id": history.keys(), "weight": history.values()})


def scores(model, history):
    return model.recommend(frame(history), 10**4).set_index("item_id")["score"]


def assert_ranks(ranking, expected):
    assert ranking.item_ids == list(expected.index)
    np.testing.assert_allclose([item.score for item in ranking.items], expected, 1e-4, 1e-5)


def test_a_batch_is_split_and_keeps_its_order(client, model, histories):
    rankings = client.recommend_batch(Query(h, len(h)) for h in histories)
    for history, ranking in zip(histories, rankings, strict=True):
        assert_ranks(ranking, scores(model, history)[: len(history)])
        assert ranking.known_items == len(history)
    assert client.recommend_batch([]) == []


def test_threads_share_a_client(client, histories):
    alone = [client.recommend(history).item_ids for history in histories]
    with ThreadPoolExecutor(8) as pool:
        assert [r.item_ids for r in pool.map(client.recommend, histories * 4)] == alone * 4


def test_lists_empty_histories_and_odd_weights(client, model, histories):
    a, b, c = histories[2]
    assert_ranks(client.recommend([a, b, a, "é"]), scores(model, {a: 2, b: 1})[:10])
    odd = client.recommend({a: 1e300, b: float("nan"), c: -1})
    assert_ranks(odd, scores(model, {a: 1e12})[:10])
    empty = client.recommend([])
    assert (empty.known_items, len(empty.items)) == (0, 10)


def test_filters(client, model, histories):
    history = histories[3]
    everything = scores(model, history)
    ids = everything.index
    queries = [
        Query(history, 4, exclude=ids[:200]),
        Query(history, 4),
        Query(history, allow=ids[5:9], exclude=[ids[6]]),
        Query(history, allow=[]),
    ]
    expected = [everything[200:204], everything[:4], everything.iloc[[5, 7, 8]], everything[:0]]
    for ranking, best in zip(client.recommend_batch(queries), expected, strict=True):
        assert_ranks(ranking, best)


def test_embed_explain_and_similar_items(client, model, histories):
    history = histories[4]
    embedding = client.embed(history)
    np.testing.assert_allclose(
        embedding.vector, model.embed(frame(history)).iloc[0, 1:].tolist(), 1e-4, 1e-5
    )
    assert (embedding.space, embedding.known_items) == (model.embedding_space, 5)

    ((item, score),) = client.recommend(history, 1).items
    ((_, unprompted),) = client.recommend([], allow=[item]).items
    parts = dict(client.explain(history, item).contributions)
    assert parts.keys() == history.keys()
    assert sum(parts.values()) == pytest.approx(score - unprompted, abs=1e-4)
    assert [part.id for part in client.explain(history, item, 2).contributions] == list(parts)[:2]

    similar = client.similar_items([item], 5).item_ids
    assert len(set(similar) - {item}) == 5
    assert client.similar_items([item], 4, exclude=similar[:1]).item_ids == similar[1:]


@pytest.mark.parametrize(
    ("choice", "over_grpc", "over_rest"),
    [({}, 1, None), ({"version": 0}, 0, 0), ({"label": "stable"}, 0, None)],
)
def test_versions_and_labels(addresses, choice, over_grpc, over_rest):
    for protocol, version in {"grpc": over_grpc, "rest": over_rest}.items():
        with Client(addresses[protocol], "model", timeout=60, **choice) as client:
            assert client.embed([]).version == version


@pytest.mark.parametrize("protocol", ["grpc", "rest"])
@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"model_name": "a b/c"}, StatusCode.NOT_FOUND),
        ({"model_name": "model", "version": 7}, StatusCode.NOT_FOUND),
        ({"model_name": "model", "label": "canary"}, StatusCode.INVALID_ARGUMENT),
    ],
)
def test_errors(addresses, protocol, options, code):
    with Client(addresses[protocol], **options) as client, pytest.raises(ServingError) as raised:
        client.recommend([], timeout=60)
    assert raised.value.code() == code


@pytest.mark.parametrize("protocol", ["grpc", "rest"])
def test_a_models_name_and_label_stay_text(addresses, protocol):
    """Only the model of that very name has these signatures."""
    client = Client(addresses[protocol], ODD, label="../?#%2F", timeout=60)
    with client, pytest.raises(ServingError, match="the model has: serving_default, shout"):
        client.embed([])


def test_a_request_that_is_too_large_is_refused(addresses):
    for protocol in ("grpc", "rest"):
        client = Client(addresses[protocol], "model", timeout=60)
        with client, pytest.raises(ServingError) as raised:
            client.recommend(["x" * 2**24])
        assert raised.value.code() == StatusCode.RESOURCE_EXHAUSTED


def test_the_one_shot_call_is_not_refused_past_the_limits(server, model, histories):
    history = histories[2] | dict.fromkeys(map(str, range(10_000)), 1.0)
    found = package.recommend(server.address, "model", history, 10**6)
    assert dict(found) == pytest.approx(scores(model, histories[2]).to_dict(), abs=1e-4)


def test_mutual_tls(serving, exported, tls, tmp_path):
    files = {"server_key": tls.key, "server_cert": tls.certificate, "custom_ca": tls.ca}
    lines = [f"{name}: {json.dumps(file.read_text())}" for name, file in files.items()]
    (tmp_path / "ssl").write_text("\n".join([*lines, "client_verify: true"]))
    with serving(exported.stock.parent, ssl_config_file=tmp_path / "ssl") as caller:
        with Client(caller.address, "model", tls=tls, timeout=60) as client:
            assert len(client.recommend([]).items) == 10
        for lacking in (None, Tls(), Tls(tls.ca)):
            refused = Client(caller.address, "model", tls=lacking, retries=0, timeout=60)
            with refused, pytest.raises(ServingError, match="UNAVAILABLE"):
                refused.recommend([])


def newest_python():
    """`IMPLICITCE_CLIENT_PYTHON`, or else the newest on the PATH or in pyenv."""
    if chosen := os.environ.get("IMPLICITCE_CLIENT_PYTHON"):
        return chosen
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [
        path for folder in os.get_exec_path() for path in Path(folder).glob("python3.[1-9][0-9]")
    ]
    found = [path for path in found if not path.is_relative_to(pyenv)]  # its shims may be dead
    found += pyenv.glob("versions/*/bin/python3.[1-9][0-9]")
    return max(found, key=lambda path: path.name, default=sys.executable)


ALONE = """
import importlib.metadata, importlib.resources, json, sys
from implicitce_client import Client

history, addresses = json.load(sys.stdin)
assert importlib.resources.files("implicitce_client").joinpath("py.typed").is_file()
answers = []
for address in addresses:
    with Client(address, "model", timeout=60) as client:
        first = client.recommend(history, 1).item_ids
        answers.append(first + client.recommend(history, 4, exclude=first).item_ids)
print(json.dumps([answers, [one.name for one in importlib.metadata.distributions()]]))
"""


def test_it_installs_alone_on_the_newest_python(addresses, model, histories, tmp_path):
    uv, python = Path(sys.executable).with_name("uv"), tmp_path / "venv/bin/python"
    if not uv.exists():
        pytest.skip("uv is not in this environment")
    source = shutil.copytree(package.__path__[0], tmp_path / "source")
    subprocess.run([uv, "venv", "-q", "-p", newest_python(), tmp_path / "venv"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", python, source], check=True)
    job = json.dumps([histories[2], list(addresses.values())])
    command = [python, "-I", "-W", "error", "-c", ALONE]
    done = subprocess.run(command, input=job, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answers, installed = json.loads(done.stdout)
    assert answers == [list(scores(model, histories[2]).index[:5])] * 3
    assert set(installed) <= {"implicitce-client", "grpcio", "protobuf", "typing_extensions"}
