"""Figure 2: how outlier users slow each loss down."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from implicitce.evaluation.paper.convergence import CORRELATION_BAR, Design, steps_to_converge
from implicitce.evaluation.paper.outcome import Outcome, markdown_table
from implicitce.interactions.arrays import Array
from implicitce.models import losses
from implicitce.models.progress import report

# Each with the paper's bar for convergence.
LOSSES = {
    "per-user correlation": (losses.sample_correlation, CORRELATION_BAR),
    "user-normalised MSE": (losses.normalised_mse, 50),
    "user-normalised RMSE": (losses.normalised_rmse, 10),
}
# The paper's bars differ by loss and say little of the model, so all losses also face the same one.
CRITERIA = ("the paper's bar", "correlation 0.99")


@dataclass(frozen=True)
class Curve:
    """An entry per outlier rate. A run that never converged counts as infinitely many steps."""

    loss: str
    criterion: str
    learning_rates: list[float | None]  # None where no rate converged
    steps: list[list[float]]  # a figure per seed


def run(seed: int = 0, design: Design = Design()) -> Outcome:  # noqa: B008
    curves = measure(design, seed)
    rows = [
        [criterion, curve.loss, *(_cell(steps) for steps in curve.steps)]
        for criterion in CRITERIA
        for curve in curves
        if curve.criterion == criterion
    ]
    header = ["Steps to", "Loss", *(f"p = {rate:g}" for rate in design.outlier_rates)]
    note = (
        f"Simulated. Median steps over {design.seeds} seeds at each outlier rate p; a dash means "
        f"more than {design.max_steps:,}. Each figure has its own learning rate, the quickest of "
        f"{len(design.learning_rates)} on {design.tuning_seeds} other seeds. The paper's bars: "
        f"{', '.join(f'{name} {bar:g}' for name, (_, bar) in LOSSES.items())}."
    )
    return Outcome(
        "Figure 2: convergence among outlier users",
        [markdown_table(header, rows), note],
        {"design": design, "seed": seed, "curves": curves},
        _draw(design, curves),
    )


def measure(design: Design, seed: int) -> list[Curve]:
    count = design.tuning_seeds + design.seeds
    tuning_seeds, seeds = np.split(seed * count + np.arange(count), [design.tuning_seeds])
    outlier_rates = np.array(design.outlier_rates)[:, None, None]
    candidates = np.array(design.learning_rates)
    curves = []
    for done, (name, (loss, bar)) in enumerate(LOSSES.items()):
        report("Figure 2", done, len(LOSSES))
        tried = steps_to_converge(
            loss, bar, outlier_rates, candidates[:, None], tuning_seeds, design
        )
        # Axes: criterion, outlier rate, learning rate, seed. A failure costs twice the cap.
        chosen = candidates[np.minimum(tried, 2 * design.max_steps).mean(axis=-1).argmin(axis=-1)]
        usable = np.isfinite(tried).any(axis=(2, 3))
        steps = steps_to_converge(loss, bar, outlier_rates, chosen.T[:, :, None], seeds, design)
        for place, criterion in enumerate(CRITERIA):
            rates = [
                float(rate) if worked else None
                for rate, worked in zip(chosen[place], usable[place], strict=True)
            ]
            curves.append(Curve(name, criterion, rates, steps[place, :, place].tolist()))
    return curves


def _cell(steps: list[float]) -> str:
    median = np.median(steps)
    return f"{median:,.0f}" if np.isfinite(median) else "-"


def _draw(design: Design, curves: list[Curve]) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = dict(zip(CRITERIA, figure.subplots(1, 2, sharey=True), strict=True))
    never, rates = 1.5 * design.max_steps, np.array(design.outlier_rates)
    for curve in curves:
        axes = panels[curve.criterion]
        steps: Array = np.minimum(curve.steps, never)
        axes.semilogy(rates, np.median(steps, axis=1), "o-", markersize=4, label=curve.loss)
        axes.fill_between(rates, steps.min(axis=1), steps.max(axis=1), alpha=0.15)
    for criterion, axes in panels.items():
        axes.axhspan(design.max_steps, 2 * never, color="0.9", zorder=0)
        axes.text(rates[-1], 1.8 * never, "did not converge", ha="right", va="top", color="0.3")
        axes.set(title=f"Until {criterion}", xlabel="Outlier rate", ylim=(None, 2 * never))
        axes.grid(alpha=0.3)
    first = panels[CRITERIA[0]]
    first.set_ylabel("Steps (median and range)")
    figure.legend(
        *first.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
