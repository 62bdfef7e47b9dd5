"""What differs between the two kinds of run. TFX is imported only when a graph is wanted."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from pydantic import TypeAdapter

from implicitce.interactions.settings import Settings
from implicitce.pipeline.like2vec_plan import Like2VecPlan, plan_like2vec
from implicitce.pipeline.plan import Plan, plan_run
from implicitce.pipeline.settings import Like2VecRunSettings, RunSettings

AnyPlan = Plan | Like2VecPlan


@dataclass(frozen=True)
class Recipe:
    inputs: tuple[str, ...]  # the files that every run needs
    settings: type[Settings]
    plan_type: type[AnyPlan]
    make_plan: Callable[..., AnyPlan]
    graph_function: str

    def graph(self, plan: AnyPlan) -> Any:
        """What a stage keeps between runs beneath the graph's root lands in the run's folder."""
        return resolve_name(self.graph_function)(plan, f"{plan.out}/pipeline")

    def dump_plan(self, plan: AnyPlan) -> str:
        """Without the defaults: the Tuner searches only the settings that nobody has set."""
        return TypeAdapter(self.plan_type).dump_json(plan, exclude_unset=True).decode()

    def load_plan(self, text: str) -> AnyPlan:
        return TypeAdapter(self.plan_type).validate_json(text)


RECIPES = {
    "implicitce": Recipe(
        inputs=("auxiliary", "target"),
        settings=RunSettings,
        plan_type=Plan,
        make_plan=plan_run,
        graph_function="implicitce.pipeline.graph:create_pipeline",
    ),
    "like2vec": Recipe(
        inputs=("interactions",),
        settings=Like2VecRunSettings,
        plan_type=Like2VecPlan,
        make_plan=plan_like2vec,
        graph_function="implicitce.pipeline.like2vec_graph:create_like2vec_pipeline",
    ),
}
