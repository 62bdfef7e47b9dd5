from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import AsJson, Assignments, Auxiliary, Config, ItemNames, Log, Target
from implicitce.cli.reading import two_domains, with_item_names
from implicitce.cli.scripting import answering


def compare(
    auxiliary: Auxiliary = None,
    target: Target = None,
    interactions: Log = None,
    out: Annotated[Path, typer.Option(help="The folder for metrics.json and report.html")] = Path(
        "runs/compare"
    ),
    item_names: ItemNames = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Train a model and compare it with every baseline. Nothing is exported or pushed."""
    from implicitce.cli.results import show_comparison
    from implicitce.cli.terminal import progress_bar, quietly
    from implicitce.components.findings import METRICS, REPORT
    from implicitce.components.publishing import SERVING
    from implicitce.models.progress import report, watching
    from implicitce.pipeline.plan import RUN_LOCK, check_writable, checked_data
    from implicitce.pipeline.settings import load_settings

    files = two_domains(auxiliary, target, interactions)
    assignments = with_item_names(assignments, item_names)
    settings = load_settings(config, assignments, {"evaluation.baselines": "all"})
    if (out / RUN_LOCK).exists() or (out / SERVING).is_dir():
        out /= "compare"  # a run's own report tells of the model that it serves
    check_writable(out)
    with answering(as_json) as answer, quietly() as console:
        with progress_bar(console) as draw, watching(draw):
            report("Checking the input", 0, 0)
            dataset, test = checked_data(*files, settings)
            from implicitce.pipeline.standalone import train_and_compare

            record = train_and_compare(dataset, test, settings, out)
        answer.update(record)
        show_comparison(console, record.comparison, record.verdict)
        console.print(record.verdict.reason, soft_wrap=True)
        console.print(f"Figures: {out / METRICS}\nReport: {out / REPORT}", soft_wrap=True)
