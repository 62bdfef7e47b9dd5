"""What the suite's parts are given: options, data, and a folder that they share."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("implicitce"))
SIDES = ("auxiliary", "target")


class Missing(Exception):
    """A part cannot run without this."""


@dataclass(frozen=True)
class Workspace:
    root: Path
    scale: float = 1
    search: bool = False
    movielens: Path | None = None

    def folder(self, share: float = 1) -> Path:
        """For all that is made at this share of the Twitter shape."""
        folder = self.root / f"scale-{self.scale * share:g}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.scale))

    def twitter_run(self) -> Path:
        run = self.folder() / "run"
        if not any(run.glob("serving_scann/*/saved_model.pb")):
            raise Missing(f"the model that the part `pipeline` pushes to {run}")
        return run

    def public_files(self, name: str) -> list[Path]:
        data = os.environ.get("IMPLICITCE_DATA")
        if not (data and Path(data, name).is_dir()):
            raise Missing(f"IMPLICITCE_DATA to name a folder that holds {name}")
        return [Path(data, name, f"{side}.csv.gz") for side in SIDES]
