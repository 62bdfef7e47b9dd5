from dataclasses import replace

import pandas as pd
import pytest
from rich.console import Console

from implicitce import InputError
from implicitce.evaluation.topics.baselines import Material
from implicitce.evaluation.topics.results import TopicTable
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.evaluation.topics.table import topic_table
from implicitce.evaluation.topics.terminal import terminal_table
from implicitce.evaluation.topics.users import scored_users
from implicitce.interactions.labels import read_labels

SMALL = TopicSettings(folds=5, min_positives=10, fits=1)


@pytest.fixture(scope="module")
def labels(synthetic, split):
    """Two broad topics and a rare one. A test user is absent; others are listed with no topic."""
    names = ["early" if t < "d" else "[late]" if t > "j" else "" for t in synthetic.topics]
    rows = pd.DataFrame({"user_id": synthetic.auxiliary.users, "topic": names})
    rare = pd.DataFrame({"user_id": split.test.users[1:10], "topic": "rare"})
    return read_labels(pd.concat([rows[rows.user_id != split.test.users[0]], rare]))


@pytest.fixture(scope="module")
def table(model, dataset, split, labels):
    return topic_table(model, dataset, split.test.auxiliary, labels, SMALL)


def test_every_embedding_is_tuned_and_finds_the_planted_topics(table):
    assert [row.name for row in table.rows] == ["ImplicitCE", "SVD", "ALS", "autoencoder", "EMCDR"]
    for row in table.rows:
        assert row.dimensions == 32
        assert 0.85 < row.mean.mean == pytest.approx(sum(a.mean for a in row.auc.values()) / 2)
    for row in table.rows[1:]:
        assert row.trials == 2
        assert row.gain.mean == pytest.approx(table.model.mean.mean - row.mean.mean)
    assert TopicTable.model_validate_json(table.model_dump_json()) == table


def test_it_says_who_was_scored_and_what_was_skipped(table, split):
    assert (table.users, table.labelled) == (len(split.test) - 1, 1199)
    assert (list(table.positives), table.skipped) == (["[late]", "early"], {"rare": 9})
    assert f"Scored {table.users} of the 1,199" in table.notes[0]
    assert "rare (9)" in table.notes[-1]
    console = Console(width=80, record=True)
    console.print(terminal_table(table))
    assert "[late]" in console.export_text(clear=False)
    assert "…" not in console.export_text()


def test_without_the_training_data_emcdr_is_left_out_and_nothing_is_tuned(model, split, labels):
    settings = SMALL.model_copy(update={"embeddings": ("SVD", "EMCDR")})
    table = topic_table(model, None, split.test.auxiliary, labels, settings)
    assert [row.name for row in table.rows] == ["ImplicitCE", "SVD"]
    assert "Not tuned" in table.notes[-2]
    assert "Left out EMCDR: it needs the target rows" in table.notes[-1]


def test_emcdr_never_gets_the_target_rows_of_the_users_it_embeds(dataset, split):
    material = Material.gather(dataset, split.test.auxiliary, [split.test.auxiliary] * 2)
    assert len(material.everyone) == 1200
    practice = replace(material, users=dataset.users.auxiliary.take(slice(100)))
    held_out = practice.without_their_targets()
    assert held_out.validation.users.tolist() == practice.users.users.tolist()
    assert held_out.target.shape[0] == len(dataset.users) - 100


def test_useless_labels_are_refused(split, labels):
    histories = split.test.auxiliary
    with pytest.raises(InputError, match="no topic has 60 positives"):
        scored_users(histories, labels, TopicSettings(min_positives=60))
    strangers = read_labels(pd.DataFrame({"user_id": ["x"], "topic": ["jazz"]}))
    with pytest.raises(InputError, match="none of the 1 labelled users"):
        scored_users(histories, strangers, SMALL)
    assert (
        len(scored_users(histories, labels, SMALL.model_copy(update={"max_scored": 90}))[0]) == 90
    )
