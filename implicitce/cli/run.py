from implicitce.cli.options import (
    Accept,
    AsJson,
    Assignments,
    Auxiliary,
    Config,
    ItemNames,
    Labels,
    Log,
    RunFolder,
    Target,
)
from implicitce.cli.reading import two_domains, with_item_names


def run(
    out: RunFolder,
    auxiliary: Auxiliary = None,
    target: Target = None,
    interactions: Log = None,
    labels: Labels = None,
    item_names: ItemNames = None,
    config: Config = None,
    assignments: Assignments = None,
    accept: Accept = False,
    as_json: AsJson = False,
) -> None:
    """Train, compare with baselines, export and push a model.

    Exits 0 if it pushed or nothing changed, 2 on bad input, 3 if a gate kept the model back.
    """
    from implicitce.pipeline.settings import load_settings

    files = two_domains(auxiliary, target, interactions)
    settings = load_settings(config, with_item_names(assignments, item_names))
    from implicitce.cli.running import run_and_show

    run_and_show(*files, out, settings, labels, accept, as_json)
