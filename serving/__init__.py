"""SavedModel export, the ScaNN index and the server."""
