import os
import shutil
import signal
import subprocess
import sys

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from tensorflow_serving.apis.classification_pb2 import ClassificationRequest

from implicitce import InputError
from implicitce.serving.server import ServerSettings, start_server

X = np.array([1, 2], np.float32)


@pytest.fixture(scope="module")
def caller(serving, small_models):
    with serving(small_models) as caller:
        yield caller


def refusal(caller, request):
    with pytest.raises(grpc.RpcError) as caught:
        caller.send(request)
    return caught.value


@pytest.mark.parametrize(("name", "version"), [("cpu", 123), ("tf2_cpu", 123), ("2_versions", 124)])
def test_tf_servings_own_models_give_its_answers(serving, real_data, name, version):
    with serving(real_data / "half_plus_two" / f"saved_model_half_plus_two_{name}") as caller:
        reply = caller.send(caller.request(x=[2.0]))  # rank 1, though two signatures say 2
        assert reply.outputs["y"].float_val == [3.0]
        assert reply.model_spec.version.value == version
        if name == "tf2_cpu":
            assert caller.ask()["y"].tolist() == [2.0]  # from the signature's default


def test_the_reply_names_the_newest_version_and_the_default_signature(caller):
    reply = caller.send(caller.request(x=X, offset=X))
    spec = reply.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == ("model", 10, "serving_default")
    assert {name: list(tensor.float_val) for name, tensor in reply.outputs.items()} == {
        "y": [11, 22],
        "total": [3],
    }


def test_a_version_and_outputs_can_be_chosen(caller):
    request = caller.request(x=X, offset=X)
    request.model_spec.version.value = 10
    request.output_filter.append("total")
    assert list(caller.send(request).outputs) == ["total"]


def test_scalars_and_messages_past_grpcs_default_limit_pass(caller):
    text = b"\0" * 5_000_000
    assert caller.ask("shout", text=text)["text"].item() == text + b"!"


def _unknown_label_on_unknown_model(request):
    request.model_spec.name, request.model_spec.version_label = "other", "stable"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda r: setattr(r.model_spec, "name", "other"), "NOT_FOUND"),
        (lambda r: setattr(r.model_spec.version, "value", 9), "NOT_FOUND"),
        (lambda r: setattr(r.model_spec.version, "value", 0), "NOT_FOUND"),
        (_unknown_label_on_unknown_model, "INVALID_ARGUMENT"),
        (lambda r: r.ClearField("model_spec"), "INVALID_ARGUMENT"),
        (lambda r: setattr(r.model_spec, "name", ""), "INVALID_ARGUMENT"),
        (lambda r: setattr(r.model_spec, "signature_name", "other"), "FAILED_PRECONDITION"),
        (
            lambda r: setattr(r.model_spec, "signature_name", "__saved_model_init_op"),
            "INVALID_ARGUMENT",
        ),
        (lambda r: r.inputs.pop("x"), "INVALID_ARGUMENT"),
        (lambda r: r.inputs["extra"].CopyFrom(r.inputs["x"]), "INVALID_ARGUMENT"),
        (lambda r: setattr(r.inputs["x"], "dtype", 3), "INVALID_ARGUMENT"),
        (lambda r: setattr(r.inputs["x"], "tensor_content", b"123"), "INVALID_ARGUMENT"),
        (lambda r: r.output_filter.append("other"), "INVALID_ARGUMENT"),
        (lambda r: r.output_filter.extend(["y", "y"]), "INVALID_ARGUMENT"),
    ],
)
def test_faulty_requests_get_tf_servings_status(caller, change, code):
    request = caller.request(x=X, offset=X)
    change(request)
    assert refusal(caller, request).code() == StatusCode[code]


def test_an_error_in_the_graph_keeps_its_status(caller):
    error = refusal(caller, caller.request(x=X, offset=[1.0, 2.0, 3.0]))
    assert error.code() == StatusCode.INVALID_ARGUMENT
    assert "Incompatible shapes" in error.details()


def test_long_errors_are_cut(caller):
    details = refusal(caller, caller.request("é" * 20_000)).details()
    assert details.endswith("é...TRUNCATED")
    assert len(details.encode()) <= 1024 + len("...TRUNCATED")


def test_other_methods_are_unimplemented(caller):
    with pytest.raises(grpc.RpcError) as caught:
        caller.stub.Classify(ClassificationRequest(), 60)
    assert caught.value.code() == StatusCode.UNIMPLEMENTED


def test_a_busy_port_is_an_error(caller, small_models):
    settings = ServerSettings(model_base_path=small_models, port=caller.address.split(":")[1])
    with pytest.raises(InputError, match="in use"), start_server(settings):
        pass


def test_a_path_without_a_usable_version_is_explained(small_models, tmp_path):
    shutil.copytree(small_models / "9", tmp_path / "serving" / "1")
    (tmp_path / "serving" / "1" / "variables" / "variables.index").write_bytes(b"cut short")
    for path, cause in [
        (tmp_path / "absent", "no such folder"),
        (tmp_path, "did you mean"),
        (small_models / "9", "the folder above"),
        (tmp_path / "serving", "cannot load"),
    ]:
        settings = ServerSettings(model_base_path=path, port=0)
        with pytest.raises(InputError, match=cause), start_server(settings):
            pass


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_command_serves_on_loopback_and_stops_cleanly(connect, small_models, stop):
    program = os.path.join(os.path.dirname(sys.executable), "implicitce")
    options = ["--model_base_path", small_models, "--model_name", "model", "--port", "0"]
    with subprocess.Popen(
        [program, "serve", *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert address.startswith("127.0.0.1:")
            with connect(address) as caller:
                assert caller.ask(x=X, offset=X)["y"].tolist() == [11, 22]
            server.send_signal(stop)
            assert server.wait(60) == 0
            assert not server.stdout.read()
        finally:
            server.kill()
