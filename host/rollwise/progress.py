"""How long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[float, float], None]
"""Called with the work done and the work in all."""


def silent(done: float, total: float) -> None:
    """The default: report to nobody."""
