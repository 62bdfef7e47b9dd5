"""Check a Beam runner's settings, and run our own jobs on it."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from implicitce.components.beam_settings import DASK, DIRECT, BeamSettings
from implicitce.interactions.errors import InputError


def check_runner(settings: BeamSettings) -> None:
    """Beam would drop a mistyped flag, and end the process on a bad value."""
    if settings.runner == DASK:
        if not importlib.util.find_spec("distributed"):
            raise InputError(f"{DASK} needs Dask: pip install 'implicitce[dask]'")
        importlib.import_module("apache_beam.runners.dask.dask_runner")  # declares its flags
    if settings.flags:
        from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

        class Parser(_BeamArgumentParser):
            def error(self, message: str) -> NoReturn:
                raise InputError(f"Beam's flags: {message}")

        parser = Parser(add_help=False)
        for options in {str(one): one for one in PipelineOptions.__subclasses__()}.values():
            options._add_argparse_args(parser)
        unknown = parser.parse_known_args(settings.flags)[1]
        if unknown and settings.runner in (DIRECT, DASK):  # others declare more when they start
            raise InputError(f"Beam has no flag {unknown[0]}")


def make_pipeline(arguments: Sequence[str]) -> Any:
    from apache_beam.pipeline import Pipeline

    return Pipeline(argv=list(arguments))


def run_tasks(
    settings: BeamSettings,
    count: int,
    work: Callable[[int], Any],
    merge: Callable[[Any], None] | None = None,
) -> None:
    """Call `work` with each number below `count`.

    With `merge`, `work` yields (key, value), and `merge` gets each key with all its values.
    """
    import apache_beam as beam

    def job(pipeline: Any) -> None:
        tasks = pipeline | beam.Create(range(count))
        if merge:
            tasks | "Work" >> beam.FlatMap(work) | beam.GroupByKey() | "Merge" >> beam.Map(merge)
        else:
            tasks | "Work" >> beam.Map(work)

    if settings.runner == DASK:
        from implicitce.components.dask_runner import run_on_dask

        run_on_dask(job, settings.flags)
    else:
        with make_pipeline(settings.arguments) as pipeline:
            job(pipeline)
