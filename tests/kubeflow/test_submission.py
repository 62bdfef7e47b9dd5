"""`submit`, through the kfp client, against a stand-in for the API server on loopback."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest
import yaml

PATHS = {name: f"/mnt/implicitce/{name}" for name in ("auxiliary", "target", "out")}
FLAGS = [f"--{name}={path}" for name, path in PATHS.items()]


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.in_front:
            return self._reply(*self.server.in_front)
        kind = self._kind()
        return self._reply(200, {"multi_user": False} if kind == "healthz" else self._listing(kind))

    def do_POST(self):
        kind, body = self._kind(), json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.in_front:
            return self._reply(*self.server.in_front)
        self.server.token = self.headers["Authorization"]
        if body.get("service_account") == "stranger":
            return self._reply(403, {"message": "that account is not allowed"})
        ids = {"experiments": "experiment", "runs": "run", "recurringruns": "recurring_run"}
        made = self.server.made.setdefault(kind, [])
        made.append(body | {f"{ids[kind]}_id": f"{ids[kind]}-{len(made)}", "status": "ENABLED"})
        return self._reply(200, made[-1])

    def _kind(self):
        return urlsplit(self.path).path.removeprefix("/apis/v2beta1/")

    def _listing(self, kind):
        return {kind.replace("runs", "Runs"): self.server.made.get(kind, [])}

    def _reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def api(monkeypatch, tmp_path):
    monkeypatch.setattr("kfp.Client._LOCAL_KFP_CONTEXT", str(tmp_path / "no context"))
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.made, server.flag = {}, f"--host=http://127.0.0.1:{server.server_port}"
        server.in_front = None  # what a gateway says to every request
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def spec(compiled):
    return compiled("--pipeline-root=minio://bucket/root")


def test_one_run_carries_the_spec_its_mounts_and_the_parameters(kubeflow, api, spec, tmp_path):
    (tmp_path / "token").write_text("made-up\n")
    access = ("--namespace=team", "--token-file", tmp_path / "token")
    status, said = kubeflow("submit", spec, api.flag, *FLAGS, "--accept", *access)
    assert (status, said.splitlines()[-1]) == (0, "Started run run-0")
    (experiment,), (run,) = api.made["experiments"], api.made["runs"]
    assert (experiment["namespace"], api.token) == ("team", "Bearer made-up")
    assert run["experiment_id"] == experiment["experiment_id"]
    assert run["runtime_config"] == {
        "parameters": PATHS | {"accept": True},
        "pipeline_root": "minio://bucket/root",
    }
    pipeline, platform = yaml.safe_load_all(spec.read_text())
    assert run["pipeline_spec"]["platform_spec"] == platform
    assert run["pipeline_spec"]["pipeline_spec"]["deploymentSpec"] == pipeline["deploymentSpec"]


def test_a_schedule_neither_overlaps_nor_catches_up_and_is_made_once(kubeflow, api, spec):
    command = ("submit", spec, api.flag, *FLAGS, "--cron=30 3 * * *")
    assert kubeflow(*command)[0] == 0
    status, said = kubeflow(*command)
    assert status == 2
    assert "'implicitce' already runs on a schedule (recurring_run-0)" in said
    (made,) = api.made["recurringruns"]
    assert made["trigger"] == {"cron_schedule": {"cron": "0 30 3 * * *"}}
    assert (int(made["max_concurrency"]), made["no_catchup"], made["mode"]) == (1, True, "ENABLE")
    assert made["runtime_config"]["parameters"] == PATHS | {"accept": False}
    assert api.made.keys() == {"experiments", "recurringruns"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (FLAGS[1:], "needs --auxiliary"),
        ([*FLAGS, "--labels=/mnt/implicitce/labels"], "was not compiled to take --labels"),
        ([*FLAGS, "--cron=nightly"], "five fields"),
        ([*FLAGS, "--cron=0 3 * * *", "--accept"], "--accept is for one run"),
        ([*FLAGS, "--service-account=stranger"], "refused (403): that account is not allowed"),
    ],
)
def test_a_fault_is_named_and_starts_nothing(kubeflow, api, spec, flags, cause):
    status, said = kubeflow("submit", spec, api.flag, *flags)
    assert (status, api.made.keys() - {"experiments"}) == (2, set())
    assert cause in said


@pytest.mark.parametrize("flags", [[], ["--namespace=team", "--cron=@daily"]])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, b"<html>Sign in</html>"), "if that is a sign-in page"),
        ((401, b"Jwt is expired"), "refused (401): Unauthorized"),
    ],
)
def test_a_gateway_that_wants_a_sign_in_is_named(kubeflow, api, spec, reply, cause, flags):
    api.in_front = reply
    status, said = kubeflow("submit", spec, api.flag, *FLAGS, *flags)
    assert status == 2
    assert cause in said


@pytest.mark.parametrize("content", [b"\n", b"made-up\nmade-up", "made-up".encode("utf-16")])
def test_a_faulty_token_is_neither_sent_nor_shown(kubeflow, api, spec, tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    status, said = kubeflow("submit", spec, api.flag, *FLAGS, "--token-file", tmp_path / "token")
    assert (status, api.made) == (2, {})
    assert "must hold one token" in said
    assert "made-up" not in said


def test_other_files_are_refused(kubeflow, api, compiled, tmp_path):
    (tmp_path / "other.yaml").write_text("a: b")
    causes = {
        compiled("--platform=vertex"): "is for Vertex",
        tmp_path / "other.yaml": "is not a .yaml file from",
        tmp_path / "absent.yaml": "No such file",
    }
    for file, cause in causes.items():
        status, said = kubeflow("submit", file, api.flag, *FLAGS)
        assert (status, cause in said) == (2, True)


def test_a_server_that_does_not_answer_is_named(kubeflow, spec):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"http://127.0.0.1:{closed.getsockname()[1]}"
        status, said = kubeflow("submit", spec, f"--host={host}", *FLAGS)
    assert status == 2
    assert f"{host}: no Kubeflow Pipelines answers there" in said
