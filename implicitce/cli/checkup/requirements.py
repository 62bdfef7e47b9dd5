"""What the installed package requires, and what is installed. Runs in a `Child`."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from packaging.requirements import Requirement

PACKAGE = "implicitce"


@dataclass(frozen=True)
class Need:
    name: str
    wanted: str  # such as `>=1.26,<2`
    wanted_by: str
    installed: str | None
    is_met: bool


def python_need() -> Need:
    from packaging.specifiers import SpecifierSet

    wanted = SpecifierSet(metadata.metadata(PACKAGE)["Requires-Python"])
    version = platform.python_version().rstrip("+")
    return Need("Python", str(wanted), PACKAGE, version, wanted.contains(version, True))


def library_needs() -> dict[str, list[Need]]:
    """For each library that the package names: that need first, then all that it leads to."""
    return {own.name: list(_needs(own, PACKAGE, set())) for own in _requirements(PACKAGE, "")}


def _needs(
    requirement: "Requirement", wanted_by: str, seen: set[tuple[str, str]]
) -> Iterator[Need]:
    name, wanted, installed = requirement.name, requirement.specifier, _version(requirement.name)
    is_met = installed is not None and wanted.contains(installed, prereleases=True)
    yield Need(name, str(wanted), wanted_by, installed, is_met)
    for extra in ("", *sorted(requirement.extras)) if installed else ():
        if (name, extra) not in seen:
            seen.add((name, extra))
            for further in _requirements(name, extra):
                yield from _needs(further, name, seen)


@cache
def _requirements(name: str, extra: str) -> list["Requirement"]:
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    listed = [Requirement(line) for line in metadata.requires(name) or ()]
    for requirement in listed:
        requirement.name = canonicalize_name(requirement.name)
    return [each for each in listed if not each.marker or each.marker.evaluate({"extra": extra})]


@cache
def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
