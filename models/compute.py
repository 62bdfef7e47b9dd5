"""Where and how training runs. None of it is part of the model, so none of it is stored."""

import os
from typing import Literal

from pydantic import Field, model_validator

from implicitce.interactions.settings import Settings

# Or the first stage to touch a GPU takes all its memory, and leaves none to a training process.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


class ComputeSettings(Settings):
    backend: Literal["tensorflow", "jax"] = Field(
        default="tensorflow", description="The Keras backend that the Trainer runs on"
    )
    placement: Literal["auto", "host", "device"] = Field(
        default="auto",
        description="Where data and tables live; auto is the device on a GPU or a cluster",
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto",
        description="Of the device's matrix products; auto is bfloat16 on a GPU that has it",
    )
    devices: int | None = Field(
        default=None, ge=1, description="Devices to train on in each machine; unset, every GPU"
    )
    worker_wait: float = Field(
        default=3600, gt=0, description="Seconds that the machines in TF_CONFIG wait for each other"
    )

    @model_validator(mode="after")
    def _can_be_combined(self) -> "ComputeSettings":
        if self.placement == "host" and self.needs_the_device:
            raise ValueError('placement = "host" takes neither bfloat16 nor several devices')
        if self.backend == "jax" and (self.devices or 1) > 1:
            raise ValueError('several devices need backend = "tensorflow"')
        return self

    @property
    def needs_the_device(self) -> bool:
        several = (self.devices or 1) > 1
        return self.placement == "device" or self.precision == "bfloat16" or several
