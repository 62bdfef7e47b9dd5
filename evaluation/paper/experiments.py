"""Every experiment by name. A new one is a file with a `run`, and a line here."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from implicitce.evaluation.paper import ablation, figure2, figure3, table1, table2, table3
from implicitce.evaluation.paper.outcome import Outcome
from implicitce.evaluation.paper.study import Study
from implicitce.interactions.errors import InputError
from implicitce.interactions.input_settings import InputSettings
from implicitce.interactions.labels import read_labels
from implicitce.interactions.reader import read_domains
from implicitce.interactions.synthetic import generate

EXPERIMENTS: dict[str, Callable[[Study], Outcome]] = {
    "figure2": lambda study: figure2.run(study.seed),
    "figure3": lambda study: figure3.run(study.seed),
    "table1": table1.run,
    "table2": table2.run,
    "table3": table3.run,
    "ablation": ablation.run,
}
_USUAL_NAMES = InputSettings()


def reproduce(
    names: Sequence[str],
    out: Path,
    auxiliary: Path | None = None,
    target: Path | None = None,
    labels: Path | None = None,
    reading: InputSettings = _USUAL_NAMES,
    **options: Any,
) -> Iterator[Outcome]:
    """Run the named experiments, or all, and write each to `out`. `options` are `Study`'s."""
    for name in names:
        if name not in EXPERIMENTS:
            raise InputError(f"unknown experiment {name!r}: choose from {', '.join(EXPERIMENTS)}")
    if labels and not (auxiliary and target):
        raise InputError("--labels needs --auxiliary and --target; synthetic data has its own")
    if auxiliary and target and not labels:
        if "table3" in names:
            raise InputError("table3 needs --labels beside --auxiliary and --target")
        names = names or [name for name in EXPERIMENTS if name != "table3"]
    topics = read_labels(reading.plain(labels)) if labels else None
    if auxiliary and target:
        data = read_domains(*reading.domains(auxiliary, target))
        source = f"{auxiliary} and {target}"
    elif auxiliary or target:
        raise InputError("give both --auxiliary and --target, or neither for synthetic data")
    else:
        made_up = generate()
        data, source = (made_up.auxiliary, made_up.target), "synthetic, since no files were given"
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    study = Study(*data, source, out / "rows", topics, **options)
    for name in dict.fromkeys(names or EXPERIMENTS):
        outcome = EXPERIMENTS[name](study)
        outcome.write(out, name)
        yield outcome
