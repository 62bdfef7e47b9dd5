"""Small made-up files, under the names that the pages use."""

import tarfile

import numpy as np
import pandas as pd

from implicitce.interactions.synthetic import generate

from .pages import ROOT

FOLLOWERS, VISITORS, NEWCOMERS = 600, 400, 20  # topics are learned from those who only visit
FILMS = ("Alien", "Aliens", "The Terminator", "Amelie", "Saw", "Scream")
YEAR = pd.date_range("2024-01-01", "2024-12-31").strftime("%Y-%m-%d")


def write_inputs(folder):
    for name, table in _tables().items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.to_csv(folder / name, index=False)


def _tables():
    rng = np.random.default_rng(0)
    data = generate(FOLLOWERS + VISITORS + NEWCOMERS, 320, 320, items_per_user=12)
    members = slice(FOLLOWERS + VISITORS)
    visits = _rows(data.auxiliary.take(members))
    follows = _rows(data.target.take(slice(FOLLOWERS)))
    log = pd.concat([visits.assign(surface="web"), follows.assign(surface="app")])
    log = log.iloc[np.repeat(np.arange(len(log)), log.pop("weight"))]
    ratings = follows.assign(
        item_id=follows.item_id.replace(follows.item_id.value_counts().index[:6], FILMS),
        weight=rng.integers(1, 6, len(follows)),
        timestamp=rng.choice(YEAR, len(follows)),
    )
    items = pd.Series([*data.auxiliary.items, *data.target.items])
    return {
        "visits.csv": visits,
        "follows.csv": follows,
        "new_visits.csv": _rows(data.auxiliary.take(slice(-NEWCOMERS, None))),
        "topics.csv": pd.DataFrame({"user_id": data.auxiliary.users, "topic": data.topics})[
            members
        ],
        "names.csv": pd.DataFrame({"item_id": items, "name": items.str.strip("@").str.title()}),
        "suspended.csv": pd.DataFrame({"item_id": data.target.items[-3:]}),
        "events.csv": log.set_axis(["visitor", "page", "surface"], axis=1).assign(
            timestamp=rng.choice(YEAR, len(log))
        ),
        "ratings.csv": ratings,
        "pairs.csv": ratings[["user_id", "item_id"]][:20],
        **{f"visits/part-{n}.csv": visits[n::2] for n in range(2)},
        **{f"follows/part-{n}.csv": follows[n::2] for n in range(2)},
    }


def _rows(interactions):
    return interactions.to_table().to_pandas().astype({"weight": int})


def add_earlier_versions(folder):
    with tarfile.open(ROOT / "tests/cli/stored/run_0.1.0.tar.xz") as archive:
        versions = [member for member in archive if member.name.startswith("serving")]
        archive.extractall(folder / "runs/follows", versions)


def add_slices(folder):
    from implicitce.evaluation.slices import slice_by_history

    (blessing,) = folder.glob("runs/follows/pipeline/Gate/blessing/*")
    ours, served = np.random.default_rng(0).random((2, 20))
    slice_by_history(ours, served, np.arange(1, 21), blessing / "tfma")


def add_films(folder):
    from implicitce import Like2Vec

    Like2Vec().fit(folder / "ratings.csv").save(folder / "runs/films")


# What these pages need of a second pipeline run, which would double the time of all the examples.
LATER_RUNS = {
    "evaluation.md": add_slices,
    "retraining.md": add_films,
    "versions.md": add_earlier_versions,
}
