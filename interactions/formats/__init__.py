"""Each kind of file as a `Sheet`, or as papers. Nothing here knows a user from an item."""
