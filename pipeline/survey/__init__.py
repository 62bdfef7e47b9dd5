"""What `implicitce check` finds out before any training."""
