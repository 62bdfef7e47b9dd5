import numpy as np
import pandas as pd
import pytest

from implicitce import InputError
from implicitce.interactions.labels import read_labels


def written(tmp_path, text):
    path = tmp_path / "labels.csv"
    path.write_text(text, "utf-8")
    return path


def test_a_listed_user_is_a_negative_for_every_other_topic(tmp_path):
    text = "\ufeffTopic,User_ID\r\njazz,007\r\nNA,7\r\njazz ,7\r\njazz,7\r\n,quiet\r\n"
    labels = read_labels(written(tmp_path, text))
    assert labels.users.tolist() == ["007", "7", "quiet"]
    assert labels.topics.tolist() == ["NA", "jazz"]
    assert labels.matrix.toarray().tolist() == [[False, True], [True, True], [False, False]]


def test_a_table_may_hold_integers_and_missing_topics():
    labels = read_labels(pd.DataFrame({"user_id": [2, 1], "topic": [None, "jazz"]}))
    assert labels.for_users(np.array(["2", "1"])).matrix.toarray().tolist() == [[False], [True]]
    with pytest.raises(InputError, match="user '3' is not in the labels"):
        labels.for_users(np.array(["1", "3"], dtype=object))


def test_an_export_with_remarks_and_both_forms_of_an_accent(tmp_path):
    text = "Topics\nUser ID;Category;Remark\na;caf\u00e9;new\nb;cafe\u0301;\n"
    labels = read_labels(written(tmp_path, text))
    assert (labels.topics.tolist(), labels.positives.tolist()) == (["caf\u00e9"], [2])


def test_a_list_of_topics_is_not_taken_for_one_topic(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"user_id": "a", "topic": ["chess", "jazz"]}')
    with pytest.raises(InputError, match=r"line 1: topic .* needs its own row"):
        read_labels(tmp_path / "a.jsonl")


def test_a_topic_needs_enough_positives_and_negatives():
    topics = {"rare": 1, "fair": 2, "nearly all": 4, "": 5}
    rows = [(user, topic) for topic, count in topics.items() for user in range(count)]
    labels = read_labels(pd.DataFrame(rows, columns=["user_id", "topic"])).learnable(2)
    assert (labels.topics.tolist(), labels.positives.tolist(), len(labels)) == (["fair"], [2], 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user_id,topic,liked\na,jazz,0\n", "'liked' could say otherwise"),
        ("user_id,topic,label\na,jazz,0\n", "line 1: .* 'topic' and 'label'"),
        ("user_id,topic\n", "no rows"),
        ("user_id,topic\na,Jazz\nb,jazz\n", "'Jazz' and 'jazz' differ only in case"),
        ("user_id,topic\na,jazz\nb,\uff4aazz\n", "or Unicode form"),
        ("user_id,topic\na,\n", "every topic is empty"),
        ("user_id,topic\na,jazz\n,jazz\n", "line 3: user_id is empty"),
        ("user_id,topic\na,jazz,chess\n", "line 2: 3 fields"),
    ],
)
def test_faults_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(written(tmp_path, text))
