from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import Log
from implicitce.cli.reading import input_settings, two_domains
from implicitce.cli.terminal import progress_bar, quietly


def reproduce(
    out: Annotated[Path, typer.Option(help="The folder for JSON, Markdown and PNG files")],
    experiments: Annotated[
        list[str] | None,
        typer.Argument(
            help="Any of figure2, figure3, table1, table2, table3, ablation; all if none"
        ),
    ] = None,
    auxiliary: Annotated[Path | None, typer.Option(help="What users did elsewhere")] = None,
    target: Annotated[Path | None, typer.Option(help="What users did here")] = None,
    interactions: Log = None,
    labels: Annotated[
        Path | None, typer.Option(help="Those users' topics; without them table3 is left out")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="How to read the files; may be repeated"),
    ] = None,
    trials: Annotated[int, typer.Option(min=1, help="Trials for each loss and similarity")] = 8,
    min_users: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="People an auxiliary item needs; the paper keeps all",
            show_default="as in a run",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Seed of every run")] = 0,
    jobs: Annotated[int, typer.Option(min=1, help="Rows to compute at once, in processes")] = 1,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Compute just the rows with this in their name; may be repeated"),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Reuse the rows that earlier runs left in the folder")
    ] = False,
) -> None:
    """Repeat the paper's experiments. The tables use synthetic data unless given files."""
    from implicitce.interactions.settings import DataSettings
    from implicitce.models.progress import watching

    reading = input_settings(assignments)
    if interactions:
        auxiliary, target = two_domains(auxiliary, target, interactions)
    with quietly() as console, progress_bar(console) as draw, watching(draw):
        from implicitce.evaluation.paper.experiments import reproduce as run_experiments

        for outcome in run_experiments(
            experiments or (),
            out,
            auxiliary,
            target,
            labels,
            reading,
            data=DataSettings(min_users=min_users) if min_users else DataSettings(),
            trials=trials,
            seed=seed,
            jobs=jobs,
            only=tuple(only or ()),
            resume=resume,
        ):
            console.print(outcome.markdown, soft_wrap=True)
        console.print(f"Results: {out}", soft_wrap=True)
