"""Two models' per-user results by history length, from TensorFlow Model Analysis."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from implicitce.evaluation.breakdown import bands_of
from implicitce.interactions.arrays import Array
from implicitce.metrics.intervals import Interval, t_quantile

_FEATURE = "history_length"


class Slice(BaseModel):
    history: str  # the range of its users' history lengths
    users: int
    ours: float
    served: float
    gain: Interval  # paired

    def best_case(self, slices: int) -> float:
        """The top of the gain's interval, widened to hold for all `slices` at once (Bonferroni)."""
        if self.gain.high is None:
            return np.inf
        widening = t_quantile(self.users, slices) / t_quantile(self.users)
        return self.gain.mean + (self.gain.high - self.gain.mean) * widening


def slice_by_history(ours: Array, served: Array, lengths: Array, folder: Path) -> list[Slice]:
    """Shortest histories first. TFMA's own files stay in `folder`."""
    import tensorflow_model_analysis as tfma  # slow, and a first run has no use for it

    bands, names = bands_of(lengths), np.empty(len(lengths), object)
    for name, users in bands.items():
        names[users] = name
    # With the served model's result as the label, the squared error is the squared gain.
    metrics = [
        tfma.metrics.ExampleCount(name="users"),
        tfma.metrics.MeanPrediction(name="challenger"),
        tfma.metrics.MeanLabel(name="champion"),
        tfma.metrics.MeanSquaredError(name="squared_gain"),
    ]
    config = tfma.EvalConfig(
        model_specs=[tfma.ModelSpec(prediction_key="challenger", label_key="champion")],
        metrics_specs=tfma.metrics.specs_from_metrics(
            metrics, include_example_count=False, include_weighted_example_count=False
        ),
        slicing_specs=[tfma.SlicingSpec(), tfma.SlicingSpec(feature_keys=[_FEATURE])],
    )
    table = pd.DataFrame({"challenger": ours, "champion": served, _FEATURE: names})
    folder.mkdir(parents=True, exist_ok=True)
    result = tfma.analyze_raw_data(table, config, str(folder))
    return [_slice(name, result.get_metrics_for_slice(((_FEATURE, name),))) for name in bands]


def _slice(history: str, metrics: dict[str, Any]) -> Slice:
    """Student's interval from the moments: TFMA's own are resampled, and vary from run to run."""
    count, ours, served, squared = (
        metrics[name]["doubleValue"] for name in ("users", "challenger", "champion", "squared_gain")
    )
    users, gain = round(count), Interval(mean=ours - served, low=None, high=None)
    if users > 1:
        error = np.sqrt(max(squared - gain.mean**2, 0) / (users - 1))
        gain = Interval.around(gain.mean, error, users)
    return Slice(history=history, users=users, ours=ours, served=served, gain=gain)
