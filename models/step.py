"""One compiled training step. Only the gradient call depends on the backend."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.models import losses
from implicitce.models.settings import ModelSettings
from implicitce.models.tensors import Tensor, unit


def batch_loss(
    settings: ModelSettings, outputs: Tensor, target_rows: Tensor, affinities: Tensor
) -> Tensor:
    """The mean loss of a `Batch`, given the network's outputs and its pooled target bags."""
    users = unit(outputs)
    if settings.loss == "scu":
        return ops.mean(
            losses.sample_correlation(
                ops.matmul(users, ops.transpose(unit(target_rows))), affinities
            )
        )
    sample, own = target_rows[: -users.shape[0]], target_rows[-users.shape[0] :]
    mean, variance = ops.moments(ops.matmul(users, ops.transpose(sample)), axes=[1])
    return ops.mean(
        losses.catalogue_correlation(ops.sum(users * own, axis=1), affinities, mean, variance)
    )


class Step:
    """Trains the network with Adam, and hands back the gradients of the pooled rows."""

    def __init__(self, network: keras.Model, settings: ModelSettings) -> None:
        self._network, self._settings = network, settings
        self._variables = (network.trainable_variables, network.non_trainable_variables)
        weights, statistics = keras.tree.map_structure(ops.convert_to_tensor, self._variables)
        zeros = [ops.zeros_like(weight) for weight in weights]
        self._state = (weights, statistics, (ops.zeros(()), zeros, zeros))
        self._compiled = _compile(self._advance)

    def __call__(
        self, pooled: Array, target_rows: Array, affinities: Array
    ) -> tuple[float, Array, Array]:
        self._state, loss, by_pooled, by_target = self._compiled(
            self._state, pooled, target_rows, affinities
        )
        return float(loss), np.asarray(by_pooled), np.asarray(by_target)

    def write_back(self) -> None:
        """Bring the network's variables up to date."""
        keras.tree.map_structure(keras.Variable.assign, self._variables, self._state[:2])

    def _advance(self, state: Any, pooled: Tensor, target_rows: Tensor, affinities: Tensor) -> Any:
        weights, statistics, moments = state

        def loss_of(inputs: Any) -> tuple[Tensor, Any]:
            weights, pooled, target_rows = inputs
            outputs, new_statistics = self._network.stateless_call(
                weights, statistics, pooled, training=True
            )
            return batch_loss(self._settings, outputs, target_rows, affinities), new_statistics

        loss, new_statistics, gradients = differentiate(loss_of, (weights, pooled, target_rows))
        weights, moments = adam(weights, gradients[0], moments, self._settings.learning_rate)
        new_state = keras.tree.map_structure(
            ops.convert_to_tensor, (weights, new_statistics, moments)
        )
        return new_state, loss, gradients[1], gradients[2]


def adam(weights: Any, gradients: Any, moments: Any, learning_rate: float) -> tuple[Any, Any]:
    """New weights and moments. Keras's Adam has no stateless form on TensorFlow."""
    steps, means, squares = moments
    steps = steps + 1
    means = [0.9 * old + 0.1 * new for old, new in zip(means, gradients, strict=True)]
    squares = [0.999 * old + 0.001 * new * new for old, new in zip(squares, gradients, strict=True)]
    rate = learning_rate * ops.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
    weights = [
        weight - rate * mean / (ops.sqrt(square) + 1e-7)
        for weight, mean, square in zip(weights, means, squares, strict=True)
    ]
    return weights, (steps, means, squares)


def differentiate(function: Callable[[Any], tuple[Tensor, Any]], inputs: Any) -> Any:
    """The function's two results, then the gradient of the first with respect to `inputs`."""
    if keras.backend.backend() == "jax":
        import jax

        (value, extra), gradients = jax.value_and_grad(function, has_aux=True)(inputs)
        return value, extra, gradients
    import tensorflow as tf

    with tf.GradientTape() as tape:
        tape.watch(inputs)
        value, extra = function(inputs)
    return value, extra, tape.gradient(value, inputs, unconnected_gradients="zero")


def _compile(function: Callable[..., Any]) -> Any:
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    return tf.function(function, autograph=False)
