"""Whether ScaNN's ops, which are built for one release of TensorFlow, work in this one."""

from implicitce.cli.checkup.child import Child, Failure
from implicitce.cli.checkup.findings import Finding
from implicitce.cli.checkup.libraries import reinstalling


def check_search(child: Child) -> Finding:
    try:
        if child.call(_agrees_with_exact_search):
            return Finding("ScaNN", "ok", "its ops build an index and answer as exact search does")
        problem = "its ops give wrong answers"
    except Failure as failure:
        problem = f"its ops fail: {failure}"
    return Finding("ScaNN", "fault", problem, reinstalling("scann"))


def _agrees_with_exact_search() -> bool:
    """The index is partitioned and quantised, as those are the parts that need AVX2 and FMA."""
    import numpy as np
    from scann.scann_ops.py import scann_ops

    items = np.random.default_rng(0).normal(size=(400, 16)).astype(np.float32)
    queries, leaves = items[:8], 4
    builder = scann_ops.builder(items, 1, "dot_product").tree(leaves, leaves).score_ah(2)
    found, _ = builder.reorder(50).build().search_batched(queries)
    return np.array_equal(found[:, 0], (queries @ items.T).argmax(axis=1))
