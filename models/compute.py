"""Where and how training runs. None of it is part of the model, so none of it is stored."""

from typing import Literal

from pydantic import Field

from implicitce.interactions.settings import Settings


class ComputeSettings(Settings):
    backend: Literal["tensorflow", "jax"] = Field(
        default="tensorflow", description="The Keras backend that the Trainer runs on"
    )
