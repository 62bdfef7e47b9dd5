"""Measure a new Like2Vec model against the served one. No TFX here."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from implicitce.components.champion import AnyChallenger, unless_damaged
from implicitce.components.files import write_whole
from implicitce.components.findings import HELD_OUT
from implicitce.components.publishing import export_id
from implicitce.evaluation.like2vec.served import HeldOut, compare_with_served
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.evaluation.served import ServedComparison
from implicitce.interactions.events import Events
from implicitce.models.like2vec.model import Like2Vec


@dataclass(frozen=True)
class Like2VecChallenger(AnyChallenger):
    destination: Path
    hold_out: HoldOutSettings
    read_events: Callable[[], Events]

    def leave_record(self, held_out: HeldOut) -> None:
        """Tell this model's successors which rows it never saw."""
        file = self._record_of(self.export)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, held_out.model_dump_json().encode())

    def _measure(self, served: Path) -> ServedComparison:
        version = int(served.name)
        if not os.path.isfile(record := self._record_of(served)):  # a damaged id may be no name
            obstacle = "there is no record of the rows it was trained on"
            return ServedComparison(version=version, obstacle=obstacle)
        ours, split = Like2Vec.load(self.export), split_events(self.read_events(), self.hold_out)

        def compare() -> ServedComparison:
            model, theirs = Like2Vec.load(served), HeldOut.model_validate_json(record.read_bytes())
            return compare_with_served(ours, model, split, self.hold_out, theirs, version)

        return unless_damaged(version, compare)

    def _record_of(self, export: Path) -> Path:
        return self.destination / HELD_OUT / f"{export_id(export)}.json"
