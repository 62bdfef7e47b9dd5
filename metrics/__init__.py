"""Ranking metrics, correlation and their intervals."""
