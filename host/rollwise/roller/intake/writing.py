"""The plain CSV recording, format version 1: its header is its version."""

from pathlib import Path

import numpy as np

from rollwise.files import atomic_path
from rollwise.roller.intake.source import CHUNK_SAMPLES
from rollwise_fw.core.measurement import GAP, NO_CAB, RATE_HZ

_DECIMALS = 4  # a tenth of a count


def write_recording(
    path: Path,
    drum_g: np.ndarray,
    cab_g: np.ndarray | None = None,
    *,
    rate_hz: float = RATE_HZ,
    flags: np.ndarray | None = None,
) -> None:
    """Write atomically. A sample flagged GAP gets no row, and one flagged NO_CAB a blank cab cell.

    NaN in the drum or the cab means the same as those flags.
    """
    flags = np.zeros(len(drum_g), np.uint8) if flags is None else np.asarray(flags)
    with atomic_path(Path(path)) as scratch, scratch.open("wb") as file:
        file.write(b"time_s,drum_g\n" if cab_g is None else b"time_s,drum_g,cab_g\n")
        for start in range(0, len(drum_g), CHUNK_SAMPLES):
            part = slice(start, start + CHUNK_SAMPLES)
            kept = start + np.flatnonzero(((flags[part] & GAP) == 0) & np.isfinite(drum_g[part]))
            columns = [
                _cells(kept / rate_hz, 4 if rate_hz == RATE_HZ else 7),
                _cells(drum_g[kept], _DECIMALS),
            ]
            if cab_g is not None:
                columns.append(_cells(np.where(flags[kept] & NO_CAB, np.nan, cab_g[kept]), _DECIMALS))
            characters = np.vstack(columns)
            characters[-1] = ord("\n")
            file.write(characters.T.tobytes().replace(b"\0", b""))


def _cells(values: np.ndarray, decimals: int) -> np.ndarray:
    """Each value's characters and a comma, one value a column, padded with NULs. Far faster than `%f`."""
    known = np.isfinite(values)
    scaled = np.rint(np.where(known, values, 0).astype(float) * 10**decimals).astype(np.int64)
    rest = np.abs(scaled)
    rows = []
    while len(rows) <= decimals + 1 or rest.any():
        if len(rows) == decimals:
            rows.append(np.full(len(rest), ord("."), np.uint8))
        higher = rest // 10
        digit = (rest - 10 * higher + ord("0")).astype(np.uint8)
        rows.append(digit * (rest > 0) if len(rows) > decimals + 1 else digit)
        rest = higher
    text = np.array([(scaled < 0) * np.uint8(ord("-")), *reversed(rows)]) * known
    return np.vstack([text, np.full(len(values), ord(","), np.uint8)])
