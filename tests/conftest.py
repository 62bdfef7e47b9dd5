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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share costly fixtures, so one worker takes them all."""
    for item in items:
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        item.add_marker(pytest.mark.xdist_group(folder))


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
