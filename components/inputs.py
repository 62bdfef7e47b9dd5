"""From the two inputs to the run's split. No TFX here, so bad input is refused at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from implicitce.components.beam_settings import BeamSettings
from implicitce.interactions.errors import InputError
from implicitce.interactions.formats.truncation import ends_mid_line
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_domains
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.shards import list_shards
from implicitce.interactions.source import Input, Source
from implicitce.interactions.split import Cohort, Split, pair_domains, split_users

MIN_TEST_USERS = 2  # one user gives no interval


class Inputs(NamedTuple):
    domains: tuple[Interactions, Interactions]
    split: Split


@dataclass(frozen=True)
class Reading:
    """How Ingest comes by its users. As parameters, these would be part of its cache key."""

    beam: BeamSettings = field(default_factory=BeamSettings)
    kept: list[Inputs] = field(default_factory=list)  # what planning has read, for Ingest to take
    check: Callable[[Split], None] | None = None  # what planning could not

    @contextmanager
    def in_force(self) -> Iterator[None]:
        token = _reading.set(self)
        try:
            yield
        finally:
            _reading.reset(token)
            self.kept.clear()  # a cached Ingest takes nothing

    @staticmethod
    def current() -> "Reading":
        return _reading.get() or Reading()


_reading: ContextVar[Reading | None] = ContextVar("reading", default=None)


def split_files(auxiliary: Source, target: Source, settings: DataSettings) -> Split:
    return read_and_split(auxiliary, target, settings).split


def read_and_split(auxiliary: Source, target: Source, settings: DataSettings) -> Inputs:
    domains = read_domains(auxiliary, target)
    return Inputs(domains, split_domains(auxiliary, target, domains, settings))


def split_domains(
    auxiliary: Source,
    target: Source,
    domains: tuple[Interactions, Interactions],
    settings: DataSettings,
) -> Split:
    try:
        return _split(pair_domains(*domains, settings.min_interactions), settings)
    except InputError as error:
        names = dict.fromkeys(map(str, (auxiliary, target)))
        raise InputError(f"{' and '.join(names)}: {error}") from None


def looks_cut(given: Input) -> bool:
    """Whether the file, or any of the shards, ends in mid-line."""
    return any(ends_mid_line(str(shard)) for shard in list_shards(str(given)))


def _split(everyone: Cohort, settings: DataSettings) -> Split:
    split = split_users(everyone, settings)
    if len(split.test) < MIN_TEST_USERS:
        raise InputError(
            f"too few users for a test split: {everyone.in_both.sum()} are in both domains, and "
            f"data.test_share = {settings.test_share:g} with data.max_held_out = "
            f"{settings.max_held_out} holds out {len(split.test)}; "
            f"at least {MIN_TEST_USERS} are needed to judge a model"
        )
    return split
