"""Everything a run can be told, from a TOML file and `--set`."""

import difflib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli
from pydantic import Field

from implicitce.components.beam_settings import BeamSettings
from implicitce.components.check_settings import CheckSettings
from implicitce.components.history_settings import HistorySettings
from implicitce.components.report_settings import ReportSettings
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.settings import (
    EvaluationSettings,
    GateSettings,
    ServedSettings,
    TuningSettings,
)
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.interactions.errors import InputError
from implicitce.interactions.input_settings import InputSettings, OneDomainSettings
from implicitce.interactions.settings import AnySettings, DataSettings, Settings, flatten
from implicitce.models.compute import ComputeSettings
from implicitce.models.descent import RetrainingSettings
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.settings import ModelSettings
from implicitce.serving.settings import IndexSettings


class RunSettings(Settings):
    input: InputSettings = Field(default=InputSettings(), description="How the files are read")
    data: DataSettings = Field(default=DataSettings(), description="Filtering and splitting users")
    model: ModelSettings = Field(default=ModelSettings(), description="The model and its training")
    compute: ComputeSettings = Field(default=ComputeSettings(), description="Where training runs")
    tuning: TuningSettings = Field(
        default=TuningSettings(), description="Random search over the model's settings"
    )
    evaluation: EvaluationSettings = Field(
        default=EvaluationSettings(), description="The comparison with baselines"
    )
    gate: GateSettings = Field(default=GateSettings(), description="What keeps a model back")
    index: IndexSettings = Field(default=IndexSettings(), description="The ScaNN index")
    topics: TopicSettings = Field(
        default=TopicSettings(), description="The topic classifiers and their table, given labels"
    )
    checks: CheckSettings = Field(default=CheckSettings(), description="What stops bad data")
    retraining: RetrainingSettings = Field(
        default=RetrainingSettings(), description="How a model follows the served one"
    )
    history: HistorySettings = Field(default=HistorySettings(), description="What the folder keeps")
    beam: BeamSettings = Field(default=BeamSettings(), description="Where the data stages run")
    report: ReportSettings = Field(default=ReportSettings(), description="What the report shows")

    def search_arguments(self) -> dict[str, Any]:
        """For `search_model`, as JSON values. Its objective and seed are the baselines'."""
        return {
            "trials": self.tuning.trials,
            "seed": self.evaluation.search.seed,
            "objective": list(self.evaluation.search.objective),
            "pinned": sorted(self.model.model_fields_set),
        }


class Like2VecRunSettings(Settings):
    input: OneDomainSettings = Field(
        default=OneDomainSettings(), description="How the file is read"
    )
    min_users: int = Field(
        default=DataSettings().min_users, ge=1, description="People that an item or an edge needs"
    )
    user_graph_file: bool = Field(
        default=False, description="Also embed the user-user graph, into a file of its own"
    )
    model: Like2VecSettings = Field(default=Like2VecSettings(), description="The model")
    evaluation: HoldOutSettings = Field(default=HoldOutSettings(), description="Tuning and testing")
    gate: ServedSettings = Field(default=ServedSettings(), description="What keeps a model back")
    index: IndexSettings = Field(default=IndexSettings(), description="The ScaNN index")
    checks: CheckSettings = Field(default=CheckSettings(), description="What stops bad data")
    retraining: RetrainingSettings = Field(
        default=RetrainingSettings(), description="How a model follows the served one"
    )
    history: HistorySettings = Field(default=HistorySettings(), description="What the folder keeps")
    beam: BeamSettings = Field(default=BeamSettings(), description="Where the data stages run")


class TopicCommandSettings(Settings):
    input: InputSettings = InputSettings()
    topics: TopicSettings = TopicSettings()


def load_settings(
    config: Path | None = None,
    assignments: Sequence[str] = (),
    defaults: Mapping[str, Any] | None = None,
) -> RunSettings:
    return load_as(RunSettings, config, assignments, defaults)


def load_as(
    kind: type[AnySettings],
    config: Path | None = None,
    assignments: Sequence[str] = (),
    defaults: Mapping[str, Any] | None = None,
) -> AnySettings:
    """Defaults, with a command's own over them, then the file, then each `name=value` in turn."""
    names = kind.names()
    from_file = dict(flatten(_read_toml(config))) if config else {}
    values: dict[str, Any] = {}
    _assign(values, defaults or {}, names)
    try:
        _assign(values, from_file, names)
    except InputError as error:
        raise InputError(f"{config}: {error}") from None
    for assignment in assignments:
        _assign(values, _parse_assignment(assignment), names)
    return kind.parse(values)


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        return tomli.loads(path.read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomli.TOMLDecodeError) as error:
        raise InputError(f"{path}: cannot be read as TOML: {error}") from error


def _parse_assignment(assignment: str) -> dict[str, Any]:
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not (name and equals):
        raise InputError(f"--set takes name=value, not {assignment!r}")
    try:
        return {name: json.loads(text)}
    except json.JSONDecodeError:
        return {name: text}


def _assign(values: dict[str, Any], named: Mapping[str, Any], names: list[str]) -> None:
    for name, value in named.items():
        *groups, last = _full_name(name, names).split(".")
        table = values
        for group in groups:
            table = table.setdefault(group, {})
        table[last] = value


def _full_name(name: str, names: list[str]) -> str:
    """A setting's dotted name, from any ending of it that no other setting shares."""
    matches = [known for known in names if f".{known}".endswith(f".{name}")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"setting {name!r} is ambiguous: say {' or '.join(matches)}")
    last_parts = {known.rpartition(".")[2]: known for known in names}
    near = difflib.get_close_matches(name.rpartition(".")[2], last_parts, n=1)
    hint = f"; did you mean {last_parts[near[0]]!r}?" if near else ""
    raise InputError(f"unknown setting {name!r}{hint}")
