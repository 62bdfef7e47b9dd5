class InputError(ValueError):
    """A fault in the user's data or settings. Its message is complete without a traceback."""
