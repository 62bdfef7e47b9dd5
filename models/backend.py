"""The two things that differ between Keras's TensorFlow and JAX backends."""

from collections.abc import Callable
from typing import Any

import keras

from implicitce.models.tensors import Tensor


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


def compiled(function: Callable[..., Any]) -> Any:
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    return tf.function(function, autograph=False)
