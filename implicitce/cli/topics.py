from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import Assignments, Auxiliary, Model

_JSON, _MARKDOWN = "topics.json", "topics.md"


def topics(
    model: Model,
    auxiliary: Auxiliary,
    labels: Annotated[Path, typer.Option(help="Users' topics: user_id,topic as CSV or Parquet")],
    target: Annotated[
        Path | None,
        typer.Option(help="The target rows the model was trained on; a run's folder needs none"),
    ] = None,
    out: Annotated[Path | None, typer.Option(help=f"A folder for {_JSON} and {_MARKDOWN}")] = None,
    assignments: Assignments = None,
) -> None:
    """Measure how well the model's embeddings, and four baselines', predict users' topics."""
    from implicitce.cli.terminal import progress_bar, quietly
    from implicitce.evaluation.topics.settings import TopicSettings
    from implicitce.interactions.labels import read_labels
    from implicitce.interactions.reader import read_interactions
    from implicitce.models.progress import report, watching
    from implicitce.models.store import find_weights
    from implicitce.pipeline.plan import check_writable
    from implicitce.pipeline.settings import load_as

    settings = load_as(TopicSettings, None, assignments or ())
    weights = find_weights(model)
    if out:
        check_writable(out)
    labelled, histories = read_labels(labels), read_interactions(auxiliary)
    with quietly() as console:
        with progress_bar(console) as draw, watching(draw):
            report("Loading the model", 0, 0)
            from implicitce.components.unseen import unseen_users
            from implicitce.evaluation.topics.table import topic_table
            from implicitce.evaluation.topics.terminal import terminal_table
            from implicitce.models.implicitce import ImplicitCE

            loaded = ImplicitCE.load(weights)
            unseen = unseen_users(weights, loaded.catalogue, histories, target)
            table = topic_table(
                loaded, unseen.dataset, unseen.histories, labelled, settings, others=histories
            )
        console.print(terminal_table(table))
        console.print("\n".join([*table.notes, unseen.evidence]), soft_wrap=True)
        if out:
            from implicitce.evaluation.paper.outcome import Outcome
            from implicitce.evaluation.paper.table3 import describe

            page = Outcome("Topic prediction", [*describe(table), unseen.evidence], table)
            _write(out, {_JSON: table.model_dump_json(indent=1), _MARKDOWN: page.markdown})
            console.print(f"Figures: {out / _JSON}", soft_wrap=True)


def _write(folder: Path, files: dict[str, str]) -> None:
    from implicitce.components.files import replacing

    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with replacing(folder / name) as partial:
            partial.write_text(text, "utf-8")
