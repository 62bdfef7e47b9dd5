"""What a `ModelServerConfig` asks for, checked as TF Serving checks it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tensorflow_serving.config.model_server_config_pb2 import TENSORFLOW, ModelServerConfig

from implicitce.serving.errors import invalid


@dataclass(frozen=True)
class ModelConfig:
    name: str
    base_path: Path
    latest: int | None = 1  # how many versions to serve; None for all
    specific: frozenset[int] | None = None  # the only versions that count
    labels: Mapping[str, int] = field(default_factory=dict)


def parse_models(config: ModelServerConfig) -> list[ModelConfig]:
    if config.WhichOneof("config") != "model_config_list":
        raise invalid("the config has no model_config_list")
    models: dict[str, ModelConfig] = {}
    for entry in config.model_config_list.config:
        if entry.name in models:
            raise invalid(f"model {entry.name!r} is listed twice")
        models[entry.name] = _parse(entry)
    return list(models.values())


def _parse(entry: Any) -> ModelConfig:
    if not entry.name:
        raise invalid("a model has no name")
    if not Path(entry.base_path).is_absolute() or "\0" in entry.base_path:
        raise invalid(f"model {entry.name!r}: base_path {entry.base_path!r} must be absolute")
    # `model_type` is the older way to say it; one of the two is needed.
    if (entry.model_platform, entry.model_type) not in [("tensorflow", 0), ("", TENSORFLOW)]:
        raise invalid(f'model {entry.name!r}: model_platform must be "tensorflow"')
    policy = entry.model_version_policy
    choice = policy.WhichOneof("policy_choice") or "latest"
    return ModelConfig(
        entry.name,
        Path(entry.base_path),
        latest=max(policy.latest.num_versions, 1) if choice == "latest" else None,
        specific=frozenset(policy.specific.versions) if choice == "specific" else None,
        labels=dict(entry.version_labels),
    )
