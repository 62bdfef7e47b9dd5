"""What one row of a request may hold. The graph clamps to these; our server refuses past them."""

MAX_HISTORY = 10_000  # entries of `item_ids`
MAX_FILTER = 10_000  # entries of `exclude`, and of `allow`
MAX_K = 10_000
