import sys
from collections.abc import Set
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from implicitce.cli.options import AsJson, RunFolder
from implicitce.cli.scripting import answering
from implicitce.interactions.errors import InputError

if TYPE_CHECKING:
    from implicitce.components.blocking import Blocking, Edit

_EXAMPLES = 3


def block(
    out: RunFolder,
    ids: Annotated[list[str] | None, typer.Argument(help="Target items' ids")] = None,
    file: Annotated[
        list[Path] | None, typer.Option(help="More ids: the column item_id, in any usual format")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Unblock these ids")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Block these and no others")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Unblock everything")] = False,
    show: Annotated[bool, typer.Option("--list", help="Print the list as CSV")] = False,
    as_json: AsJson = False,
) -> None:
    """Stop items from being recommended, without training: publishes a new version.

    The list stays in the run's folder, and every later model gets it too.
    """
    if remove + replace + clear + show > 1:
        raise InputError("give only one of --remove, --replace, --clear and --list")
    if (clear or show) and (ids or file):
        raise InputError("--clear and --list take no ids")
    if (remove or replace) and not (ids or file):
        raise InputError("--remove and --replace need ids or --file; --clear empties the list")
    from implicitce.components.blocking import change_blocklist, listed_ids
    from implicitce.interactions.lists import read_items

    with answering(as_json) as answer:
        if show:
            answer["listed"] = listed_ids(out)
            if not as_json:
                _print_csv(answer["listed"])
            return
        given = frozenset(map(_checked, ids or ())).union(*map(read_items, file or ()))
        edit: Edit = "remove" if remove else "replace" if replace or clear else "add"
        outcome = change_blocklist(out, edit, given)
        for name, value in vars(outcome).items():
            answer[name] = sorted(value) if isinstance(value, Set) else value
        if remove and (absent := given - outcome.removed):
            print(f"Not on the list: {_some(absent)}")
        _show(outcome, given)


def _print_csv(ids: list[str]) -> None:
    import pyarrow as pa
    import pyarrow.csv

    from implicitce.interactions.spreadsheets import guarded

    table = pa.table({"item_id": pa.array(ids, pa.string())})
    pyarrow.csv.write_csv(guarded(table), sys.stdout.buffer)


def _checked(item: str) -> str:
    if not item or item.encode(errors="replace").decode() != item:
        raise InputError(f"{item!a}: an id must be UTF-8 text, and not empty")
    return item


def _show(outcome: "Blocking", given: Set[str]) -> None:
    listed, blocked = len(outcome.listed), len(outcome.listed - outcome.unknown)
    print(f"Added {len(outcome.added):,}, removed {len(outcome.removed):,}: {listed:,} on the list")
    if unknown := outcome.unknown & given:
        print(f"Unknown to the model, and kept for later ones: {_some(unknown)}")
    action = "Pushed" if outcome.is_new else "Nothing changed: still serving"
    print(
        f"{action} version {outcome.version}, "
        f"which blocks {blocked:,} of its {outcome.catalogue_size:,} items"
    )


def _some(ids: Set[str]) -> str:
    shown = ", ".join(map(ascii, sorted(ids)[:_EXAMPLES]))
    return f"{len(ids):,} ({shown}{', ...' if len(ids) > _EXAMPLES else ''})"
