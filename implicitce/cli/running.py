"""A pipeline run as the terminal sees it: stages, progress, a closing table, an exit status."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

import typer
from filelock import FileLock, Timeout
from rich.console import Console

from implicitce.cli.results import show_run
from implicitce.cli.scripting import answering
from implicitce.cli.status import KEPT_BACK
from implicitce.cli.terminal import logging_to, plain_console, progress_bar
from implicitce.components.disk import naming_a_full_disk
from implicitce.components.findings import REPORT, remove_unfinished
from implicitce.components.publishing import EXPORTS, SERVING, settle
from implicitce.interactions.errors import InputError
from implicitce.models.progress import report, watching
from implicitce.models.store import Kind, versions
from implicitce.pipeline.plan import RUN_LOCK, Plan, check_run_folder, plan_run
from implicitce.pipeline.settings import RunSettings
from implicitce.pipeline.survey.doubts import doubts_of_domains

if TYPE_CHECKING:
    from implicitce.components.release import Release
    from implicitce.components.reporter import RunRecord
    from implicitce.pipeline.local import StageWatcher

LOG = "run.log"


class _Planned(Protocol):
    kind: ClassVar[Kind]


AnyPlan = TypeVar("AnyPlan", bound=_Planned)
Record = TypeVar("Record", bound="Release")


def run_and_show(
    auxiliary: Path,
    target: Path,
    out: Path,
    settings: RunSettings,
    labels: Path | None = None,
    accept: bool = False,
    as_json: bool = False,
) -> None:
    def execute(plan: Plan, watcher: "StageWatcher") -> "RunRecord":
        from implicitce.pipeline.local import run_locally

        return run_locally(plan, watcher)

    def make_plan() -> Plan:
        plan = plan_run(auxiliary, target, out, settings, labels, accept)
        for inputs in plan.kept:
            for doubt in doubts_of_domains(inputs.domains, bool(settings.input.cut)):
                print(f"warning: {doubt}", flush=True)
        return plan

    run_in_terminal(make_plan, execute, show_run, out, as_json)


def run_in_terminal(
    make_plan: Callable[[], AnyPlan],
    execute: Callable[[AnyPlan, "StageWatcher"], Record],
    show_results: Callable[[Console, Record], None],
    out: Path,
    as_json: bool,
) -> None:
    """Returns only if the model is being served. `execute` is the one to import TFX."""
    settle(out)  # first, as the input may be refused
    with answering(as_json) as answer:
        with progress_bar(plain_console()) as draw:
            draw("Checking the input", 0, 0)
            plan = make_plan()
        with naming_a_full_disk(out), _only_run_in(out):
            check_run_folder(out, plan.kind)  # again: a run may have ended there meanwhile
            remove_unfinished(out)
            earlier = [int(version.name) for version in versions(out / SERVING)]
            with logging_to(out / LOG) as console:
                record = _run(partial(execute, plan), console)
                if isinstance(record, str):
                    answer.update(status="stopped", reason=record, version=None)
                    console.print(
                        f"Stopped before training: {record}", style="bold red", soft_wrap=True
                    )
                else:
                    answer.update(_outcome(record, record.version in earlier, out))
                    console.print()
                    show_results(console, record)
                    _show(record, record.version in earlier, out, console)
        if answer["status"] not in ("pushed", "unchanged"):
            raise typer.Exit(KEPT_BACK)


def _outcome(record: "Release", unchanged: bool, out: Path) -> dict[str, Any]:
    status = "kept_back" if not record.verdict.passed else "unchanged" if unchanged else "pushed"
    outcome = {"status": status, "reason": record.verdict.reason, "version": record.version}
    return outcome | {"report": out / REPORT, "metrics": record}


@contextmanager
def _only_run_in(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / RUN_LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{out}: another run is using this folder") from None
    with lock:
        yield


def _run(execute: Callable[["StageWatcher"], Record], console: Console) -> Record | str:
    """The run's record, or why the data was stopped."""
    with progress_bar(console) as draw, watching(draw):
        report("Loading TFX", 0, 0)
        from implicitce.components.anomalies import AnomalousData

        try:
            return execute(_StageList(console))
        except AnomalousData as error:
            return str(error)


class _StageList:
    def __init__(self, console: Console) -> None:
        self._console, self._start = console, 0.0

    def started(self, stage: str) -> None:
        self._start = time.monotonic()
        print(f"=== {stage} ===", flush=True)  # a heading in the log
        report(stage, 0, 0)

    def finished(self, stage: str, cached: bool) -> None:
        cost = "cached" if cached else f"{time.monotonic() - self._start:.1f} s"
        self._console.print(f"  {stage:<18}{cost:>8}", style="dim" if cached else None)


def _show(record: "Release", unchanged: bool, out: Path, console: Console) -> None:
    def say(text: str, style: str | None = None) -> None:
        console.print(text, style=style, soft_wrap=True)

    if record.verdict.passed:
        say(record.verdict.reason)
        say(f"ScaNN recall@10 against exact search: {record.verification.scann_recall:.3f}")
        action = "Nothing changed: still serving" if unchanged else "Pushed"
        say(f"{action} version {record.version}", "bold green")
        for name in EXPORTS:
            say(f"  {out / name / str(record.version)}")
    else:
        say(f"Kept back: {record.verdict.reason}", "bold red")
    say(f"Report: {out / REPORT}")
