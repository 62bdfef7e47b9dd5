"""The models that were rolled back, which no run may push again."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from implicitce.components.files import remove_partials, write_whole
from implicitce.components.past import Version
from implicitce.components.provenance import Provenance, Recipe, agree
from implicitce.interactions.errors import InputError

WITHDRAWN = "withdrawn.json"


class Withdrawal(BaseModel):
    version: int
    export_id: str | None
    recipe: Recipe  # by which the model is known when it is trained anew

    @classmethod
    def of(cls, version: Version, replacement: Version) -> "Withdrawal":
        """The weights are withdrawn, unless the replacement differs only in labels or index."""
        ours, theirs, recipe = version.provenance, replacement.provenance, {}
        if ours:
            same_weights = theirs and agree(ours.training, theirs.training)
            recipe = ours.recipe if same_weights else ours.training
        return cls(version=version.number, export_id=version.export_id, recipe=recipe)

    def covers(self, export_id: str | None, provenance: Provenance | None) -> bool:
        if export_id and export_id == self.export_id:
            return True
        return bool(provenance and agree(self.recipe, provenance.recipe))

    def covers_version(self, version: Version) -> bool:
        return version.number == self.version or self.covers(version.export_id, version.provenance)


_LIST = TypeAdapter(list[Withdrawal])


def is_withdrawn(version: Version, withdrawals: Sequence[Withdrawal]) -> bool:
    return any(one.covers_version(version) for one in withdrawals)


def read_withdrawals(destination: Path) -> list[Withdrawal]:
    file = destination / WITHDRAWN
    try:
        return _LIST.validate_json(file.read_bytes())
    except FileNotFoundError:
        return []
    except (OSError, ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not a list of withdrawn models"
        raise InputError(
            f"{file}: cannot be read ({cause}); restore it, or delete it to allow those models"
        ) from error


def write_withdrawals(destination: Path, withdrawals: list[Withdrawal]) -> None:
    """The caller holds the push lock."""
    remove_partials(destination / WITHDRAWN)
    write_whole(destination / WITHDRAWN, _LIST.dump_json(withdrawals, indent=1))
