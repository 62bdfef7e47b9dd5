"""Exit statuses other than success."""

CRASHED = 1
BAD_INPUT = 2
KEPT_BACK = 3
