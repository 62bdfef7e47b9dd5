import keras
import numpy as np
import pytest
from scipy import sparse

from implicitce.models.linalg import unit_rows
from implicitce.models.tables import Table


@pytest.mark.parametrize("unit_columns", [0, 8])
def test_updates_are_row_wise_adagrad_on_the_batchs_rows_alone(unit_columns):
    rng = np.random.default_rng(0)
    start = unit_rows(rng.normal(size=(900, 8)).astype("f"))
    table, expected, squares = (
        Table(start.copy(), np.full(900, 0.1), "adagrad", unit_columns),
        start.copy(),
        1e-20,
    )
    touched = np.zeros(900, bool)
    for step in range(3):
        bags = sparse.random(20, 900, 0.02, "csr", np.float32, step)
        by_bag = rng.normal(size=(20, 8))
        table.update(bags, by_bag)
        gradient = bags.T @ by_bag
        if unit_columns:
            gradient -= (gradient * expected).sum(1, keepdims=True) * expected
        squares = squares + (gradient**2).sum(1, keepdims=True)
        expected = expected - 0.1 * gradient / np.sqrt(squares)
        expected = unit_rows(expected) if unit_columns else expected
        touched[bags.indices] = True
    np.testing.assert_allclose(table.rows, expected, atol=1e-5)
    assert list((table.rows != start).any(1)) == list(touched)


def test_adam_is_kerass_on_rows_that_every_step_touches():
    rng = np.random.default_rng(0)
    start = rng.normal(size=(5, 4)).astype("f")
    table, variable = Table(start.copy(), np.full(5, 0.05), "adam"), keras.Variable(start)
    optimizer = keras.optimizers.Adam(0.05)
    for gradient in rng.normal(size=(6, 5, 4)).astype("f"):
        table.update(sparse.identity(5, "f", "csr"), gradient)
        optimizer.apply([keras.ops.convert_to_tensor(gradient)], [variable])
    np.testing.assert_allclose(table.rows, variable.numpy(), atol=1e-5)
