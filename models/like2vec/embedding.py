"""From a graph to a vector for each node, by skip-gram on random walks."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.like2vec.graph import undirected_graph
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.walks import random_walks

_ONE_WORKER_STEPS = 4_000_000
_BLOCK_WALKS = 4096


def item_embeddings(matrix: Sparse, settings: Like2VecSettings, min_users: int = 1) -> Array:
    """A centred row per column of a users x items matrix; zeros for an item without an edge."""
    return node_embeddings(undirected_graph(matrix, settings, min_users), settings)


def user_embeddings(matrix: Sparse, settings: Like2VecSettings) -> Array:
    """The same for the rows, from the graph of users who share items."""
    return item_embeddings(matrix.T, settings)


def node_embeddings(graph: Sparse, settings: Like2VecSettings) -> Array:
    return _centred(_skip_gram(graph, settings))


def directed_embeddings(graph: Sparse, settings: Like2VecSettings) -> tuple[Array, Array]:
    """Each item's vector as the earlier of two, and as the later.

    A cosine is symmetric, so one vector an item cannot say which comes first. Each item is two
    nodes instead, and walks go along an arrow, then back along another.
    """
    both_ways = sparse.bmat([[None, graph], [graph.T, None]], "csr")
    earlier, later = np.split(_skip_gram(both_ways, settings), 2)
    return _centred(earlier), _centred(later)


def _centred(vectors: Array) -> Array:
    """Skip-gram's vectors share one long direction, which makes every cosine high."""
    trained = vectors.any(axis=1, keepdims=True)
    if trained.sum() > 1:
        mean = vectors.sum(axis=0, dtype=np.float64) / trained.sum()
        np.subtract(vectors, mean, out=vectors, where=trained)
    return vectors


def _skip_gram(graph: Sparse, settings: Like2VecSettings) -> Array:
    with warnings.catch_warnings():  # its file library loads cloud clients that warn about Python
        warnings.simplefilter("ignore", FutureWarning)
        from gensim.models import Word2Vec  # slow to import, and a loaded model never needs it

    vectors = np.zeros((graph.shape[0], settings.dimensions), np.float32)
    if not graph.nnz:
        return vectors
    one_round = np.count_nonzero(graph.getnnz(axis=1)) * settings.walk_length
    wanted = max(settings.walks, settings.min_steps // one_round)
    walks = max(1, min(wanted, settings.max_steps // one_round))
    paths = random_walks(graph, walks, settings.walk_length, settings.seed)
    visits = np.bincount(paths[paths >= 0])
    cores = numba.get_num_threads()  # type: ignore[no-untyped-call,unused-ignore]
    model = Word2Vec(
        vector_size=settings.dimensions,
        window=settings.window,
        negative=settings.negatives,
        alpha=settings.learning_rate,
        sg=1,
        min_count=1,
        sample=0,
        seed=settings.seed,
        workers=settings.workers or (1 if paths.size <= _ONE_WORKER_STEPS else cores),
    )
    model.build_vocab_from_freq({int(node): int(visits[node]) for node in np.flatnonzero(visits)})
    model.train(_Sentences(paths), total_examples=len(paths), epochs=1)
    vectors[model.wv.index_to_key] = model.wv.vectors
    return vectors


@dataclass(frozen=True)
class _Sentences:
    """Gensim refuses a generator. It skips the padding, as a word it does not know."""

    paths: Array

    def __iter__(self) -> Iterator[list[int]]:
        for start in range(0, len(self.paths), _BLOCK_WALKS):
            yield from self.paths[start : start + _BLOCK_WALKS].tolist()
