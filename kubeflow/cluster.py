"""Where the steps run, and with what."""

import re
from pathlib import PurePosixPath
from typing import Any, Literal

from pydantic import Field, model_validator

from implicitce.interactions.settings import Settings

DEFAULT_VOLUMES = {"implicitce": "/mnt/implicitce"}  # as in manifests/

_CLAIM = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")  # it also names the pod's volume
_LAUNCHERS_OWN = ("/", "/gcs", "/minio", "/s3")


class Cluster(Settings):
    image: str = Field(min_length=1, description="The image that the steps run in")
    platform: Literal["kfp", "vertex"] = Field(default="kfp", description="Who runs the spec")
    pipeline_root: str | None = Field(default=None, description="Where the artifacts are stored")
    volumes: dict[str, str] = Field(
        default={}, description="Each volume claim's mount path; on Kubeflow, by default ours"
    )
    beam_args: tuple[str, ...] = Field(default=(), description="For TFX's Beam stages")
    trainer_image: str | None = Field(default=None, description="Another image for training")
    gpus: int = Field(default=0, ge=0, description="For training, all in one pod")
    gpu_type: str | None = Field(default=None, description="A resource's or accelerator's name")
    cpus: float | None = Field(default=None, gt=0, description="For training")
    memory_gb: float | None = Field(default=None, gt=0, description="For training")

    @model_validator(mode="after")
    def _suits_the_platform(self) -> "Cluster":
        schemes = ("gs://",) if self.on_vertex else ("minio://", "s3://", "gs://")
        if self.pipeline_root and not self.pipeline_root.startswith(schemes):
            raise ValueError(f"--pipeline-root must start with {' or '.join(schemes)}")
        if self.gpu_type and not self.gpus:
            raise ValueError("--gpu-type needs --gpus")
        if self.on_vertex and self.volumes:
            raise ValueError("Vertex mounts no volumes: give a run gs:// paths")
        if self.on_vertex and self.gpus and not self.gpu_type:
            raise ValueError("on Vertex, --gpus needs a --gpu-type such as NVIDIA_TESLA_T4")
        if not (self.on_vertex or self._beam_runs_in_the_pod):
            raise ValueError(
                "on open-source Kubeflow, Beam must use its DirectRunner: other runners' workers "
                "cannot see the artifacts, which are copied into the step's pod"
            )
        return self

    @model_validator(mode="after")
    def _volumes_can_be_mounted(self) -> "Cluster":
        for claim, path in self.volumes.items():
            if not (_CLAIM.fullmatch(claim) and path.startswith("/")):
                raise ValueError(f"--volume takes CLAIM=/PATH, not {claim}={path}")
            if str(PurePosixPath(path)) in _LAUNCHERS_OWN:
                raise ValueError(f"Kubeflow's launcher uses {path}: mount {claim} beneath it")
        if len(set(map(PurePosixPath, self.volumes.values()))) < len(self.volumes):
            raise ValueError("each --volume needs a path of its own")
        return self

    @property
    def on_vertex(self) -> bool:
        return self.platform == "vertex"

    @property
    def mounts(self) -> dict[str, str]:
        return {} if self.on_vertex else self.volumes or DEFAULT_VOLUMES

    @property
    def lasting(self) -> list[str]:
        """The places whose files outlive a step."""
        return ["gs://"] if self.on_vertex else list(self.mounts.values())

    @property
    def beam_flags(self) -> list[str]:
        if not (self.beam_args and self._beam_runs_in_the_pod):
            return list(self.beam_args)
        # Unless it is told of an image, TFX packages itself for remote workers in every step.
        return [f"--sdk_container_image={self.image}", *self.beam_args]

    @property
    def trainer_resources(self) -> dict[str, Any]:
        gpu = {"type": self.gpu_type or "nvidia.com/gpu", "count": str(self.gpus)}
        wanted = {
            "cpuLimit": self.cpus,
            "memoryLimit": self.memory_gb,
            "accelerator": gpu if self.gpus else None,
        }
        return {name: value for name, value in wanted.items() if value}

    @property
    def _beam_runs_in_the_pod(self) -> bool:
        runners = re.findall(r"--runner[= ](\S+)", " ".join(self.beam_args))
        return all("direct" in runner.lower() for runner in runners)
