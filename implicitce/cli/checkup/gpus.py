"""The GPUs that NVIDIA's driver has, and those that TensorFlow and JAX can compute on."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from importlib.util import find_spec

from implicitce.cli.checkup.child import Child, Failure
from implicitce.cli.checkup.findings import Finding

_DRIVER_SECONDS = 30
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_CUDA_FOR = {
    "TensorFlow": "pip install 'tensorflow[and-cuda]', then add the environment's "
    "site-packages/nvidia/*/lib to LD_LIBRARY_PATH and nvidia/cuda_nvcc/bin to PATH",
    "JAX": "pip install 'jax[cuda12]'",
}


def check_gpus(child: Child, has_tensorflow: bool) -> Iterator[Finding]:
    try:
        present = _driver_gpus()
        yield Finding("GPU driver", "ok", ", ".join(present) or "none, and none is needed")
    except Failure as failure:
        present = []
        remedy = "reinstall NVIDIA's driver, and restart; start a container with --gpus all"
        yield Finding("GPU driver", "warning", str(failure), remedy)

    if not has_tensorflow:
        yield Finding("TensorFlow", "skipped", "it did not load")
    else:
        try:
            yield _seen_by("TensorFlow", child.call(_tensorflow_gpus), present)
        except Failure as failure:  # a run would take the same device, and fail there too
            remedy = f"{_CUDA_FOR['TensorFlow']}; or hide the GPUs with {_VISIBLE}=-1"
            yield Finding("TensorFlow", "fault", f"cannot compute: {failure}", remedy)

    if not find_spec("jax"):
        yield Finding("JAX", "skipped", "not installed; only compute.backend = jax needs it")
    else:
        try:
            with Child() as alone:  # as in a run, the two do not share a GPU in one process
                yield _seen_by("JAX", alone.call(_jax_gpus), present)
        except Failure as failure:
            remedy = f"{_CUDA_FOR['JAX']}; or leave compute.backend at tensorflow"
            yield Finding("JAX", "warning", f"cannot compute: {failure}", remedy)


def _seen_by(backend: str, usable: list[str], present: list[str]) -> Finding:
    if usable:
        return Finding(backend, "ok", f"computes on {', '.join(usable)}")
    if not present:
        return Finding(backend, "ok", "computes on the CPU")
    remedy = _CUDA_FOR[backend]
    if _VISIBLE in os.environ:
        remedy = f"{_VISIBLE} is {os.environ[_VISIBLE]!r}: unset it; failing that, {remedy}"
    return Finding(backend, "warning", "sees none of the driver's GPUs, so uses the CPU", remedy)


def _driver_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_DRIVER_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"nvidia-smi does not run: {error}") from error
    if done.returncode:
        raise Failure(f"nvidia-smi finds no GPU: {' '.join((done.stdout + done.stderr).split())}")
    return done.stdout.strip().splitlines()


def _tensorflow_gpus() -> list[str]:
    """A device can be listed and yet lack what XLA needs, so each is made to compile a product."""
    import tensorflow as tf

    gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)  # a run may be using it
    for device in tf.config.list_logical_devices():
        with tf.device(device.name):
            tf.function(lambda x: tf.exp(x @ x), jit_compile=True, autograph=False)(
                tf.eye(2)
            ).numpy()
    return [tf.config.experimental.get_device_details(g).get("device_name", g.name) for g in gpus]


def _jax_gpus() -> list[str]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.jit(lambda x: jax.numpy.exp(x @ x))(jax.numpy.eye(2)).block_until_ready()
    return [device.device_kind for device in jax.devices() if device.platform == "gpu"]
