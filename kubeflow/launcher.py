"""A step's side of Kubeflow's launcher: what it is handed, where that is, and its reply."""

import json
import os
from pathlib import Path
from typing import Any

from implicitce.interactions.errors import InputError

STAGING_ROOT = "IMPLICITCE_STAGING_ROOT"  # for running a step outside a pod

_FOLDERS = {"gs": "gcs", "minio": "minio", "s3": "s3"}


def local_path(uri: str) -> Path:
    """Where the launcher copies a store's objects, and where Vertex mounts a bucket."""
    scheme, is_uri, key = uri.partition("://")
    if not is_uri:
        return Path(uri)
    if scheme not in _FOLDERS:
        raise InputError(f"{uri}: a step cannot open {scheme}:// addresses")
    return Path(os.environ.get(STAGING_ROOT, "/"), _FOLDERS[scheme], key)


def without_placeholders(json_text: str) -> str:
    """The same JSON with no `{{`, which Kubeflow and Argo would take for a placeholder."""
    return json_text.replace("{{", r"{\u007b")


class Call:
    """An `ExecutorInput`, which takes the place of `{{$}}` among a container's arguments."""

    def __init__(self, text: str) -> None:
        message = json.loads(text)
        self.parameters: dict[str, Any] = message["inputs"]["parameterValues"]
        self.inputs: dict[str, Any] = message["inputs"].get("artifacts", {})
        self.outputs: dict[str, Any] = message["outputs"].get("artifacts", {})
        self.output_file: str = message["outputs"]["outputFile"]

    def reply(self, executor_output: dict[str, Any]) -> None:
        file = local_path(self.output_file)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(executor_output), "utf-8")
