"""Where Beam jobs run. None of it changes a result."""

import shlex
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from implicitce.interactions.settings import Settings

DIRECT, DASK = "DirectRunner", "DaskRunner"

_WORKER_FLAGS = {
    DIRECT: "direct_num_workers",
    "DataflowRunner": "num_workers",
    "FlinkRunner": "parallelism",
}
_DASK_CLUSTER = ("--dask_client_address", "--dask_scheduler_file")


class BeamSettings(Settings):
    runner: (
        Literal[
            "DirectRunner",
            "DaskRunner",
            "DataflowRunner",
            "FlinkRunner",
            "SparkRunner",
            "PortableRunner",
        ]
        | None
    ) = Field(default=None, description="Beam's runner; unset, all stays in one process")
    num_workers: int | None = Field(
        default=None, ge=1, description="Unset, the runner decides: DirectRunner takes every core"
    )
    flags: tuple[str, ...] = Field(default=(), description="More of Beam's flags, as --name=value")

    @field_validator("flags", mode="before")
    @classmethod
    def _from_text(cls, flags: Any) -> Any:
        return shlex.split(flags) if isinstance(flags, str) else flags

    @model_validator(mode="after")
    def _suit_the_runner(self) -> "BeamSettings":
        names = {flag.partition("=")[0] for flag in self.flags}
        if "--runner" in names:
            raise ValueError("name Beam's runner as the runner, not among its flags")
        if not self.runner and (self.num_workers or self.flags):
            raise ValueError(f"workers and flags need a Beam runner, such as {DIRECT}")
        if self.num_workers and self.runner not in _WORKER_FLAGS:
            raise ValueError(f"{self.runner} takes no number of workers: it uses its cluster's")
        if self.runner == DASK and names.isdisjoint(_DASK_CLUSTER):
            raise ValueError(f"{DASK} needs the Beam flag {' or '.join(_DASK_CLUSTER)}")
        return self

    @property
    def arguments(self) -> list[str]:
        """As Beam's command line. Of two equal flags it takes the later."""
        if not self.runner:
            return []
        ours = [f"--runner={self.runner}"]
        if self.runner == DIRECT:
            ours += ["--direct_running_mode=multi_processing"]
        if self.runner == DIRECT or self.num_workers:
            ours += [f"--{_WORKER_FLAGS[self.runner]}={self.num_workers or 0}"]
        return [*ours, *self.flags]

    @property
    def tfx_arguments(self) -> list[str]:
        """StatisticsGen and Transform need side inputs and combiners, which Dask's runner lacks."""
        return [] if self.runner == DASK else self.arguments
