"""The server under test: the embedded one, or the one at CONTRACT_GRPC and CONTRACT_REST."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from tensorflow_serving.apis import model_service_pb2, prediction_service_pb2

from . import contract_models
from .callers import TIMEOUT, Grpc, Rest


class Server(NamedTuple):
    grpc: str | None
    rest: str | None
    config: Path | None


def _foreign():
    return any(os.environ.get(name) for name in ("CONTRACT_GRPC", "CONTRACT_REST"))


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    if _foreign():
        config = os.environ.get("CONTRACT_CONFIG")
        addresses = os.environ.get("CONTRACT_GRPC"), os.environ.get("CONTRACT_REST")
        yield Server(*addresses, Path(config) if config else None)
        return

    from implicitce.serving.server import ServerSettings, start_server

    folder = tmp_path_factory.mktemp("contract")
    contract_models.write(folder, served_as=folder)
    settings = ServerSettings(
        port=0,
        rest_api_port=-1,
        model_config_file=folder / "models.config",
        monitoring_config_file=folder / "monitoring.config",
        allow_version_labels_for_unavailable_models=True,
        max_num_load_retries=0,
        enable_reload_config_request=True,
    )
    with start_server(settings) as running:
        yield Server(running.address, running.rest_address, folder / "models.config")


@pytest.fixture
def embedded_server():
    if _foreign():
        pytest.skip("the embedded server differs from TF Serving here on purpose")


@pytest.fixture(scope="package")
def rpc(server):
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
    address = server.grpc or pytest.skip("CONTRACT_GRPC is not set")
    with grpc.insecure_channel(address, options) as channel:
        yield Grpc(channel)


@pytest.fixture(scope="package")
def rest(server):
    return Rest(server.rest or pytest.skip("CONTRACT_REST is not set"))


def _program(name):
    """Runs a program that reads JSON and prints JSON."""
    path = shutil.which(name) or pytest.skip(f"{name} is not installed")

    def run(*arguments, body):
        done = subprocess.run(
            [path, *arguments],
            input=json.dumps(body),
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            env={**os.environ, "no_proxy": "*", "NO_PROXY": "*"},
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="package")
def curl(rest):
    run = _program("curl")

    def call(path, body=None):
        post = ["-d", "@-"] if body else []
        return run("-sS", "--fail", *post, f"http://{rest.address}/v1/models/{path}", body=body)

    return call


@pytest.fixture(scope="package")
def grpcurl(server, rpc, tmp_path_factory):
    """Is given the services' descriptions, so that the server needs no reflection."""
    run, described = _program("grpcurl"), {}

    def describe(file):
        if file.name not in described:
            described[file.name] = file.serialized_pb
            for dependency in file.dependencies:
                describe(dependency)

    describe(prediction_service_pb2.DESCRIPTOR)
    describe(model_service_pb2.DESCRIPTOR)
    files = FileDescriptorSet()
    for serialized in described.values():
        files.file.add().ParseFromString(serialized)
    protoset = tmp_path_factory.mktemp("grpcurl") / "serving.protoset"
    protoset.write_bytes(files.SerializeToString())

    def call(method, body):
        options = ["-plaintext", "-protoset", protoset, "-d", "@"]
        return run(*options, server.grpc, f"tensorflow.serving.{method}", body=body)

    return call
