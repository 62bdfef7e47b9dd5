"""Why today's data is unlike the served version's, if it is."""

from implicitce.components.check_settings import CheckSettings
from implicitce.components.drift.baseline import Baseline
from implicitce.components.drift.comparison import FileComparison, fell
from implicitce.components.drift.profile import AUXILIARY, TARGET, Census

_OTHER = {AUXILIARY: TARGET, TARGET: AUXILIARY}


def drift_causes(today: Census, served: Baseline, settings: CheckSettings) -> list[str]:
    def compare(name: str, earlier: str) -> list[str]:
        now = today.profile.files[name], today.items[name]
        before = served.memory.files[earlier], served.known[earlier]
        causes = FileComparison(*now, *before, settings).causes()
        return [f"the {name} file {cause}" for cause in causes]

    found = {name: causes for name in today.items if (causes := compare(name, name))}
    if not found:
        return _fewer_in_both(today, served, settings)
    # Passing as the other file needs no difference in ids: sizes, pairs and favourites also tell.
    crossed = [name for name in _OTHER if name in today.items and not compare(name, _OTHER[name])]
    if len(crossed) == len(_OTHER):
        swapped = "the two files look swapped: each passes as the other, and not in its own place"
        return [swapped, *(causes[0] for causes in found.values())]
    # Almost anything passes against the lower bounds of a version without a profile.
    mistaken = [
        f"the {name} file looks like the {_OTHER[name]} data: was the wrong file given?"
        for name in crossed
        if name in found and served.memory.files[name].profile
    ]
    return mistaken + [cause for causes in found.values() for cause in causes]


def _fewer_in_both(today: Census, served: Baseline, settings: CheckSettings) -> list[str]:
    now, before = today.profile.users_in_both or 0, served.memory.users_in_both or 0
    if not fell(now, before, settings.max_shrink):
        return []
    return [
        f"{now:,} users are in both files where there were {before:,}: have the user ids of one "
        f"changed? (checks.max_shrink = {settings.max_shrink:g})"
    ]
