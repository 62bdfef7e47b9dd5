"""The manifests, against a real API server on loopback and against the server's own flags."""

import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import rsa
import tomli
import yaml

from implicitce.kubeflow.cluster import DEFAULT_VOLUMES
from implicitce.serving.server import ServerSettings
from implicitce.serving.server.config_files import read_batching, read_metrics_path

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "kubeflow/manifests"
KSERVES_OWN = ("minReplicas", "maxReplicas", "scaleMetric", "scaleTarget")


def manifest(kind):
    files = FOLDER.glob("*.yaml")
    documents = [one for file in files for one in yaml.safe_load_all(file.read_text())]
    return next(one for one in documents if one["kind"] == kind)


def pod_spec(kind):
    spec = manifest(kind)["spec"]
    if kind != "InferenceService":
        return spec["template"]["spec"]
    return {key: value for key, value in spec["predictor"].items() if key not in KSERVES_OWN}


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [one.getsockname()[1] for one in held]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """In a namespace that enforces the restricted Pod Security level. No pod is ever run."""
    if not all(map(shutil.which, ("etcd", "kube-apiserver", "kubectl"))):
        pytest.skip("etcd, kube-apiserver and kubectl are not all installed")
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},tester,1,system:masters\n")
    (folder / "key").write_bytes(rsa.newkeys(1024)[1].save_pkcs1())
    client, peer, api = free_ports(3)
    etcd = f"""etcd --data-dir=etcd --unsafe-no-fsync
        --listen-client-urls=http://127.0.0.1:{client} --listen-peer-urls=http://127.0.0.1:{peer}
        --advertise-client-urls=http://127.0.0.1:{client}"""
    server = f"""kube-apiserver --etcd-servers=http://127.0.0.1:{client} --cert-dir=certificates
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api}
        --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
        --token-auth-file=tokens --anonymous-auth=false --service-account-issuer=tests
        --service-account-key-file=key --service-account-signing-key-file=key"""
    command = f"""kubectl --server=https://127.0.0.1:{api} --token={token} --namespace=strict
        --certificate-authority=certificates/apiserver.crt --warnings-as-errors"""

    def run(*arguments, document=None):
        return subprocess.run(
            [shutil.which("kubectl"), *command.split()[1:], *arguments],
            input=yaml.safe_dump(document),
            cwd=folder,
            env={"HOME": folder},
            capture_output=True,
            text=True,
        )

    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for program in (etcd, server):
            process = subprocess.Popen(program.split(), cwd=folder, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
        deadline = time.monotonic() + 180
        while run("get", "--raw=/readyz").returncode:
            assert process.poll() is None, (folder / "log").read_text()
            assert time.monotonic() < deadline
            time.sleep(1)
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        run("create", "namespace", "strict").check_returncode()
        run("label", "namespace", "strict", *levels).check_returncode()
        run("create", "serviceaccount", "default").check_returncode()  # no controller does it
        yield run


def try_out(kubectl, document):
    return kubectl("create", "--dry-run=server", "--validate=strict", "-f", "-", document=document)


def pod(spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "tried"}, "spec": spec}


def test_the_api_server_accepts_the_kustomization(kubectl):
    applied = kubectl("apply", "--validate=strict", "-k", FOLDER, "-o", "yaml")
    assert (applied.returncode, applied.stderr) == (0, "")
    made = {one["kind"]: one for one in yaml.safe_load(applied.stdout)["items"]}
    assert made.keys() > {"PersistentVolumeClaim", "Service", "HorizontalPodAutoscaler"}
    template = made["Deployment"]["spec"]["template"]
    assert template["spec"]["containers"][0]["image"].startswith("registry.example.com/")
    assert made["Service"]["spec"]["selector"] == template["metadata"]["labels"]


@pytest.mark.parametrize("kind", ["Deployment", "Job", "InferenceService"])
def test_each_pod_is_admitted_under_the_restricted_level(kubectl, kind):
    tried = try_out(kubectl, pod(pod_spec(kind)))
    assert (tried.returncode, tried.stderr) == (0, "")


def test_broken_copies_are_rejected(kubectl):
    mistyped = manifest("Deployment")
    (container,) = mistyped["spec"]["template"]["spec"]["containers"]
    container["readynessProbe"] = container.pop("readinessProbe")
    as_root = pod_spec("Deployment")
    as_root["securityContext"]["runAsUser"] = 0
    for broken, cause in ((mistyped, "unknown field"), (pod(as_root), "violates PodSecurity")):
        tried = try_out(kubectl, broken)
        assert tried.returncode
        assert cause in tried.stderr


@pytest.mark.parametrize("kind", ["Deployment", "InferenceService"])
def test_the_server_takes_the_flags_and_they_agree_with_the_pod(kind, tmp_path):
    spec = pod_spec(kind)
    (container,) = spec["containers"]
    for name, text in manifest("ConfigMap")["data"].items():
        (tmp_path / name).write_text(text)
    command, *flags = (one.replace("/etc/implicitce", str(tmp_path)) for one in container["args"])
    settings = ServerSettings.parse(dict(flag.removeprefix("--").split("=") for flag in flags))
    assert (command, settings.host) == ("serve", "0.0.0.0")
    threads = read_batching(settings.batching_parameters_file).num_batch_threads
    assert threads == int(container["resources"]["limits"]["cpu"])
    assert read_metrics_path(settings.monitoring_config_file)
    assert container["readinessProbe"]["grpc"]["port"] == settings.port
    assert container["ports"][-1]["containerPort"] == settings.rest_api_port
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pause + settings.drain_seconds < spec["terminationGracePeriodSeconds"]

    claim, mount = (
        manifest("PersistentVolumeClaim")["metadata"]["name"],
        container["volumeMounts"][0],
    )
    assert {claim: mount["mountPath"]} == DEFAULT_VOLUMES
    assert str(settings.model_base_path) in pod_spec("Job")["containers"][0]["command"]


def test_the_builder_is_sent_every_package():
    folders = tomli.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "package-dir"
    ]
    sent = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line[0] == "!"}
    assert sent == {*folders.values(), "README.md", "pyproject.toml", "requirements.txt"}
