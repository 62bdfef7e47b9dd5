"""The client's own declarations, against TensorFlow's and TF Serving's generated code."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2

from implicitce.serving import limits
from implicitce.serving.client import Query, messages, one_shot


def assert_within(ours, theirs):
    for field in ours.fields:
        real = theirs.fields_by_name[field.name]
        kind = real.TYPE_INT32 if real.enum_type else real.type
        assert (field.number, field.type, field.label) == (real.number, kind, real.label)
        if field.message_type:
            assert_within(field.message_type, real.message_type)


@pytest.mark.parametrize(
    "real", [predict_pb2.PredictRequest, predict_pb2.PredictResponse, tf.train.Example]
)
def test_every_field_is_the_real_one(real):
    assert_within(getattr(messages, real.DESCRIPTOR.name).DESCRIPTOR, real.DESCRIPTOR)


def test_an_example_reads_as_tensorflows():
    query = Query({"é": 2, 7: 0.5}, 3, exclude=["a", "a"], allow=np.array([8]))
    feature = tf.train.Example.FromString(query.example("t")).features.feature
    assert {name: list(f.ListFields()[0][1].value) for name, f in feature.items()} == {
        "item_ids": ["é".encode(), b"7"],
        "weights": [2, 0.5],
        "k": [3],
        "exclude": [b"a"],
        "allow": [b"8"],
        "target_item": [b"t"],
    }


def test_a_series_is_a_mapping():
    query = Query(pd.Series({"a": 3, "b": 4}))
    assert (query.item_ids, query.weights) == (["a", "b"], [3, 4])


@pytest.mark.parametrize(
    "arguments",
    [{"history": "a"}, {"history": [1.0]}, {"history": [None]}, {"exclude": "a"}, {"k": 2.5}],
)
def test_what_would_be_misread_is_refused(arguments):
    with pytest.raises(TypeError):
        Query(**{"history": [], **arguments})


def test_the_one_shot_calls_cut_to_the_models_limits():
    assert (one_shot._MAX_HISTORY, one_shot._MAX_K) == (limits.MAX_HISTORY, limits.MAX_K)
