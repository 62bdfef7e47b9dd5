"""The public data sets' files, split and counted as a default run does it."""

from pathlib import Path

from workspace import SIDES

from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Split, pair_domains, split_users


def read_domains(folder: Path) -> list[Interactions]:
    return [read_interactions(folder / f"{side}.csv.gz") for side in SIDES]


def default_split(folder: Path) -> Split:
    return split_users(pair_domains(*read_domains(folder)), DataSettings())


def dataset_of(split: Split) -> Dataset:
    return Dataset.count(split.known, split.is_validation, DataSettings().min_users)
