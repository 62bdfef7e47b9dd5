"""How well embeddings predict users' topics."""
