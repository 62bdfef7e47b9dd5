"""Beam 2.61's DaskRunner, around two of its faults."""

from collections.abc import Callable, Sequence
from typing import Any

from apache_beam.pipeline import Pipeline
from apache_beam.runners.dask.dask_runner import DaskRunner

from implicitce.interactions.errors import InputError


class _LastOnly(dict[Any, Any]):
    def values(self) -> Any:
        return list(super().values())[-1:]


class _Runner(DaskRunner):
    @staticmethod
    def to_dask_bag_visitor() -> Any:
        """The stock runner also collects every step's whole output on one worker."""
        visitor: Any = DaskRunner.to_dask_bag_visitor()
        visitor.bags = _LastOnly()
        return visitor


def run_on_dask(job: Callable[[Any], None], flags: Sequence[str]) -> None:
    """`job` must be one chain of steps. Every flag goes to Dask's client."""
    pipeline = Pipeline(_Runner(), argv=list(flags))
    job(pipeline)
    try:
        result: Any = pipeline.run()
    except OSError as error:
        raise InputError(f"cannot reach the Dask cluster: {error}") from error
    with result.client as client:
        client.gather(result.futures)  # `wait_until_finish` makes a call that Dask has dropped
