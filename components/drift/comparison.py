"""One of today's files against one of the served version's. Each check says its cause in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from implicitce.components.check_settings import CheckSettings
from implicitce.components.drift.baseline import FileMemory
from implicitce.components.drift.profile import FileProfile, among
from implicitce.components.drift.sketch import shared_pairs
from implicitce.interactions.arrays import Ids
from implicitce.interactions.vocabulary import Vocabulary

_DEVIATIONS = 3  # a change within this many is chance, which is what lets small data through
_GROWN_UP = 1000  # users; smaller data may grow by any factor
_VARIED = 0.1  # the spread of weights from which it is odd that they are all equal now


def fell(now: float, before: float, share: float) -> bool:
    """Whether a count lost more than this share, and more than chance would take."""
    return bool(before - now > max(share * before, _DEVIATIONS * before**0.5))


@dataclass(frozen=True)
class FileComparison:
    now: FileProfile
    items: Vocabulary  # today's
    memory: FileMemory
    known: Ids
    settings: CheckSettings

    def causes(self) -> list[str]:
        """Each continues the words "the target file"."""
        causes = [*self._shrunk(), *self._unknown_items(), *self._popular_items()]
        if before := self.memory.profile:
            causes += [*self._grown(before), *self._weights(before), *self._taken_over(before)]
        # Other items make other pairs, which needs no second explanation.
        return causes + ([] if self._lost_known_items else list(self._other_pairs()))

    def _shrunk(self) -> Iterator[str]:
        now, before, limit = self.now, self.memory.profile, self.settings.max_shrink
        rows = f"{now.rows:,} rows where there were {self._at_least}{self.memory.rows:,}"
        if fell(now.rows, self.memory.rows, limit):
            is_a_part = not (self._lost_known_items or any(self._other_pairs()))
            yield (
                f"{'looks truncated: it ' * is_a_part}has {rows}, "
                f"{1 - self._scale:.0%} fewer ({self._setting('max_shrink')})"
            )
        elif before and now.ends_mid_line and not before.ends_mid_line and now.rows < before.rows:
            yield f"looks truncated: it ends in mid-line, and has {rows}"
        elif before and fell(now.users, before.users, limit):
            users = f"{now.users:,} users where there were {before.users:,}"
            yield f"has {users} ({self._setting('max_shrink')})"

    def _grown(self, before: FileProfile) -> Iterator[str]:
        for name in ("rows", "users") if before.users >= _GROWN_UP else ():
            count, earlier = getattr(self.now, name), getattr(before, name)
            if count > self.settings.max_growth * earlier:
                yield (
                    f"has {count:,} {name} where there were {earlier:,}, "
                    f"{count / earlier:.1f} times as many ({self._setting('max_growth')})"
                )
                return

    def _weights(self, before: FileProfile) -> Iterator[str]:
        now = self.now
        change = abs(np.log(now.typical_weight / before.typical_weight))
        chance = _DEVIATIONS * before.weight_spread / min(now.rows, before.rows) ** 0.5
        if change > max(np.log(self.settings.max_weight_change), chance):
            yield (
                f"has a typical weight of {now.typical_weight:.3g} where it was "
                f"{before.typical_weight:.3g}: has the unit changed? "
                f"({self._setting('max_weight_change')})"
            )
        elif not now.weight_spread and before.weight_spread > _VARIED:
            yield (
                f"has the weight {now.typical_weight:.3g} on every row, where weights varied "
                f"around {before.typical_weight:.3g}: is the weight column missing?"
            )

    def _unknown_items(self) -> Iterator[str]:
        if self._lost_known_items:
            share = 1 - self.memory.known_rows / self.memory.rows
            before = f", where it had {share:.0%}" if self.memory.profile else ""
            yield (
                f"has {1 - self._known_rows / self.now.rows:.0%} of its rows on items that the "
                f"served model does not know{before}: have the item ids changed? "
                f"({self._setting('max_known_loss')})"
            )

    def _popular_items(self) -> Iterator[str]:
        ids = np.array(list(self.memory.popular), object)
        before = np.array(list(self.memory.popular.values()))
        positions = self.items.positions(ids)
        now = np.where(positions < 0, 0, self.items.user_counts[positions])
        expected = before * self._scale
        kept = np.minimum(now, expected)
        if fell(kept.sum(), expected.sum(), self.settings.max_popular_change):
            worst = (expected - kept).argmax()
            yield (
                f"has lost {1 - kept.sum() / expected.sum():.0%} of the users of its {len(ids)} "
                f"most popular items: {ids[worst]!r} has {now[worst]:,} where it had "
                f"{self._at_least}{before[worst]:,} ({self._setting('max_popular_change')})"
            )

    def _taken_over(self, before: FileProfile) -> Iterator[str]:
        chance = _DEVIATIONS * 0.5 / min(self.now.users, before.users) ** 0.5
        if self.now.top_reach - before.top_reach > max(self.settings.max_popular_change, chance):
            yield (
                f"gives the item {self.items.ids[self.items.user_counts.argmax()]!r} to "
                f"{self.now.top_reach:.0%} of its users, where the most popular had "
                f"{before.top_reach:.0%}: is it a placeholder? "
                f"({self._setting('max_popular_change')})"
            )

    def _other_pairs(self) -> Iterator[str]:
        before, least = self.memory.profile, self.settings.min_rows_kept
        if not (least and before and before.sketch and self.now.sketch):
            return
        shared = shared_pairs(self.now.sketch, before.sketch)
        most = min(self.now.rows, before.rows)
        if shared.value + _DEVIATIONS * shared.error < least * most:
            yield (
                f"keeps only about {max(shared.value, 0) / most:.0%} of its user-item pairs: "
                "were the rows shuffled, or have the user ids changed? "
                f"({self._setting('min_rows_kept')})"
            )

    @cached_property
    def _known_rows(self) -> int:
        return int(among(self.items, self.known).user_counts.sum())

    @property
    def _lost_known_items(self) -> bool:
        """Added rows may all be on new items: in a sparse catalogue, most are."""
        expected = self.memory.known_rows * self._scale
        return fell(self._known_rows, expected, self.settings.max_known_loss)

    @property
    def _scale(self) -> float:
        """What is left of a smaller file, so that its size is one cause and not three."""
        return min(1, self.now.rows / max(self.memory.rows, 1))

    @property
    def _at_least(self) -> str:
        return "" if self.memory.profile else "at least "

    def _setting(self, name: str) -> str:
        return f"checks.{name} = {getattr(self.settings, name):g}"
