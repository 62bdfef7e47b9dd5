import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tensorflow as tf
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from implicitce import InputError
from implicitce.serving.servable import Servable
from implicitce.serving.server.loading import Loader

QUICK = {"file_system_poll_wait_seconds": 0.02, "max_num_load_retries": 0}


@pytest.fixture
def loads(monkeypatch):
    """The versions that were tried, in order."""
    tried, load = [], Loader.load

    def watched(self, name, folder):
        tried.append(int(folder.name))
        return load(self, name, folder)

    monkeypatch.setattr(Loader, "load", watched)
    return tried


def test_no_request_fails_across_swaps_and_a_corrupt_version(
    serving, shelf, answering, states, eventually
):
    done = threading.Event()

    def keep_asking():
        seen = []
        while not done.is_set():
            seen.append(answering(caller))
        return [*seen, answering(caller)]

    with serving(shelf.publish(1), **QUICK) as caller, ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(4)]
        try:
            shelf.publish(2)
            eventually(lambda: states(caller)[1] == "END")
            shelf.publish(3, broken=True)
            eventually(lambda: states(caller).get(3) == "END (error)")
            assert answering(caller) == 2
            shelf.publish(4)
            eventually(lambda: states(caller)[2] == "END")
        finally:
            done.set()
        for client in clients:
            assert set(client.result()) == {1, 2, 4}
            assert client.result() == sorted(client.result())
        assert states(caller) == {1: "END", 2: "END", 3: "END (error)", 4: "AVAILABLE"}


def test_an_old_version_is_closed_after_its_last_call(
    serving, shelf, states, eventually, runs, monkeypatch
):
    closed, close = [], Servable.close
    monkeypatch.setattr(Servable, "close", lambda self: closed.append(close(self)))
    with serving(shelf.publish(1), **QUICK) as caller:
        runs.gate.clear()
        call = caller.stub.Predict.future(caller.request(x=[7.0]), 60)
        eventually(lambda: runs.feeds)
        shelf.publish(2)
        eventually(lambda: states(caller) == {1: "UNLOADING", 2: "AVAILABLE"})
        assert not closed
        runs.gate.set()
        assert call.result().outputs["y"].float_val == [7]
        eventually(lambda: states(caller)[1] == "END")
        assert len(closed) == 1


def test_deleting_versions_rolls_back_and_then_unloads(serving, shelf, answering, eventually):
    with serving(shelf.publish(1, 2), **QUICK) as caller:
        health = HealthStub(caller.channel)
        watch = health.Watch(HealthCheckRequest(), 60)
        assert next(watch).status == HealthCheckResponse.SERVING
        shelf.remove(2)
        eventually(lambda: answering(caller) == 1)
        shelf.remove(1)
        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        assert answering(caller) == "NOT_FOUND"
        shelf.publish(3)
        assert next(watch).status == HealthCheckResponse.SERVING
        assert answering(caller) == 3


def test_a_base_path_that_vanishes_leaves_the_model_serving(
    serving, shelf, answering, eventually, caplog
):
    with serving(shelf.publish(1), **QUICK) as caller:
        shelf.path.rename(shelf.path.with_name("unmounted"))
        eventually(lambda: "Cannot read" in caplog.text)
        assert answering(caller) == 1


def test_start_up_passes_over_a_broken_version_until_it_is_whole(
    serving, shelf, answering, states, eventually, loads
):
    shelf.publish(1)
    retries = {"max_num_load_retries": 2, "load_retry_interval_micros": 1000}
    with serving(shelf.publish(2, broken=True), **QUICK | retries) as caller:
        assert answering(caller) == 1
        eventually(lambda: states(caller) == {1: "AVAILABLE", 2: "END (error)"})
        assert loads == [2, 1, 2, 2]
        shelf.repair(2)
        eventually(lambda: answering(caller) == 2)


def test_a_version_that_grows_while_it_loads_is_loaded_again(
    serving, shelf, answering, eventually, loads, monkeypatch
):
    load = Loader.load

    def while_copying(self, name, folder):
        if folder.name == "2" and not (folder / "late").exists():
            (folder / "late").touch()
        return load(self, name, folder)

    monkeypatch.setattr(Loader, "load", while_copying)
    with serving(shelf.publish(1, 2), **QUICK) as caller:
        eventually(lambda: answering(caller) == 2)
        assert loads == [2, 1, 2]


def test_start_up_waits_for_a_first_version(serving, shelf, answering, eventually, caplog):
    def publish_late():
        eventually(lambda: "waiting for one" in caplog.text)
        shelf.publish(1)

    threading.Thread(target=publish_late).start()
    with serving(shelf.path, **QUICK) as caller:
        assert answering(caller) == 1


def test_a_path_without_a_usable_version_is_explained(serving, shelf, tmp_path):
    (tmp_path / "serving").mkdir()
    (tmp_path / "serving" / str(2**63)).mkdir()  # no int64, so no version
    for path, cause in [
        (tmp_path / "absent", "no such folder"),
        (tmp_path, "did you mean"),
        (tmp_path / "serving", "no numbered version"),
        (shelf.publish(1, broken=True), "cannot load"),
        (shelf.path / "1", "the folder above"),
    ]:
        with pytest.raises(InputError, match=cause), serving(path, file_system_poll_wait_seconds=0):
            pass


def test_tags_choose_the_graph(serving, tmp_path):
    builder = tf.compat.v1.saved_model.Builder(str(tmp_path / "1"))
    for tags, factor in [(["serve"], 2.0), (["serve", "other"], 3.0)]:
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            x = tf.compat.v1.placeholder(tf.float32)
            signature = tf.compat.v1.saved_model.predict_signature_def({"x": x}, {"y": x * factor})
            if factor == 2:
                builder.add_meta_graph_and_variables(session, tags, {"times": signature})
            else:
                builder.add_meta_graph(tags, {"times": signature})
    builder.save()
    with serving(tmp_path, saved_model_tags="serve,other") as caller:
        assert caller.ask("times", x=1.0)["y"] == 3
