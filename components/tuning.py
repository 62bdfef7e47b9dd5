"""The Tuner's `tuner_fn`. The search is `search_model`'s; KerasTuner only keeps its record."""

import json
from pathlib import Path
from typing import Any

from keras_tuner import Objective, Oracle
from keras_tuner.engine.base_tuner import BaseTuner
from tfx.components.trainer.fn_args_utils import FnArgs
from tfx.components.tuner.component import TunerFnResult
from tfx.types.standard_artifacts import TunerResults

from implicitce.components.training import dataset_of
from implicitce.evaluation.tuning import search_model
from implicitce.models.baselines.search import Trial
from implicitce.models.settings import ModelSettings


def tuner_fn(args: FnArgs) -> TunerFnResult:
    config = args.custom_config
    _, trials = search_model(
        dataset_of(args), ModelSettings.parse(config["model"]), **config["search"]
    )
    tuner = _Recorder(_Replay(trials), directory=args.working_dir, project_name="search")
    return TunerFnResult(tuner=tuner, fit_kwargs={})


def read_trials(results: TunerResults) -> list[dict[str, Any]]:
    """Best first: `trial_id`, `score`, and each setting that was searched."""
    (file,) = Path(results.uri).iterdir()
    return list(json.loads(file.read_bytes()))


class _Replay(Oracle):
    def __init__(self, finished: list[Trial]) -> None:
        super().__init__(Objective("objective", "max"), max_trials=len(finished))
        self.finished = finished

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        return {"status": "RUNNING", "values": self.finished[int(trial_id)].choices}


class _Recorder(BaseTuner):
    def run_trial(self, trial: Any) -> float:
        return float(self.oracle.finished[int(trial.trial_id)].objective)
