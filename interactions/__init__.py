"""Read, check, index and split user-item data."""
