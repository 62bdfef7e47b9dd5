import inspect
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from implicitce.serving.client import Client, Query
from implicitce.serving.server import ServerSettings, start_server
from implicitce.serving.server.config_files import read_batching, read_metrics_path

FOLDER = Path(__file__).parents[3] / "serving/tf_serving"


@pytest.fixture(scope="module")
def served_model():
    config = text_format.Parse((FOLDER / "models.config").read_text(), ModelServerConfig())
    (model,) = config.model_config_list.config
    return model


def test_the_configs_suit_the_clients_defaults(served_model):
    defaults = inspect.signature(Client).parameters
    batching = read_batching(FOLDER / "batching.config")
    assert served_model.name == defaults["model_name"].default
    assert batching.max_batch_size >= defaults["batch_size"].default
    assert batching.pad_variable_length_inputs
    assert read_metrics_path(FOLDER / "monitoring.config") == "/monitoring/prometheus/metrics"


def test_our_server_starts_with_the_images_flags(served_model, exported, tmp_path):
    """Only the paths and ports are changed."""
    configs = shutil.copytree(FOLDER, tmp_path / "configs")
    text = (configs / "models.config").read_text()
    text = text.replace(served_model.base_path, str(exported.stock.parent))
    (configs / "models.config").write_text(text)
    entry_point = (FOLDER / "Dockerfile").read_text().partition("ENTRYPOINT")[2].replace("\\\n", "")
    _, *flags = json.loads(entry_point.replace("/etc/tf_serving", str(configs)))
    given = dict(flag.removeprefix("--").split("=") for flag in flags)
    settings = ServerSettings.parse(given | {"port": 0, "rest_api_port": -1})
    with start_server(settings) as server, Client(server.address, timeout=60) as client:
        rankings = client.recommend_batch(Query([], k) for k in range(70))
    assert [len(ranking.items) for ranking in rankings] == list(range(70))


def test_compose_mounts_the_stock_export_and_listens_on_loopback(served_model, tmp_path):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"]).returncode:
        pytest.skip("Docker Compose is not installed")
    command = [*compose, "-f", FOLDER / "compose.yaml", "config", "--format", "json"]
    variables = {"PATH": os.environ["PATH"], "HOME": Path.home(), "RUN_FOLDER": tmp_path}
    (service,) = json.loads(subprocess.check_output(command, env=variables))["services"].values()
    assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"] * 2
    (volume,) = service["volumes"]
    assert (volume["source"], volume["target"]) == (f"{tmp_path}/serving", served_model.base_path)
    assert volume["read_only"]
