"""Millions of lines of text from columns, without a Python loop over the rows.

A column of text is a matrix of bytes, a row for each line, in which zeros stand for nothing.
"""

from collections.abc import Sequence

import numpy as np

Text = np.ndarray | str  # a string is the same on every line

_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


def choices(names: Sequence[str], index: np.ndarray) -> np.ndarray:
    table = np.array([name.encode() for name in names], "S")
    return table.view(np.uint8).reshape(len(names), table.itemsize).take(index, axis=0)


def numbers(values: np.ndarray, decimals: int = 0, missing: str = "", digits: int = 1) -> np.ndarray:
    """Fixed-point text with at least `digits` before the point, and `missing` for what is not finite."""
    values = np.asarray(values, float)
    known = np.abs(values) < 1e9
    scaled = np.rint(np.where(known, values, 0) * 10**decimals).astype(np.int64)
    rest = np.abs(scaled)
    largest = int(rest.max(initial=0))
    rest = rest.astype(np.min_scalar_type(largest))
    columns = []
    for place in range(max(len(str(largest)), decimals + digits, len(missing))):
        if place == decimals > 0:
            columns.append(np.full(len(values), ord("."), np.uint8))
        higher = rest // 10
        digit = (rest - 10 * higher).astype(np.uint8) + ord("0")
        columns.append(digit if place < decimals + digits else digit * (rest > 0))
        rest = higher
    if (scaled < 0).any():
        columns.append((scaled < 0) * np.uint8(ord("-")))
    text = np.stack(columns[::-1], axis=1)
    text[~known] = np.frombuffer(missing.encode().ljust(len(columns), b"\0"), np.uint8)
    return text


def trimble_times(utc_s: np.ndarray) -> list[Text]:
    """For example 2025/Oct/01 09:31:49.500."""
    day, ms = np.divmod(np.rint(utc_s * 1000).astype(np.int64), 86_400_000)
    days, which = np.unique(day, return_inverse=True)
    dates = [f"{d.year}/{_MONTHS[d.month - 1]}/{d.day:02} " for d in days.astype("datetime64[D]").tolist()]
    hours, minutes = numbers(ms // 3_600_000, digits=2), numbers(ms // 60_000 % 60, digits=2)
    return [choices(dates, which), hours, ":", minutes, ":", numbers(ms % 60_000 / 1000, 3, digits=2)]


def lines(pieces: Sequence[Text]) -> bytes:
    """The pieces side by side, row after row."""
    count = next(len(piece) for piece in pieces if not isinstance(piece, str))
    blocks = [
        np.frombuffer(piece.encode(), np.uint8) if isinstance(piece, str) else piece for piece in pieces
    ]
    text = np.concatenate([np.broadcast_to(block, (count, block.shape[-1])) for block in blocks], axis=1)
    return text.tobytes().translate(None, b"\0")
