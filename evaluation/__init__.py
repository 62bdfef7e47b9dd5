"""Compare models on held-out users and decide what is served."""
