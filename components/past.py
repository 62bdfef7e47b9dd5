"""The versions in a run's folder, and which of them are one model."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from implicitce.components.findings import METRICS
from implicitce.components.provenance import Provenance, agree, read_provenance
from implicitce.components.publishing import EXPORTS, SERVING, export_id, exports_in
from implicitce.interactions.errors import InputError
from implicitce.models import store


@dataclass(frozen=True)
class Version:
    number: int
    folders: dict[str, Path]  # by export
    export_id: str | None
    provenance: Provenance | None
    first_number: int  # its model's place in history, which a rollback does not change

    def same_model(self, other: "Version") -> bool:
        """One export, or two made of the same data and settings, as uncached runs make them."""
        if self.number == other.number or (self.export_id and self.export_id == other.export_id):
            return True
        ours, theirs = self.provenance, other.provenance
        return bool(ours and theirs and agree(ours.recipe, theirs.recipe))

    @property
    def embedding_space(self) -> str | None:
        for folder in self.folders.values():
            with suppress(InputError):
                return store.read_header(folder).embedding_space
        return self.provenance.embedding_space if self.provenance else None

    @property
    def damage(self) -> str | None:
        """Why it cannot be served again, as far as that shows without loading it."""
        for name in EXPORTS:
            if not (folder := self.folders.get(name)):
                return f"it is missing from {name}/"
            for file in (folder / "saved_model.pb", folder / "variables/variables.index"):
                if not (file.is_file() and file.stat().st_size):
                    return f"{file} is missing or empty"
            try:
                store.read_header(folder)
            except InputError as error:
                return str(error).splitlines()[0]
        return None


def read_past(destination: Path) -> list[Version]:
    """Oldest first."""
    numbered: dict[int, dict[str, Path]] = {}
    for name, base in exports_in(destination).items():
        for folder in store.versions(base):
            numbered.setdefault(int(folder.name), {})[name] = folder
    reported = _reported(destination)
    past: list[Version] = []
    first_numbers: dict[str, int] = {}
    for number, folders in sorted(numbered.items()):
        stamp = next(filter(None, map(export_id, folders.values())), None)
        first = first_numbers.setdefault(stamp, number) if stamp else number
        if provenance := next(filter(None, map(read_provenance, folders.values())), None):
            first = provenance.first_version
        past.append(Version(number, folders, stamp, provenance or reported.get(stamp), first))
    return past


def _reported(destination: Path) -> dict[str | None, Provenance]:
    """By export id. A version of 0.1.0 has no record, but its run's report may still be there."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        report = json.loads((destination / METRICS).read_bytes())
        if stamp := export_id(destination / SERVING / str(report["version"])):
            labels = (report.get("topics") or {}).get("labels_sha256")
            data, settings, kind = report["data"], report["settings"], report["kind"]
            return {stamp: Provenance.of(data, settings, kind=kind, labels_sha256=labels)}
    return {}
