"""Serve an earlier model again. It gets a new number, since servers load the highest.

No TensorFlow here.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from implicitce.components.past import Version, read_past
from implicitce.components.publishing import (
    current_blocklist,
    push,
    pushing,
    served_versions,
    settle,
)
from implicitce.components.withdrawals import (
    Withdrawal,
    is_withdrawn,
    read_withdrawals,
    write_withdrawals,
)
from implicitce.interactions.errors import InputError
from implicitce.models.blocklist import can_block


@dataclass(frozen=True)
class Rollback:
    before: Version
    restored: Version
    version: int  # `before`'s, if that was the model already
    withdrawn: list[Withdrawal]
    reinstated: list[Withdrawal]


def list_versions(destination: Path) -> list[tuple[Version, bool]]:
    """Newest first, each with whether its model is withdrawn."""
    served_versions(destination)
    settle(destination)
    withdrawals = read_withdrawals(destination)
    return [(one, is_withdrawn(one, withdrawals)) for one in reversed(read_past(destination))]


def roll_back(destination: Path, to: int | None = None) -> Rollback:
    """Every model that came after the restored one is withdrawn."""
    served_versions(destination)  # before the lock leaves its file in a mistyped folder
    with pushing(destination):
        past, before = read_past(destination), read_withdrawals(destination)
        target = _previous(past, before, destination) if to is None else _at(past, to, destination)
        blocked = current_blocklist(destination)
        if blocked and not all(map(can_block, target.folders.values())):
            raise InputError(
                f"{destination}: version {target.number} was exported without a blocklist, and "
                f"would recommend the {len(blocked):,} listed items; to allow that, first run "
                "`implicitce block --clear`"
            )
        withdrawn = _later_models(past, target, before)
        reinstated = [one for one in before if one.covers_version(target)]
        after = [one for one in before if one not in reinstated] + withdrawn
        # The list comes first, so a kill cannot let a run push the replaced model again.
        write_withdrawals(destination, after)
        try:
            version = push(target.folders, destination, blocked, link=True)
        except (OSError, InputError):
            with suppress(OSError):
                write_withdrawals(destination, before)
            raise
    return Rollback(past[-1], target, version, withdrawn, reinstated)


def _previous(past: list[Version], withdrawals: list[Withdrawal], destination: Path) -> Version:
    served = past[-1]
    for one in sorted(past, key=lambda one: (one.first_number, one.number), reverse=True):
        is_earlier = one.first_number < served.first_number and not one.same_model(served)
        if is_earlier and not is_withdrawn(one, withdrawals) and not one.damage:
            return one
    raise InputError(
        f"{destination}: holds no earlier model than version {served.number}'s that is whole and "
        "not withdrawn; `--list` shows the versions, and `--to` chooses one"
    )


def _at(past: list[Version], number: int, destination: Path) -> Version:
    target = next((one for one in past if one.number == number), None)
    if not target:
        raise InputError(f"{destination}: has no version {number}; `--list` shows the versions")
    if damage := target.damage:
        raise InputError(f"{destination}: version {number} cannot be served: {damage}")
    return target


def _later_models(
    past: list[Version], target: Version, withdrawals: list[Withdrawal]
) -> list[Withdrawal]:
    later: list[Withdrawal] = []
    for one in reversed(past):
        is_later = one.first_number > target.first_number and not one.same_model(target)
        if is_later and not is_withdrawn(one, withdrawals + later):
            later.append(Withdrawal.of(one, target))
    return later
