from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import AsJson, Assignments, Histories, Model
from implicitce.cli.reading import as_in_its_run
from implicitce.cli.scripting import answering

_JSON, _MARKDOWN = "topics.json", "topics.md"


def topics(
    model: Model,
    auxiliary: Histories,
    labels: Annotated[Path, typer.Option(help="Users' topics: user_id,topic")],
    target: Annotated[
        Path | None,
        typer.Option(help="The target rows the model was trained on; a run's folder needs none"),
    ] = None,
    out: Annotated[Path | None, typer.Option(help=f"A folder for {_JSON} and {_MARKDOWN}")] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Measure how well the model's embeddings, and four baselines', predict users' topics."""
    from implicitce.cli.terminal import progress_bar, quietly
    from implicitce.interactions.labels import read_labels
    from implicitce.interactions.reader import read_interactions
    from implicitce.models.progress import report, watching
    from implicitce.models.store import find_weights
    from implicitce.pipeline.plan import check_writable
    from implicitce.pipeline.settings import TopicCommandSettings, load_as

    load_as(TopicCommandSettings, None, assignments or ())  # a mistyped one is told first
    weights = find_weights(model)
    # With the cut, since what users did after it may be what their labels were made from.
    settings = load_as(TopicCommandSettings, None, assignments or (), as_in_its_run(weights, "cut"))
    if out:
        check_writable(out)
    labelled = read_labels(settings.input.plain(labels))
    histories = read_interactions(settings.input.auxiliary(auxiliary))
    trained_on = settings.input.target(target) if target else None
    with answering(as_json) as answer, quietly() as console:
        with progress_bar(console) as draw, watching(draw):
            report("Loading the model", 0, 0)
            from implicitce.components.unseen import unseen_users
            from implicitce.evaluation.topics.table import topic_table
            from implicitce.evaluation.topics.terminal import terminal_table
            from implicitce.models.implicitce import ImplicitCE

            loaded = ImplicitCE.load(weights)
            unseen = unseen_users(weights, loaded.catalogue, histories, trained_on)
            table = topic_table(
                loaded,
                unseen.dataset,
                unseen.histories,
                labelled,
                settings.topics,
                others=histories,
            )
        answer.update(table)
        console.print(terminal_table(table))
        console.print("\n".join([*table.notes, unseen.evidence]), soft_wrap=True)
        if out:
            from implicitce.evaluation.paper.outcome import Outcome
            from implicitce.evaluation.paper.table3 import describe

            page = Outcome("Topic prediction", [*describe(table), unseen.evidence], table)
            _write(out, {_JSON: table.model_dump_json(indent=1), _MARKDOWN: page.markdown})
            console.print(f"Figures: {out / _JSON}", soft_wrap=True)


def _write(folder: Path, files: dict[str, str]) -> None:
    from implicitce.components.files import write_whole

    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_whole(folder / name, text.encode())
