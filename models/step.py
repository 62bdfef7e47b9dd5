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

    def __init__(
        self, network: keras.Model, settings: ModelSettings, precision: str = "float32"
    ) -> None:
        self._network, self._settings, self._precision = network, settings, precision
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

    def gradients(self, state: State, pooled: Tensor, rows: Tensor, affinities: Affinities) -> Any:
        """The loss, the new statistics, and the gradients by the weights, `pooled` and `rows`."""
        settings = self._settings

        def loss_of(inputs: Any) -> tuple[Tensor, Any]:
            weights, pooled, rows = inputs
            outputs, statistics = self._network.stateless_call(
                weights, state.statistics, pooled, training=True
            )
            loss = batch_loss(settings, outputs, rows, affinities, self._precision)
            if settings.l2:
                kernels = (weight for weight in weights if len(weight.shape) == 2)
                loss += settings.l2 * sum(ops.sum(ops.square(kernel)) for kernel in kernels)
            return loss, [ops.convert_to_tensor(statistic) for statistic in statistics]

        return differentiate(loss_of, (state.weights, pooled, rows))

    def _advance(self, state: State, pooled: Tensor, rows: Tensor, affinities: Affinities) -> Any:
        loss, statistics, (by_weights, by_pooled, by_target) = self.gradients(
            state, pooled, rows, affinities
        )
        state = adam(state._replace(statistics=statistics), by_weights, self._settings)
        # Profiles are not learned, and an unused gradient is never computed.
        return state, loss, pooled[:0] if self._settings.profiles else by_pooled, by_target


def adam(state: State, gradients: list[Tensor], settings: ModelSettings) -> State:
    """Keras's Adam has no stateless form on TensorFlow."""
    steps = state.steps + 1
    rate = adam_rate(settings.learning_rate, steps)
    each = zip(state.weights, gradients, state.means, state.squares, strict=True)
    weights, means, squares = map(list, zip(*(adam_move(*one, rate) for one in each), strict=True))
    share = ops.maximum(1 - settings.averaging, 9 / (8 + steps))
    averages = [_toward(old, new, share) for old, new in zip(state.averages, weights, strict=True)]
    return State(steps, weights, state.statistics, means, squares, averages)


def adam_rate(learning_rate: Tensor, steps: Tensor) -> Tensor:
    return learning_rate * ops.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)


def adam_move(
    weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, rate: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The new weight and its two moments."""
    mean, square = _toward(mean, gradient, 0.1), _toward(square, ops.square(gradient), 0.001)
    return weight - rate * mean / (ops.sqrt(square) + 1e-7), mean, square


def _toward(old: Tensor, new: Tensor, share: Tensor) -> Tensor:
    return old + share * (new - old)
