import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from implicitce.cli.options import AsJson, RunFolder
from implicitce.cli.scripting import answering
from implicitce.interactions.errors import InputError

if TYPE_CHECKING:
    from implicitce.components.past import Version
    from implicitce.components.provenance import Recipe
    from implicitce.components.rollback import Rollback

_HASH_DIGITS = 12


def rollback(
    out: RunFolder,
    to: Annotated[
        int | None, typer.Option(metavar="VERSION", help="Serve this version's model")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="Describe the versions")] = False,
    as_json: AsJson = False,
) -> None:
    """Serve the previous model again, as a new version. Deletes nothing.

    No run pushes the withdrawn model again, until --to names it.
    """
    if show and to is not None:
        raise InputError("give only one of --to and --list")
    from implicitce.components.rollback import list_versions, roll_back

    with answering(as_json) as answer:
        if show:
            versions = list_versions(out)
            answer["versions"] = [_entry(*one) for one in versions]
            if not as_json:
                _list(versions)
            return
        outcome = roll_back(out, to)
        answer.update(
            version=outcome.version,
            before=outcome.before.number,
            restored=outcome.restored.number,
            withdrawn=[one.version for one in outcome.withdrawn],
            embedding_space=outcome.restored.embedding_space,
        )
        _show(outcome, out)


def _entry(version: "Version", withdrawn: bool) -> dict[str, object]:
    return {
        "version": version.number,
        "first_version": version.first_number,
        "withdrawn": withdrawn,
        "damage": version.damage,
        "embedding_space": version.embedding_space,
        "provenance": version.provenance,
    }


def _show(outcome: "Rollback", out: Path) -> None:
    from implicitce.components.findings import ITEM_VECTORS

    before, restored = outcome.before, outcome.restored
    if outcome.version == before.number:
        print(f"Nothing changed: still serving version {before.number}")
    else:
        print(f"Pushed version {outcome.version}, which is the model of version {restored.number}")
    for one in outcome.withdrawn:
        rule = "No run pushes a model of its data and settings again"
        if not one.recipe:
            rule = "It records no data or settings, so a run that trains it anew can push it"
        print(f"Withdrew version {one.version}. {rule}")
    for one in outcome.reinstated:
        print(f"Version {one.version} is no longer withdrawn")
    if before.embedding_space != restored.embedding_space:
        print(
            f"The embedding space changed from {before.embedding_space or 'an unknown one'} to "
            f"{restored.embedding_space}: refit whatever was fitted on the other's embeddings"
        )
    if (out / ITEM_VECTORS).exists() and not restored.same_model(before):
        print(f"The vector files in {out} were not rewritten; `implicitce embed` uses this model")


def _list(versions: "list[tuple[Version, bool]]") -> None:
    for place, (version, withdrawn) in enumerate(versions):
        notes = ["served"] * (place == 0) + ["withdrawn"] * withdrawn
        if version.first_number != version.number:
            notes.append(f"the model of version {version.first_number}")
        if damage := version.damage:
            notes.append(f"damaged: {damage}")
        print(f"{version.number}  {', '.join(notes)}".rstrip())
        earlier = next((one for one, _ in versions[place + 1 :] if one.provenance), None)
        for name, text in _facts(version, earlier).items():
            print(f"  {name:<10}{text}")


def _facts(version: "Version", earlier: "Version | None") -> dict[str, str]:
    facts = {"space": version.embedding_space or "unknown"}
    if not (record := version.provenance):
        return facts | {"record": "none"}
    if record.pushed_at:
        facts["pushed"] = f"{record.pushed_at:%Y-%m-%d %H:%M} UTC, format {record.format_version}"
    hashes = record.data | ({"labels": record.labels_sha256} if record.labels_sha256 else {})
    facts["data"] = ", ".join(
        f"{name.removesuffix('_sha256')} {value[:_HASH_DIGITS]}" for name, value in hashes.items()
    )
    metrics = [f"{name} {mean:.4f}" for name, mean in record.metrics.items() if mean is not None]
    if metrics:
        facts["metrics"] = ", ".join(metrics)
    if earlier and earlier.provenance:
        changes = _changes(record.recipe, earlier.provenance.recipe)
        facts["settings"] = f"as in {earlier.number}{f', but {changes}' if changes else ''}"
    else:
        facts["settings"] = _changes(record.recipe, None)
    return facts


def _changes(recipe: "Recipe", earlier: "Recipe | None") -> str:
    return " ".join(
        f"{name}={json.dumps(value, separators=(',', ':'))}"
        for name, value in recipe.items()
        if not name.endswith("_sha256") and (earlier is None or earlier.get(name, value) != value)
    )
