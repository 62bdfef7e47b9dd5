"""Which servable answers to which model name and version."""

from pathlib import Path

from grpc import StatusCode
from tensorflow_serving.apis.model_pb2 import ModelSpec

from implicitce.interactions.errors import InputError
from implicitce.models.store import versions
from implicitce.serving.errors import RequestError
from implicitce.serving.servable import Servable


class Registry:
    """Holds the newest version that a base path had at start-up."""

    def __init__(self, name: str, base_path: Path) -> None:
        if not base_path.is_dir():
            raise InputError(f"{base_path}: no such folder")
        if not (found := versions(base_path)):
            raise InputError(f"{base_path}: no numbered version in it{_hint(base_path)}")
        self.name = name
        self.version = int(found[-1].name)
        self._servable = Servable(found[-1])

    def resolve(self, spec: ModelSpec) -> tuple[int, Servable]:
        """The version that a request means, and its servable."""
        if not spec.name:
            raise RequestError(StatusCode.INVALID_ARGUMENT, "model_spec.name is missing")
        if spec.WhichOneof("version_choice") == "version_label":
            raise RequestError(
                StatusCode.INVALID_ARGUMENT, f"unknown version label {spec.version_label!r}"
            )
        if spec.name != self.name:
            raise RequestError(StatusCode.NOT_FOUND, f"no model named {spec.name!r}")
        if spec.HasField("version") and spec.version.value != self.version:
            raise RequestError(
                StatusCode.NOT_FOUND, f"version {spec.version.value} of {spec.name!r} is not loaded"
            )
        return self.version, self._servable

    def close(self) -> None:
        self._servable.close()


def _hint(path: Path) -> str:
    if (path / "saved_model.pb").exists():
        return "; this is one version, so give the folder above it"
    if (path / "serving").is_dir():
        return f"; did you mean {path / 'serving'}?"
    return ""
