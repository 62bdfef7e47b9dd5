"""Item and user embeddings from one domain: a graph, random walks on it, and skip-gram."""
