"""The one exception that users are meant to see."""


class RollwiseError(ValueError):
    """Bad input or a failing device. The message says what was seen, where, and what to try."""
