"""Train in a child process, which reports back through a pipe and ends with its parent."""

import json
import os
import subprocess
import sys
import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING

from implicitce.interactions.errors import InputError
from implicitce.models import progress

if TYPE_CHECKING:
    from implicitce.components.training_job import TrainingJob

# The parent's import path, and not the working folder, says which code runs.
_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    f"from {__name__} import _child; _child(int(sys.argv[1]))"
)


def train_in_child(job: "TrainingJob") -> None:
    if job.compute.backend == "jax" and not find_spec("jax"):
        raise InputError('compute.backend = "jax" needs JAX: install implicitce[jax]')
    reading, writing = os.pipe()
    with open(reading) as reports:
        try:
            child = subprocess.Popen(
                [sys.executable, "-c", _START, str(writing), *sys.path],
                stdin=subprocess.PIPE,
                pass_fds=[writing],
                env=os.environ | {"KERAS_BACKEND": job.compute.backend},
            )
        finally:
            os.close(writing)
        with child:  # leaving this closes the child's input, which ends it
            assert child.stdin
            child.stdin.write(f"{job.model_dump_json()}\n".encode())
            child.stdin.flush()
            failure = {}
            for report in map(json.loads, reports):
                if isinstance(report, list):
                    progress.report(*report)
                else:
                    failure = report
            status = child.wait()
    if "input" in failure:
        raise InputError(failure["input"])
    if status:
        cause = failure.get("crash", "it was killed, perhaps for want of memory" * (status == -9))
        raise RuntimeError(f"the training process ended with status {status}: {cause}".strip(": "))


def _child(pipe: int) -> None:
    os.set_inheritable(pipe, False)
    document = sys.stdin.readline()
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def tell(report: object) -> None:
        os.write(pipe, f"{json.dumps(report)}\n".encode())

    try:
        import tensorflow as tf

        from implicitce.components.training_job import TrainingJob

        job = TrainingJob.model_validate_json(document)
        if job.compute.backend == "jax":
            tf.config.set_visible_devices([], "GPU")  # TensorFlow only reads the examples
        with progress.watching(lambda *report: tell(report)):
            job.run()
    except InputError as error:
        tell({"input": str(error)})
        raise
    except Exception as error:
        tell({"crash": f"{type(error).__name__}: {error}"})
        raise


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end is closed, even by a kill
    os._exit(1)
