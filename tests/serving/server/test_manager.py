import grpc
import pytest
from google.protobuf import text_format
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_management_pb2 import ReloadConfigRequest

from implicitce import InputError

ALL = "model_version_policy { all {} }"


def model(path, extra="", name="model", platform='model_platform: "tensorflow"'):
    return f'config {{ name: "{name}" base_path: "{path}" {platform} {extra} }}'


def listing(*models):
    return f"model_config_list {{ {' '.join(models)} }}"


def label(name, version):
    return f'version_labels {{ key: "{name}" value: {version} }}'


def reload(caller, text):
    request = text_format.Parse(f"config {{ {text} }}", ReloadConfigRequest())
    try:
        assert not caller.models.HandleReloadConfigRequest(request, 60).status.error_code
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def test_each_model_follows_its_own_policy(serving, shelf, text_file, answering):
    path = shelf.publish(1, 2, 3)
    config = listing(
        model(path, platform="model_type: TENSORFLOW"),
        model(path, ALL, "all"),
        model(path, "model_version_policy { latest { num_versions: 2 } }", "two"),
        model(path, "model_version_policy { specific { versions: [1, 2, 7] } }", "some"),
    )
    with serving(path / "overridden", model_config_file=text_file(config)) as caller:
        served = {"model": [3], "all": [1, 2, 3], "two": [2, 3], "some": [1, 2]}
        for name, versions in served.items():
            assert answering(caller, name=name) == versions[-1]
            for n in (1, 2, 3):
                expected = n if n in versions else "NOT_FOUND"
                assert answering(caller, name=name, version={"value": n}) == expected


def test_labels_at_start_up_need_their_flag(serving, shelf, text_file, answering):
    path = shelf.publish(1, 2)
    config = text_file(listing(model(path, ALL + label("stable", 1) + label("next", 5))))
    with pytest.raises(InputError, match="allow_version_labels"), serving(model_config_file=config):
        pass
    flags = {
        "allow_version_labels_for_unavailable_models": True,
        "enable_reload_config_request": True,
    }
    with serving(model_config_file=config, **flags) as caller:
        assert answering(caller, version_label="stable") == 1
        assert answering(caller, version_label="next") == "NOT_FOUND"
        assert answering(caller, version_label="other") == "INVALID_ARGUMENT"
        ignored = GetModelStatusRequest(model_spec={"name": "model", "version_label": "stable"})
        assert len(caller.models.GetModelStatus(ignored, 60).model_version_status) == 2
        assert (
            reload(caller, listing(model(path, ALL + label("stable", 5)))) == "FAILED_PRECONDITION"
        )
        assert reload(caller, listing(model(path, ALL + label("stable", 2)))) == "OK"
        assert answering(caller, version_label="stable") == 2


def test_a_reload_replaces_the_whole_config(
    serving, shelf, multipliers, answering, states, eventually
):
    with serving(shelf.publish(1), enable_reload_config_request=True) as caller:
        assert reload(caller, listing(model(multipliers))) == "OK"
        assert answering(caller) == 5
        assert reload(caller, listing(model(shelf.path, name="new"))) == "OK"
        assert (answering(caller, name="new"), answering(caller)) == (1, "NOT_FOUND")
        eventually(lambda: states(caller) == {5: "END"})


def test_a_refused_reload_changes_nothing(serving, shelf, multipliers, answering, tmp_path):
    good, broken = model(multipliers, name="new"), shelf.publish(1, broken=True)
    with serving(multipliers, enable_reload_config_request=True) as caller:
        for text, code in [
            ("", "INVALID_ARGUMENT"),
            (listing(good, good), "INVALID_ARGUMENT"),
            (listing(model("relative")), "INVALID_ARGUMENT"),
            (listing(model(multipliers, platform="")), "INVALID_ARGUMENT"),
            (listing(model(multipliers, platform='model_platform: "other"')), "INVALID_ARGUMENT"),
            (listing(good, model(multipliers, label("old", 1))), "FAILED_PRECONDITION"),
            (listing(good, model(broken)), "UNKNOWN"),
            (listing(model(tmp_path, name="empty")), "UNKNOWN"),
        ]:
            assert reload(caller, text) == code
            assert (answering(caller), answering(caller, name="new")) == (5, "NOT_FOUND")


def test_callers_cannot_reload_by_default(serving, multipliers, answering):
    with serving(multipliers) as caller:
        assert reload(caller, listing()) == "PERMISSION_DENIED"
        assert answering(caller) == 5


def test_the_config_file_is_read_again(
    serving, multipliers, text_file, answering, eventually, caplog
):
    config = text_file(listing(model(multipliers)))
    with serving(model_config_file=config, model_config_file_poll_wait_seconds=0.02) as caller:
        for faulty, cause in [("model_config_list {", "Expected"), ("", "no model_config_list")]:
            text_file(faulty)
            eventually(lambda cause=cause: cause in caplog.text)
            assert answering(caller) == 5
        text_file(listing(model(multipliers, "model_version_policy { specific { versions: 2 } }")))
        eventually(lambda: answering(caller) == 2)
