"""Ports, TLS, flags and shutdown."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictResponse

from implicitce import InputError
from implicitce.serving.server import ServerSettings, start_server

PREDICT = "/tensorflow.serving.PredictionService/Predict"
SERVE = [os.path.join(os.path.dirname(sys.executable), "implicitce"), "serve"]


def health(caller, service=""):
    call = HealthStub(caller.channel).Check.future(HealthCheckRequest(service=service), 60)
    if call.exception():
        return call.code().name
    return HealthCheckResponse.ServingStatus.Name(call.result().status)


def test_health_knows_its_services_and_can_be_turned_off(serving, multipliers):
    with serving(multipliers) as caller:
        for name in ("", "PredictionService", "tensorflow.serving.ModelService"):
            assert health(caller, name) == "SERVING"
        assert health(caller, "other") == "NOT_FOUND"
        assert caller.server.rest_port is None
    with serving(multipliers, enable_grpc_healthcheck_service=False) as caller:
        assert health(caller) == "UNIMPLEMENTED"


@pytest.mark.parametrize("flag", ["port", "rest_api_port"])
def test_a_busy_port_is_an_error(serving, multipliers, flag):
    with serving(multipliers) as caller:
        ports = {"port": 0, flag: caller.server.port}
        settings = ServerSettings(model_base_path=multipliers, **ports)
        with pytest.raises(InputError, match="in use"), start_server(settings):
            pass


def test_a_call_that_outlasts_the_drain_is_cut_off(serving, connect, multipliers, runs, eventually):
    with ExitStack() as running, ThreadPoolExecutor() as pool:
        address = running.enter_context(serving(multipliers, drain_seconds=0.1)).address
        with connect(address) as caller:
            runs.gate.clear()
            call = caller.stub.Predict.future(caller.request(x=[1.0]), 60)
            eventually(lambda: runs.feeds)
            stopping = pool.submit(running.pop_all().close)
            assert call.code() in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)
            runs.gate.set()
            stopping.result()


@pytest.fixture(scope="module")
def identities(tmp_path_factory):
    """Self-signed keys and certificates."""
    folder, pairs = tmp_path_factory.mktemp("tls"), {}
    for name in ("server", "client", "stranger"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
            f"-keyout key -out cert -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        pairs[name] = (folder / "key").read_bytes(), (folder / "cert").read_bytes()
    return pairs


@pytest.mark.parametrize("verify", [False, True])
def test_tls_lets_in_only_the_right_clients(serving, multipliers, identities, text_file, verify):
    def gets_in(*identity):
        credentials = grpc.ssl_channel_credentials(certificate, *identity)
        options = [("grpc.enable_http_proxy", 0)]
        with grpc.secure_channel(plain.address, credentials, options) as channel:
            request = GetModelStatusRequest(model_spec={"name": "model"})
            return not ModelServiceStub(channel).GetModelStatus.future(request, 60).exception()

    key, certificate = identities["server"]
    pems = {"server_key": key, "server_cert": certificate, "custom_ca": identities["client"][1]}
    text = " ".join(f"{name}: {json.dumps(pem.decode())}" for name, pem in pems.items())
    config = text_file(f"{text} client_verify: {verify}")
    with serving(multipliers, ssl_config_file=config) as plain:
        assert health(plain) == "UNAVAILABLE"
        assert gets_in(*identities["client"])
        assert gets_in() == gets_in(*identities["stranger"]) == (not verify)


@pytest.mark.parametrize(
    ("flag", "text", "cause"),
    [
        ("ssl_config_file", 'server_key: "SECRET', "not a text SSLConfig"),
        ("ssl_config_file", 'server_key: "SECRET"', "both needed"),
        ("ssl_config_file", 'server_key: "a" server_cert: "b" client_verify: true', "custom_ca"),
        ("ssl_config_file", 'server_key: "SECRET" server_cert: "b"', "not valid PEM"),
        ("monitoring_config_file", 'prometheus_config { path: "metrics" }', "start with /"),
        ("monitoring_config_file", 'prometheus_config { path: "/{a" }', "hold none of"),
        ("model_config_file", None, "No such file"),
    ],
)
def test_a_faulty_file_stops_the_start(
    serving, multipliers, text_file, tmp_path, flag, text, cause
):
    file = tmp_path / "absent" if text is None else text_file(text)
    with pytest.raises(InputError, match=cause) as caught, serving(multipliers, **{flag: file}):
        pass
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--port=1", "--model_base_path or --model_config_file"),
        ("--model_base_path=x --batching_parameters_file=y", "needs --enable_batching"),
        ("--model_base_path=x --batching_parameters_file=y --enable_batching=false", "needs"),
        ("--model_base_path=x --enable_batching=perhaps", "enable_batching"),
        ("--enable_batching --model_base_path x --rest_api_port=8500", "must differ"),
    ],
)
def test_faulty_flags_are_named(flags, cause):
    done = subprocess.run([*SERVE, *flags.split()], capture_output=True, text=True)
    assert done.returncode == 2
    assert cause in done.stderr


@contextmanager
def command(folder, *flags):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*SERVE, *flags], cwd=folder, **pipes) as server:
        try:
            yield server
        finally:
            server.kill()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_command_serves_on_loopback_and_drains(connect, shelf, runs, stop):
    go_on = threading.Event()

    def slowly():  # keeps its call in flight
        go_on.wait(60)
        yield request.SerializeToString()

    flags = (
        "--model_base_path models --model_name=model --port 0 --rest_api_port=-1 "
        "--enable_batching --enable_model_warmup=false --ssl_config_file= --drain_seconds=60"
    )
    with command(shelf.publish(2).parent, *flags.split()) as server:
        addresses = [server.stdout.readline().split()[-1] for _ in ("gRPC", "REST")]
        assert all(address.startswith("127.0.0.1:") for address in addresses)
        with connect(addresses[0]) as caller:
            request = caller.request(x=[7.0])
            call = caller.channel.stream_unary(PREDICT).future(slowly(), 60)
            watch = HealthStub(caller.channel).Watch(HealthCheckRequest(), 60)
            assert next(watch).status == HealthCheckResponse.SERVING
            runs.settle(caller)
            server.send_signal(stop)
            assert [reply.status for reply in watch] == [HealthCheckResponse.NOT_SERVING]
            assert health(caller) == "NOT_SERVING"
            assert caller.stub.Predict.future(request, 60).code() == StatusCode.UNAVAILABLE
            go_on.set()
            assert PredictResponse.FromString(call.result()).outputs["y"].float_val == [14]
        assert server.wait(60) == 0
        assert not server.stdout.read()
