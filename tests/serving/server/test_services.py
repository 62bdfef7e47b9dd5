import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2
from grpc import StatusCode
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub
from tensorflow_serving.apis.classification_pb2 import ClassificationRequest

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


def test_bytes_that_are_no_request_are_refused(caller):
    with pytest.raises(grpc.RpcError) as caught:
        caller.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")(b"\xff", 60)
    assert caught.value.code() == StatusCode.INVALID_ARGUMENT


def test_replies_can_use_tensor_content(serving, small_models):
    with serving(small_models, enable_serialization_as_tensor_content=True) as caller:
        numbers = caller.send(caller.request(x=X, offset=X)).outputs["y"]
        assert numbers.tensor_content == np.float32([11, 22]).tobytes()
        assert not numbers.float_val
        text = caller.send(caller.request("shout", text=[["a"], ["b" * 300]])).outputs["text"]
        assert not text.string_val
        parsed = tf.io.parse_tensor(text.SerializeToString(), tf.string)
        assert parsed.numpy().tolist() == [[b"a!"], [b"b" * 300 + b"!"]]


def test_reflection_describes_every_service_and_all_that_it_imports(caller):
    def ask(**question):
        stub = ServerReflectionStub(caller.channel)
        return next(stub.ServerReflectionInfo(iter([ServerReflectionRequest(**question)]), 60))

    services = [service.name for service in ask(list_services="").list_services_response.service]
    assert {"tensorflow.serving.PredictionService", "grpc.health.v1.Health"} < set(services)
    questions, files = [{"file_containing_symbol": name} for name in services], set()
    while questions:
        content = ask(**questions.pop()).file_descriptor_response.file_descriptor_proto[0]
        imports = set(descriptor_pb2.FileDescriptorProto.FromString(content).dependency)
        questions += [{"file_by_filename": name} for name in imports - files]
        files |= imports
    assert "tensorflow/core/framework/tensor.proto" in files
