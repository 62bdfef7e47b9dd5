"""One compiled training step."""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.models.backend import compiled, differentiate
from implicitce.models.batches import Affinities
from implicitce.models.objective import batch_loss
from implicitce.models.settings import ModelSettings
from implicitce.models.tensors import Tensor


class State(NamedTuple):
    """All that training changes in the network. Its tensors never change, so it is a snapshot."""

    steps: Tensor
    weights: list[Tensor]
    statistics: list[Tensor]  # batch normalisation's, and dropout's seeds
    means: list[Tensor]
    squares: list[Tensor]
    averages: list[Tensor]


class Step:
    """Trains the network with Adam, and hands back the gradients of the pooled rows."""

    def __init__(self, network: keras.Model, settings: ModelSettings) -> None:
        self._network, self._settings = network, settings
        self._variables = [network.trainable_variables, network.non_trainable_variables]
        weights, statistics = keras.tree.map_structure(ops.convert_to_tensor, self._variables)
        zeros = [ops.zeros_like(weight) for weight in weights]
        self.state = State(ops.zeros(()), weights, statistics, zeros, zeros, weights)
        self._compiled = compiled(self._advance)

    def __call__(
        self, pooled: Array, target_rows: Array, affinities: Affinities
    ) -> tuple[float, Array, Array]:
        self.state, loss, by_pooled, by_target = self._compiled(
            self.state, pooled, target_rows, affinities
        )
        return float(loss), np.asarray(by_pooled), np.asarray(by_target)

    def write_back(self) -> None:
        """Set the network's variables to the averaged weights."""
        values = [self.state.averages, self.state.statistics]
        keras.tree.map_structure(keras.Variable.assign, self._variables, values)

    def _advance(self, state: State, pooled: Tensor, rows: Tensor, affinities: Affinities) -> Any:
        settings = self._settings

        def loss_of(inputs: Any) -> tuple[Tensor, Any]:
            weights, pooled, rows = inputs
            outputs, statistics = self._network.stateless_call(
                weights, state.statistics, pooled, training=True
            )
            loss = batch_loss(settings, outputs, rows, affinities)
            if settings.l2:
                kernels = (weight for weight in weights if len(weight.shape) == 2)
                loss += settings.l2 * sum(ops.sum(ops.square(kernel)) for kernel in kernels)
            return loss, [ops.convert_to_tensor(statistic) for statistic in statistics]

        loss, statistics, (by_weights, by_pooled, by_target) = differentiate(
            loss_of, (state.weights, pooled, rows)
        )
        state = _adam(state._replace(statistics=statistics), by_weights, settings)
        # Profiles are not learned, and an unused gradient is never computed.
        return state, loss, pooled[:0] if settings.profiles else by_pooled, by_target


def _adam(state: State, gradients: list[Tensor], settings: ModelSettings) -> State:
    """Keras's Adam has no stateless form on TensorFlow."""

    def toward(olds: list[Tensor], news: list[Tensor], share: Tensor) -> list[Tensor]:
        return [old + share * (new - old) for old, new in zip(olds, news, strict=True)]

    steps = state.steps + 1
    means = toward(state.means, gradients, 0.1)
    squares = toward(state.squares, [ops.square(gradient) for gradient in gradients], 0.001)
    rate = settings.learning_rate * ops.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
    weights = [
        weight - rate * mean / (ops.sqrt(square) + 1e-7)
        for weight, mean, square in zip(state.weights, means, squares, strict=True)
    ]
    averages = toward(state.averages, weights, ops.maximum(1 - settings.averaging, 9 / (8 + steps)))
    return State(steps, weights, state.statistics, means, squares, averages)
