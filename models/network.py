"""The map from a user's pooled auxiliary rows to their embedding."""

import math

import keras
import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.models.rotation import rotate
from implicitce.models.settings import ModelSettings
from implicitce.models.tensors import length

_PROFILE_GAIN = 3.0  # brings a unit vector's coordinates near the scale of the other inputs


def build_network(settings: ModelSettings, width: int, precision: str = "float32") -> keras.Model:
    """Of the `width` inputs, the first `dimensions` are profile or learned; the rest pretrained.

    A profile is already a guess at the embedding, so the layers learn only a correction to it.
    The layers compute in `precision`; their weights and the output are float32.
    """
    policy = precision if precision == "float32" else f"mixed_{precision}"
    seeds = (n % 2**31 for n in range(settings.seed * 16, (settings.seed + 1) * 16))

    def dense(units: int, variance: float = 1) -> keras.Layer:
        initializer = keras.initializers.VarianceScaling(
            variance, "fan_avg", "uniform", next(seeds)
        )
        return keras.layers.Dense(units, kernel_initializer=initializer, dtype=policy)

    hidden = pooled = keras.Input((width,))
    if settings.profiles:
        profile, pretrained = ops.split(pooled, [settings.dimensions], axis=1)
        mass = length(profile) + 1e-4
        profile = profile / mass
        parts = [profile * _PROFILE_GAIN, ops.log(mass) / -math.log(1e-2), pretrained]
        hidden = ops.concatenate(parts, axis=1)
    for _ in range(settings.layers):
        hidden = dense(settings.units)(hidden)
        if settings.batch_norm:
            hidden = keras.layers.BatchNormalization(momentum=0.9, dtype=policy)(hidden)
        hidden = keras.layers.ReLU(dtype=policy)(hidden)
        hidden = keras.layers.Dropout(settings.dropout, seed=next(seeds), dtype=policy)(hidden)
    last = dense(settings.dimensions + settings.user_bias, 0.003 if settings.profiles else 1)
    outputs = last(hidden) if precision == "float32" else ops.cast(last(hidden), "float32")
    if not settings.profiles:
        return keras.Model(pooled, outputs)
    if settings.user_bias:
        profile = ops.pad(profile, [[0, 0], [0, 1]])
    return keras.Model(pooled, profile + outputs)


def rotate_network(network: keras.Model, settings: ModelSettings, rotation: Array) -> None:
    """Rotate its outputs. Profiles are added to those, so they must come in rotated too."""
    dense = [layer for layer in network.layers if isinstance(layer, keras.layers.Dense)]
    if settings.profiles:
        dense[0].kernel.assign(rotate(np.array(dense[0].kernel).T, rotation).T)
    dense[-1].kernel.assign(rotate(np.array(dense[-1].kernel), rotation))
    dense[-1].bias.assign(rotate(np.array(dense[-1].bias)[None], rotation)[0])
