"""The map from a user's pooled auxiliary rows to their embedding."""

import keras

from implicitce.models.settings import ModelSettings


def build_network(settings: ModelSettings) -> keras.Model:
    seeds = iter(range(settings.seed * 16, (settings.seed + 1) * 16))

    def dense(units: int) -> keras.Layer:
        initializer = keras.initializers.GlorotUniform(next(seeds) % 2**31)
        return keras.layers.Dense(units, kernel_initializer=initializer)

    hidden = pooled = keras.Input((settings.dimensions,))
    for _ in range(settings.layers):
        hidden = dense(settings.units)(hidden)
        if settings.batch_norm:
            hidden = keras.layers.BatchNormalization(momentum=0.9)(hidden)
        hidden = keras.layers.ReLU()(hidden)
        hidden = keras.layers.Dropout(settings.dropout, seed=next(seeds) % 2**31)(hidden)
    return keras.Model(pooled, dense(settings.dimensions)(hidden))
