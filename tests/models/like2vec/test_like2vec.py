import numpy as np
import pandas as pd
import pytest

from implicitce import InputError, Like2Vec
from implicitce.interactions.reader import read_interactions
from implicitce.models.filters import BARRED
from implicitce.models.ranking import Search

SMALL = {"dimensions": 16, "min_steps": 40_000}
GENRES, ERAS = ("jazz", "rock", "folk"), ("old", "mid", "new")
RING = 30


def table(rows, columns=("user_id", "item_id", "weight")):
    return pd.DataFrame(rows, columns=list(columns[: len(rows[0])]))


def asking(*items):
    return table([("new", item) for item in items])


@pytest.fixture(scope="module")
def records():
    """Each listener follows a genre or an era, and gives the records of it five stars."""
    rng = np.random.default_rng(0)
    items = [f"{genre} {era} {n}" for genre in GENRES for era in ERAS for n in range(6)]
    rows = [("loner", "secret", 5), ("loner", "jazz old 0", 5), ("loner", "rock new 1", 5)]
    rows += [("one", "island", 5), ("two", "island", 5)]
    for user in range(600):
        taste = (GENRES + ERAS)[user % 6]
        for item in items:
            if rng.random() < (0.6 if taste in item else 0.05):
                rows.append((f"{taste}{user}", item, 5 if taste in item else 1))
    return table(rows)


@pytest.fixture(scope="module")
def fitted(records):
    return Like2Vec(**SMALL).fit(records)


@pytest.fixture(scope="module")
def ring():
    """Users go round a ring of items, one way."""
    rows = [(u, f"i{(u + t) % RING:02}", 1, t) for u in range(5 * RING) for t in range(5)]
    return table(rows, ("user_id", "item_id", "weight", "timestamp"))


@pytest.mark.parametrize("scoring", ["cosine", "regression"])
def test_recommends_the_taste_as_the_served_scorer_does_and_survives_saving(
    records, scoring, tmp_path
):
    model = Like2Vec(**SMALL, scoring=scoring, weight_power=2, ridge=0.1).fit(records)
    own = ["jazz old 0", "jazz mid 0", "jazz new 0"]
    found = model.recommend(asking(*own), 8).item_id
    assert all("jazz" in item and item not in own for item in found)

    everyone = read_interactions(records)
    scores, history = model.scores(everyone), model.history(everyone)
    np.testing.assert_allclose(scores, model.scorer.scores(history), 1e-3, 1e-5)
    assert np.array_equal(scores < BARRED / 2, model.catalogue.encode(everyone).toarray() > 0)
    every_item = np.tile(np.arange(len(model.catalogue), dtype=np.int32), (len(everyone), 1))
    searched = model.scorer.rank(history, 3, Search(lambda *_: every_item))
    np.testing.assert_allclose(searched.scores, -np.sort(-scores)[:, :3], 1e-3, 1e-5)

    model.save(tmp_path / "model")
    loaded = Like2Vec.load(tmp_path / "model")
    assert (loaded.settings, loaded.embedding_space) == (model.settings, model.embedding_space)
    np.testing.assert_array_equal(loaded.scores(everyone), scores)


def test_a_user_with_nearly_everything_gets_only_the_rest(fitted):
    *own, last = fitted.catalogue.ids
    assert list(fitted.recommend(asking(*own), 5).item_id) == [last]


def test_one_persons_item_tells_nothing_of_them(records, fitted):
    assert "secret" not in fitted.catalogue.ids
    assert fitted.recommend(asking("secret")).equals(fitted.recommend(asking("never seen")))
    exposed = Like2Vec(**SMALL).fit(records, min_users=1)
    assert exposed.item_embeddings()[list(exposed.catalogue.ids).index("secret")].any()


def test_an_item_without_edges_falls_back_on_popularity(fitted):
    counts = pd.Series(fitted.catalogue.user_counts, fitted.catalogue.ids)
    found = fitted.recommend(asking("island"), 5).item_id
    assert list(counts[found]) == list(counts.nlargest(5))
    with pytest.raises(InputError, match="'island' has no edge"):
        fitted.similar_items("island")


def test_one_worker_repeats_and_another_seed_does_not(records, fitted):
    again = Like2Vec(**SMALL).fit(records.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(again.item_embeddings(), fitted.item_embeddings())
    assert Like2Vec(**SMALL, seed=1).fit(records).embedding_space != fitted.embedding_space


def test_similar_items_and_analogies(fitted):
    assert set(fitted.similar_items("rock mid 0", 5).item_id) == {
        f"rock mid {n}" for n in range(1, 6)
    }
    found = fitted.analogy("jazz old 0", "jazz new 0", "rock old 0", 3).item_id
    assert all(item.startswith("rock new") for item in found)
    with pytest.raises(InputError, match="unknown item 'polka'"):
        fitted.similar_items(["rock mid 0", "polka"])


def test_steering_moves_a_list_within_the_users_taste(fitted):
    history, old = asking("jazz old 0", "jazz mid 0", "jazz new 0"), ["rock old 0", "folk old 0"]
    new = ["rock new 0", "folk new 0"]
    assert all("jazz old" in item for item in fitted.steer(history, old, new, k=4).item_id)
    assert not any("old" in item for item in fitted.steer(history, away=old, k=4).item_id)
    assert fitted.steer(history, old, strength=0).equals(fitted.recommend(history))
    with pytest.raises(InputError, match="at least one item"):
        fitted.steer(history)


@pytest.mark.parametrize("by", ["items", "users"])
def test_ratings_beat_the_mean_and_keep_the_rows_order(records, fitted, by):
    held = records[5:].sample(300, random_state=0)
    known = records.drop(held.index)
    told = fitted.predict_ratings(known, held, 3, by=by)
    assert list(told.user_id) == list(held.user_id)
    assert np.sqrt(np.mean((told.rating.values - held.weight.values) ** 2)) < held.weight.std()


def test_both_kinds_of_user_vector_group_tastes(records, fitted):
    for frame in (fitted.embed(records), fitted.embed_user_graph(records).to_pandas()):
        frame = frame[frame.user_id.str.contains(r"\d")]
        vectors, tastes = frame.iloc[:, 1:].values, frame.user_id.str[:3].values
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        nearest = (vectors @ vectors.T - 2 * np.eye(len(frame))).argmax(axis=1)
        assert (tastes[nearest] == tastes).mean() > 0.9


@pytest.mark.parametrize("scoring", ["cosine", "regression"])
def test_a_directed_model_knows_which_way_the_ring_turns(ring, scoring):
    settings = SMALL | {"dimensions": 32, "directed": True, "horizon": 2, "scoring": scoring}
    model = Like2Vec(**settings).fit(ring)
    found = model.recommend(table([(n, f"i{n:02}") for n in range(RING)]), 1)
    steps = (found.item_id.str[1:].astype(int) - found.user_id.astype(int)) % RING
    assert steps.isin([1, 2]).all()


def test_separate_parts_of_a_graph_stay_apart():
    rows = [(f"{part}{u}", f"{part}{n}") for part in "abc" for u in range(3) for n in range(3)]
    model = Like2Vec(**SMALL).fit(table(rows))
    assert set(model.recommend(asking("b0"), 2).item_id) == {"b1", "b2"}


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        ([("a", "x", 0)], {}, "the data has 0"),
        ([("a", "x"), ("b", "x")], {}, "the data has 1"),
        ([(u, i) for u in "ab" for i in "xy"], {}, "no two items meet more often than chance"),
        ([(u, i) for u in "ab" for i in "xy"], {"directed": True}, "needs a timestamp column"),
    ],
)
def test_data_without_a_graph_is_refused_by_cause(rows, settings, cause):
    with pytest.raises(InputError, match=cause):
        Like2Vec(**settings).fit(table(rows))


def test_equal_timestamps_are_not_an_order(ring):
    with pytest.raises(InputError, match="at different timestamps"):
        Like2Vec(directed=True).fit(ring.assign(timestamp=7))
