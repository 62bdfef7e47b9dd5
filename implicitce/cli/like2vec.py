from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from implicitce.cli.options import Accept, AsJson, Assignments, Config, RunFolder

if TYPE_CHECKING:
    from rich.console import Console

    from implicitce.components.like2vec.reporter import Like2VecRecord
    from implicitce.pipeline.like2vec_plan import Like2VecPlan
    from implicitce.pipeline.local import StageWatcher


def like2vec(
    interactions: Annotated[
        Path, typer.Option(help="user_id,item_id[,weight][,timestamp], in any usual format")
    ],
    out: RunFolder,
    config: Config = None,
    assignments: Assignments = None,
    accept: Accept = False,
    as_json: AsJson = False,
) -> None:
    """Embed the items of one domain: train, evaluate, export and push a Like2Vec model.

    Exits 0 if it pushed or nothing changed, 2 on bad input, 3 if a gate kept the model back.
    """
    from implicitce.pipeline.settings import Like2VecRunSettings, load_as

    settings = load_as(Like2VecRunSettings, config, assignments or ())
    from implicitce.cli.running import run_in_terminal
    from implicitce.pipeline.like2vec_plan import plan_like2vec

    plan = partial(plan_like2vec, interactions, out, settings, accept)
    run_in_terminal(plan, _execute, partial(_show, out), out, as_json)


def _execute(plan: "Like2VecPlan", watcher: "StageWatcher") -> "Like2VecRecord":
    from implicitce.components.like2vec.reporter import Like2VecRecord
    from implicitce.pipeline.like2vec_graph import create_like2vec_pipeline
    from implicitce.pipeline.local import run_graph

    create = partial(create_like2vec_pipeline, plan)
    return run_graph(create, Path(plan.out), plan.settings.history, watcher, Like2VecRecord)


def _show(out: Path, console: "Console", record: "Like2VecRecord") -> None:
    from implicitce.cli.results import show_succession
    from implicitce.components.findings import ITEM_VECTORS, USER_GRAPH_VECTORS, USER_VECTORS
    from implicitce.evaluation.report.like2vec import terminal_tables

    console.print(*terminal_tables(record.evaluation))
    console.print(*record.evaluation.notes, "", sep="\n", soft_wrap=True)
    show_succession(console, record.origin, record.verdict)
    if record.verdict.warning:
        console.print(record.verdict.warning, style="bold yellow", soft_wrap=True)
    if record.version:
        optional = [USER_GRAPH_VECTORS] if record.settings["user_graph_file"] else []
        names = [ITEM_VECTORS, USER_VECTORS, *optional]
        console.print("Vectors:", *(f"  {out / name}" for name in names), sep="\n", soft_wrap=True)
