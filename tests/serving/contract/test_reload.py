"""These tests replace the server's config, and put it back."""

import os
import time

import pytest
from google.protobuf import text_format
from tensorflow_serving.apis.model_management_pb2 import ReloadConfigRequest
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from .callers import TIMEOUT, refusal


@pytest.fixture
def reload(rpc):
    def send(config):
        reply = rpc.models.HandleReloadConfigRequest(ReloadConfigRequest(config=config), TIMEOUT)
        assert reply.status.error_code == 0

    return send


@pytest.fixture
def config(server, reload):
    if not server.config:
        pytest.skip("CONTRACT_CONFIG does not name the server's models.config")
    yield text_format.Parse(server.config.read_text(), ModelServerConfig())
    reload(text_format.Parse(server.config.read_text(), ModelServerConfig()))


def _add(config, name, folder):
    models = config.model_config_list.config
    base_path = os.path.join(os.path.dirname(models[0].base_path), folder)
    models.add(name=name, base_path=base_path, model_platform="tensorflow")


def test_a_new_model_answers_at_once_and_an_omitted_one_unloads(rpc, config, reload):
    _add(config, "added", "newest")
    reload(config)
    assert rpc.ask("total", "added", x=[1.0, 2.0]) == {"y": 3}

    config.model_config_list.config.pop()
    reload(config)

    def ask_until_refused():
        for _ in range(10 * TIMEOUT):
            rpc.ask("total", "added", x=[1.0])
            time.sleep(0.1)

    assert refusal(ask_until_refused) == "NOT_FOUND"


def test_a_label_moves(rpc, config, reload):
    config.model_config_list.config[0].version_labels["stable"] = 2
    reload(config)
    assert rpc.metadata(name="affine", version_label="stable").model_spec.version.value == 2


def _set(field, value):
    return lambda config: setattr(config.model_config_list.config[0], field, value)


def _move_label(config):
    config.model_config_list.config[0].version_labels["stable"] = 3


_FAULTS = {
    "no model list": (ModelServerConfig.Clear, "INVALID_ARGUMENT"),
    "repeated name": (lambda config: _add(config, "affine", "newest"), "INVALID_ARGUMENT"),
    "relative path": (_set("base_path", "affine"), "INVALID_ARGUMENT"),
    "no platform": (_set("model_platform", ""), "INVALID_ARGUMENT"),
    "other platform": (_set("model_platform", "other"), "INVALID_ARGUMENT"),
    "label on an unloaded version": (_move_label, "FAILED_PRECONDITION"),
    "broken model": (lambda config: _add(config, "broken", "broken"), "UNKNOWN"),
}


@pytest.mark.parametrize("fault", _FAULTS)
def test_a_faulty_config_is_refused_and_the_models_go_on_serving(rpc, config, reload, fault):
    change, code = _FAULTS[fault]
    change(config)
    assert refusal(reload, config) == code
    assert rpc.metadata(name="affine", version_label="stable").model_spec.version.value == 1
