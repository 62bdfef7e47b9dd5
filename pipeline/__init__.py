"""A run: its settings, its graph and the local runner."""
