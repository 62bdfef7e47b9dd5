import os
from pathlib import Path

import pytest
from hypothesis import settings

from implicitce.interactions.dataset import Dataset
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users
from implicitce.interactions.synthetic import generate

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# One worker takes all the tests of a group, since they share costly fixtures. A top folder is a
# group, but for the files named here. The dearest start first, so that the workers end together.
DEAREST_FIRST = (
    "serving",
    "cli",
    "models",
    "kubeflow",
    "docs",
    "pipeline",
    "cli/test_versions.py",
    "components/test_beam.py",
    "cli/test_demo.py",
    "evaluation",
    "cli/test_like2vec.py",
)


def pytest_configure(config):
    config.option.loadscopereorder = False  # or xdist orders the groups by their number of tests


def group_of(item):
    path = item.path.relative_to(Path(__file__).parent)
    return path.as_posix() if path.as_posix() in DEAREST_FIRST else path.parts[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    places = {group: place for place, group in enumerate(DEAREST_FIRST)}
    items.sort(key=lambda item: places.get(group_of(item), len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets; tests that need it are skipped without it."""
    folder = Path(os.environ.get("IMPLICITCE_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("IMPLICITCE_DATA does not name a folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def synthetic():
    return generate(users=1200, auxiliary_items=320, target_items=400, items_per_user=12)


@pytest.fixture(scope="session")
def split(synthetic):
    return split_users(pair_domains(synthetic.auxiliary, synthetic.target), DataSettings())


@pytest.fixture(scope="session")
def dataset(split):
    return Dataset.count(split.known, split.is_validation, min_users=2)


@pytest.fixture(scope="session")
def model(dataset):
    from implicitce import ImplicitCE

    return ImplicitCE(dimensions=32, units=64).fit_dataset(dataset)
