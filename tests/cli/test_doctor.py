"""The doctor, on this environment and on ones that are broken by files put ahead of it."""

import json
import os
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

import pytest
import tomli

from implicitce.cli.checkup import examine, host
from implicitce.cli.checkup.child import Child, Failure
from implicitce.cli.checkup.findings import Finding, to_text

ILLEGAL_INSTRUCTION = "import os, signal; os.kill(os.getpid(), signal.SIGILL)"
COMMAND = [sys.executable, "-c", "from implicitce.cli import main; main()", "doctor"]


def distribution(name, version="1", requires=(), python=">=3.10"):
    fields = [f"Name: {name}", f"Version: {version}", f"Requires-Python: {python}"]
    fields += [f"Requires-Dist: {line}" for line in requires]
    return {f"{name}-{version}.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *fields])}


@pytest.fixture
def run_with(tmp_path):
    """Runs the command with these files first on Python's path, and as its only programs."""

    def run(files, *flags):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            (tmp_path / name).chmod(0o755)
        path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
        env = os.environ | {"PYTHONPATH": path, "PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "-1"}
        done = subprocess.run([*COMMAND, *flags], cwd=tmp_path, env=env, capture_output=True)
        assert not done.stderr
        return done.returncode, done.stdout.decode()

    return run


@pytest.fixture
def doctor(run_with):
    """The findings by subject. JAX is spoilt too, which saves its import."""

    def run(files):
        status, output = run_with({"jax.py": "raise ImportError('spoilt')"} | files, "--json")
        answer = json.loads(output)
        findings = [Finding(**finding) for finding in answer["findings"]]
        assert all(bool(each.remedy) == (each.status in ("warning", "fault")) for each in findings)
        has_fault = any(each.status == "fault" for each in findings)
        assert (status, answer["ok"]) == ((1, False) if has_fault else (0, True))
        return {finding.subject: finding for finding in findings}

    return run


def having(status, findings):
    return {subject for subject, finding in findings.items() if finding.status == status}


def test_this_environment_has_all_that_pyproject_requires(run_with):
    project = tomli.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    requires, python = project["dependencies"], project["requires-python"]
    status, output = run_with(distribution("implicitce", requires=requires, python=python))
    *lines, _, verdict = output.splitlines()
    assert (status, verdict) == (0, "Ready to run."), output
    passed = {line.split()[1] for line in lines if line.startswith("ok ")}
    assert passed >= {"CPU", "Python", "Versions", "Imports", "ScaNN", "TensorFlow", "JAX"}
    assert f"tensorflow {metadata.version('tensorflow')}" in output
    assert f"all {len(requires)} libraries load" in output


def test_wrong_and_absent_versions_are_named_with_what_requires_them(doctor):
    requires = ["tomli<1", "absent", "tool[more]", "for-tests; extra == 'dev'"]
    found = doctor(
        distribution("implicitce", requires=requires, python=">=3.11")
        | distribution(
            "tool", requires=["FileLock==0.1; extra == 'more'", "tool", "no; extra == 'x'"]
        )
        | {"tool.py": ""}
    )
    assert having("fault", found) == {"Python", "tomli", "absent"}
    assert found["Python"].detail.endswith("is installed, and implicitce requires >=3.11")
    assert found["tomli"].detail.startswith(f"{metadata.version('tomli')} is installed")
    assert found["tomli"].remedy.startswith("pip install 'tomli<1';")
    assert found["absent"].detail == "is not installed, and implicitce requires it"
    assert having("warning", found) == {"filelock", "JAX"}
    assert found["filelock"].detail.endswith("tool requires ==0.1")


def test_each_library_that_fails_to_load_is_blamed_and_those_built_on_it_are_not(doctor, tmp_path):
    found = doctor(
        distribution("implicitce", requires=["scann", "tensorflow", "orjson", "tomli", "uvloop"])
        | {
            "tensorflow.py": f"print('no AVX here', flush=True); {ILLEGAL_INSTRUCTION}",
            "orjson.py": "raise ImportError('undefined symbol:\\n  f')",
            "tomli.py": "raise SystemExit(0)",
        }
    )
    assert having("fault", found) == {"tensorflow", "orjson", "tomli"}
    assert found["tensorflow"].detail.endswith("signal 4 (Illegal instruction): no AVX here")
    assert f"tensorflow=={metadata.version('tensorflow')}" in found["tensorflow"].remedy
    assert found["orjson"].detail.endswith(f"undefined symbol: f (in {tmp_path}/orjson.py)")
    assert found["tomli"].detail.endswith("exited with status 0")
    assert having("skipped", found) == {"Imports", "ScaNN", "TensorFlow"}
    assert found["Imports"].detail.endswith(": scann")


def test_one_cause_is_one_fault(doctor):
    found = doctor(
        distribution("implicitce", requires=["numpy>=9", "scipy", "orjson", "tomli"])
        | {"numpy.py": "1 / 0", "orjson.py": "import tomli", "tomli.py": "raise OSError('short')"}
    )
    assert having("fault", found) == {"numpy", "orjson"}
    assert found["numpy"].detail.endswith("requires >=9")
    assert found["Imports"].detail.endswith(": scipy")
    assert found["orjson"].detail.startswith("does not load (nor tomli): OSError: short")
    assert f"tomli=={metadata.version('tomli')}" in found["orjson"].remedy


def test_it_answers_without_the_library_that_reads_versions(doctor):
    found = doctor({"packaging.py": "raise ImportError('gone')"})
    assert having("fault", found) == {"Versions"}
    assert "gone" in found["Versions"].detail


WRONG_SCANN = """
import numpy as np

class Anything:
    def __getattr__(self, name):
        return lambda *_: self

    def search_batched(self, queries):
        return np.zeros((len(queries), 1), int), None

scann_ops = Anything()
"""


@pytest.mark.parametrize(
    ("source", "symptom"),
    [(WRONG_SCANN, "wrong answers"), (ILLEGAL_INSTRUCTION, "Illegal instruction")],
    ids=["wrong", "deadly"],
)
def test_scann_must_answer_and_not_merely_import(source, symptom, doctor):
    found = doctor(
        distribution("implicitce", requires=["scann"])
        | {"scann/__init__.py": "", "scann/scann_ops/py.py": source}
    )
    assert having("fault", found) == {"ScaNN"}
    assert symptom in found["ScaNN"].detail


def test_a_gpu_that_tensorflow_does_not_see_is_a_warning(doctor):
    found = doctor(
        distribution("implicitce", requires=["tensorflow"])
        | {"nvidia-smi": "#!/bin/sh\necho NVIDIA H100"},
    )
    assert not having("fault", found)
    assert found["GPU driver"].detail == "NVIDIA H100"
    assert found["TensorFlow"].status == "warning"
    assert "CUDA_VISIBLE_DEVICES is '-1'" in found["TensorFlow"].remedy
    assert "tensorflow[and-cuda]" in found["TensorFlow"].remedy


def test_a_broken_driver_or_jax_is_a_warning_and_a_tensorflow_that_cannot_compute_a_fault(doctor):
    found = doctor(
        distribution("implicitce", requires=["tensorflow"])
        | {"nvidia-smi": "#!/bin/sh\necho version mismatch; exit 18", "tensorflow.py": ""}
    )
    assert having("warning", found) == {"GPU driver", "JAX"}
    assert "version mismatch" in found["GPU driver"].detail
    assert having("fault", found) == {"TensorFlow"}


def test_an_old_processor_and_little_memory(tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text("model name\t: Opteron 6276\nflags\t\t: avx fma4 sse4_2\n")
    monkeypatch.setattr(host, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(host, "usable_memory_bytes", lambda: 2**30)
    text = to_text(list(examine()))
    assert "fault    CPU        Opteron 6276 lacks AVX2 and FMA\n" in text
    assert "warning  Memory     1.1 GB usable" in text
    assert "-> use a newer processor" in text
    assert "Not ready" in text


def test_another_architecture_is_a_fault(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    assert [finding.status for finding in examine()] == ["fault", "skipped"]


def test_a_call_that_hangs_is_given_up_and_its_process_ended():
    with Child() as child:
        first = child.call(os.getpid)
        child.patience = 0.1
        with pytest.raises(Failure, match="no answer"):
            child.call(time.sleep, 600)
    assert not Path(f"/proc/{first}").exists()
