"""What an input may hold. Each is far above real use; past it, the input is refused."""

MAX_ID_BYTES = 2**14  # twice the longest URL that common web servers take
MAX_LINE_BYTES = 2**23
MAX_ITEMS_PER_USER = 1_000_000
MAX_AUTHORS = 5_000  # of one paper, which makes their number squared in pairs
MAX_TITLE_LINES = 50  # above a header
MAX_WEIGHT = 1e15  # squares and sums of weights must stay finite in float32
