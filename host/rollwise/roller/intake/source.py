"""What every file format is reduced to: named columns of numbers, read in chunks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CHUNK_SAMPLES = 1 << 17


@dataclass(frozen=True)
class Chunk:
    values: np.ndarray  # floats, as (columns asked for, samples)
    place: Callable[[int], str]  # where the user finds a sample: "row 12"
    blank: np.ndarray | None = None  # like `values`: cells that were left empty, which read as NaN


@dataclass(frozen=True)
class Source:
    path: Path
    names: list[str]  # each ends with its unit, if the file states one
    read: Callable[[Sequence[int]], Iterator[Chunk]]
    rate_hz: float | None = None
    samples: int = 0  # in each column, where the file says so
    only_signals: bool = True  # False for a table, whose columns may hold anything
    has_scale: bool = True  # False for integer WAV, whose numbers are fractions of an unknown full scale


def numbered_from(start: int) -> Callable[[int], str]:
    return lambda index: f"sample {start + index + 1}"


def chunks_of(columns: Sequence[np.ndarray]) -> Iterator[Chunk]:
    for start in range(0, len(columns[0]), CHUNK_SAMPLES):
        parts = [column[start : start + CHUNK_SAMPLES] for column in columns]
        yield Chunk(np.array(parts, float), numbered_from(start))


def counts_up(values: np.ndarray) -> bool:
    """Whether a column without a name is a clock: no vibration rises for long without falling."""
    return len(values) > 1 and values[-1] > values[0] and bool((np.diff(values) >= 0).mean() > 0.98)
