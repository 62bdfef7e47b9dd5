"""The exports under TensorFlow's C++ loader, with no Python in the process."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from implicitce.components.blocking import change_blocklist
from implicitce.serving.client import Query

SCANN_OPS = Path(importlib.util.find_spec("scann").origin).parent / "scann_ops/cc/_scann_ops.so"


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    folder, wheel = tmp_path_factory.mktemp("loader"), tf.sysconfig.get_lib()
    build = ["g++", "-DNDEBUG", *tf.sysconfig.get_compile_flags(), "-o", folder / "load"]
    libraries = [*tf.sysconfig.get_link_flags(), "-l:libtensorflow_cc.so.2", f"-Wl,-rpath,{wheel}"]
    subprocess.run([*build, Path(__file__).with_name("load.cc"), *libraries], check=True)

    def answer(version, calls, *library):
        graph = GraphDef()
        for signature, inputs in calls:
            node = graph.node.add(name=signature)
            for name, value in inputs.items():
                node.attr[name].tensor.CopyFrom(tf.make_tensor_proto(value))
        (folder / "calls").write_bytes(graph.SerializeToString())
        command = [folder / "load", version, folder / "calls", folder / "answers", *library]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        nodes = GraphDef.FromString((folder / "answers").read_bytes()).node
        return [{name: tf.make_ndarray(v.tensor) for name, v in n.attr.items()} for n in nodes]

    return answer


def warm_up_calls(version):
    for record in tf.data.TFRecordDataset(str(version / "assets.extra/tf_serving_warmup_requests")):
        request = PredictionLog.FromString(record.numpy()).predict_log.request
        inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        yield request.model_spec.signature_name or "serving_default", inputs


def columns(history):
    return {"item_ids": [history], "weights": [[1.0] * len(history)], "length": [3], "k": [10]}


def best(model, history, k):
    frame = pd.DataFrame({"user_id": "u", "item_id": history})
    return model.recommend(frame, k).set_index("item_id")["score"]


def check_both_exports(loader, model, folders, blocked=()):
    history, items = list(model.scorer.input_ids[:3]), list(model.catalogue.ids[:40])
    expected = best(model, history, 10**4).drop(list(blocked))
    queries = [
        Query(history, 5, exclude=expected.index[:3]),
        Query(history, 50, allow=[*items, *blocked]),
        Query(items[:2]),
        Query([]),
    ]
    examples = [*(query.example(expected.index[0]) for query in queries), b"\xff"]
    for version, library in zip(folders, [(), (SCANN_OPS,)], strict=True):
        loaded = tf.saved_model.load(str(version))
        calls = [("recommend", columns(history)), *warm_up_calls(version)]
        calls += [(name, {"examples": examples}) for name in set(loaded.signatures) - {"recommend"}]
        answers = loader(version, calls, *library)
        for (name, inputs), answer in zip(calls, answers, strict=True):
            python = loaded.signatures[name](**{k: tf.constant(v) for k, v in inputs.items()})
            assert answer.keys() == python.keys()
            for key, values in answer.items():
                if values.dtype.kind == "f":
                    np.testing.assert_allclose(values, python[key], rtol=1e-4, atol=1e-5)
                else:
                    np.testing.assert_array_equal(values, python[key])
            if "scores" in answer:
                assert not {item.decode() for item in answer["item_ids"].flat} & set(blocked)
        found = [item.decode() for item in answers[0]["item_ids"][0]]
        np.testing.assert_allclose(answers[0]["scores"][0], expected[found], rtol=1e-4, atol=1e-5)
        if not library:
            assert found == list(expected.index[:10])
    return set(loaded.signatures)


def test_every_signature_over_a_partitioned_index_with_a_blocklist(loader, large, tmp_path):
    out = shutil.copytree(large.stock.parents[1], tmp_path / "run")
    blocked = set(best(large.model, list(large.model.scorer.input_ids[:3]), 30).index)
    version = str(change_blocklist(out, "add", blocked).version)
    folders = [out / "serving" / version, out / "serving_scann" / version]
    names = check_both_exports(loader, large.model, folders, blocked)
    assert names == {"recommend", "serving_default", "embed", "topics", "explain", "similar_items"}


def test_like2vec_and_an_index_without_partitions(loader, small_like2vec):
    check_both_exports(loader, small_like2vec.model, [small_like2vec.stock, small_like2vec.scann])


def test_without_its_ops_the_scann_export_fails_at_load_and_not_at_a_request(loader, large):
    with pytest.raises(RuntimeError, match=r"LoadSavedModel failed: .*Scann>"):
        loader(large.scann, [])
