"""TFX components: each unwraps its artifacts and calls into the folders above it."""
