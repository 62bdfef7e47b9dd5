"""What `check` prints."""

from collections.abc import Iterator

from implicitce.pipeline.survey.contents import Contents
from implicitce.pipeline.survey.needs import Needs
from implicitce.pipeline.survey.survey import Overlap, Survey


def describe(survey: Survey) -> Iterator[str]:
    for side, contents in survey.inputs.items():
        yield from _block(f"{side.capitalize()}: {contents.source}", _contents(contents))
    if survey.overlap:
        yield from _block("Together", _overlap(survey.overlap))
    if labels := survey.labels:
        lines = {
            "users": f"{labels.users:,}, of whom {labels.users_in_data:,} are in the data",
            "topics": f"{len(labels.topics):,}: "
            + _some([f"{name!r} {users:,}" for name, users in labels.topics.items()]),
        }
        yield from _block("Labels", lines)
    if survey.named_items:
        lines = {
            side: f"{count:,} of {survey.inputs[side].items:,} items"
            for side, count in survey.named_items.items()
        }
        yield from _block("Item names", lines)
    if survey.needs:
        yield from _block("A run will need, roughly", _needs(survey.needs))
    yield from (f"warning: {warning}" for warning in survey.warnings)
    if "interactions" in survey.inputs:
        yield (
            "Read as one domain, as `like2vec` reads it. `run` needs two: add --set cut=DATE, "
            "or --set target_domain=VALUE and perhaps --set domain_column=NAME."
        )
    elif not (survey.warnings or survey.obstacle):
        yield "Nothing looks wrong."


def _block(title: str, lines: dict[str, str]) -> Iterator[str]:
    yield title
    yield from (f"  {name:<11}{text}" for name, text in lines.items() if text)
    yield ""


def _contents(one: Contents) -> dict[str, str]:
    columns = [f"{role} = {title!r}" for role, title in one.columns.items()]
    counting = "" if "weight" in one.columns else "; each row counts 1"
    chosen = f" of {one.rows_in_file:,}" if one.rows < one.rows_in_file else ""
    return {
        "format": "; ".join(one.formats) + (f", in {one.files:,} files" if one.files > 1 else ""),
        "columns": ", ".join(columns) + counting,
        "not used": _some(list(map(repr, one.other_columns))),
        "domains": _some(list(map(repr, one.domains))),
        "rows": f"{one.rows:,}{chosen}, for {one.pairs:,} pairs of a user and an item",
        "times": " to ".join(one.times),
        "users": f"{one.users:,}, such as {_some(list(map(repr, one.some_users)))}",
        "items": f"{one.items:,}, such as {_some(list(map(repr, one.some_items)))}",
        "weights": "{:g} to {:g}, median {:g}".format(*one.weights),
        "sparsity": f"{100 * one.density:.3g}% of cells are filled; a user has "
        f"{one.median_history:g} items at the median, and {one.longest_history:,} at most",
    }


def _overlap(overlap: Overlap) -> dict[str, str]:
    lines = {
        "users": f"{overlap.both:,} in both domains, {overlap.auxiliary_only:,} only auxiliary, "
        f"{overlap.target_only:,} only target"
    }
    if plan := overlap.split:
        lines["split"] = (
            f"of those in both, {plan.training:,} train, {plan.validation:,} validate "
            f"and {plan.test:,} test"
        )
        lines["model"] = (
            f"{plan.auxiliary_items:,} auxiliary items have enough users to be kept; "
            f"{plan.target_items:,} target items"
        )
    return lines


def _needs(needs: Needs) -> dict[str, str]:
    return {
        "time": f"{needs.minutes[0]:,} to {needs.minutes[1]:,} minutes on two cores "
        f"(this machine has {needs.cores_here})",
        "memory": f"{needs.memory_gb:g} GB (this machine has {needs.memory_here_gb:g} GB)",
        "disk": f"{needs.disk_gb:g} GB for each run that is kept",
    }


def _some(texts: list[str]) -> str:
    return ", ".join(texts[:8]) + (", ..." if len(texts) > 8 else "")
