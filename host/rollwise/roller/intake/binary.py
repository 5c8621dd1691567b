"""WAV, MAT and TDMS files. Each library is imported only for its own format."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rollwise.errors import RollwiseError
from rollwise.roller.intake.source import CHUNK_SAMPLES, Chunk, Source, chunks_of, counts_up, numbered_from
from rollwise.tables import names

MAX_MAT_VALUES = 100_000_000  # a MAT file cannot be read in parts
MAX_MAT_CHANNELS = 64

_RATE_NAME = re.compile(r"(fs|sr|(sampl(e|ing))?rate|sampl(e|ing)freq(uency)?)(hz)?")


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except RollwiseError:
        raise
    except Exception as error:  # these libraries raise all sorts for a damaged file
        reason = getattr(error, "error_string", None) or error
        raise RollwiseError(f"{path} cannot be read as {kind} ({reason}). Export or copy it again.") from None


def _same_lengths(path: Path, lengths: dict[str, int]) -> None:
    if len(set(lengths.values())) > 1:
        told = " and ".join(f"{name} has {length}" for name, length in lengths.items())
        raise RollwiseError(
            f"{path}: {told} samples. Choose channels that were sampled together, or --cab none."
        )


def open_wav(path: Path) -> Source:
    import soundfile

    def read(columns: Sequence[int]) -> Iterator[Chunk]:
        with _reading(path, "WAV"), soundfile.SoundFile(path) as file:
            start, size = 0, CHUNK_SAMPLES * 2 // max(2, file.channels)
            # libsndfile is slow to turn 16-bit samples into floats.
            kind, full_scale = ("int16", 32768) if file.subtype == "PCM_16" else ("float32", 1)
            while len(frames := file.read(size, kind, always_2d=True)):
                values = np.array([frames[:, column] for column in columns], np.float32)
                values /= full_scale
                yield Chunk(values, numbered_from(start))
                start += len(frames)

    with _reading(path, "WAV"):
        about = soundfile.info(path)
    channels = [f"channel {number + 1}" for number in range(about.channels)]
    return Source(
        path, channels, read, about.samplerate, about.frames, has_scale=about.subtype in ("FLOAT", "DOUBLE")
    )


def open_mat(path: Path) -> Source:
    variables = _mat_variables(path)
    signals: dict[str, np.ndarray] = {}
    rates = set()
    for name, array in variables.items():
        if array.size == 1 and _RATE_NAME.fullmatch(names.key(name.split(".")[-1])):
            rates.add(float(array.item()))
        elif array.ndim == 1 and array.size > MAX_MAT_CHANNELS:
            signals[name] = array
        elif array.ndim == 2 and min(array.shape) <= MAX_MAT_CHANNELS < max(array.shape):
            for number, column in enumerate(array.T if array.shape[0] > array.shape[1] else array, 1):
                signals["time" if number == 1 and counts_up(column) else f"{name} {number}"] = column
    titles = list(signals)

    def read(columns: Sequence[int]) -> Iterator[Chunk]:
        _same_lengths(path, {titles[column]: len(signals[titles[column]]) for column in columns})
        return chunks_of([signals[titles[column]] for column in columns])

    return Source(path, titles, read, rates.pop() if len(rates) == 1 else None)


def _mat_variables(path: Path) -> dict[str, np.ndarray]:
    """The real-valued arrays, with a struct's fields as `struct.field`."""
    from scipy.io import matlab

    def flattened(prefix: str, fields: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
        for name, value in fields.items():
            if isinstance(value, dict):
                yield from flattened(f"{prefix}{name}.", value)
            elif isinstance(value, np.ndarray | np.number | float | int) and not name.startswith("__"):
                yield prefix + name, np.asarray(value)

    with _reading(path, "MAT"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise RollwiseError(
                f"{path} is a MAT 7.3 file, which is not read. In MATLAB, save it with '-v7'."
            )
        count = max(path.stat().st_size // 8, sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)))
        if count > MAX_MAT_VALUES:
            raise RollwiseError(
                f"{path} is over the limit of {MAX_MAT_VALUES:,} values. Split it, or use WAV."
            )
        arrays = flattened("", matlab.loadmat(file, simplify_cells=True))
        return {name: array for name, array in arrays if array.dtype.kind in "fiu"}


def open_tdms(path: Path) -> Source:
    from nptdms import TdmsFile

    with _reading(path, "TDMS"):
        groups = TdmsFile.read_metadata(path).groups()
        found = [one for group in groups for one in group.channels() if len(one) and one.dtype.kind in "fiuM"]
    titles = []
    for channel in found:
        has_twin = sum(other.name == channel.name for other in found) > 1
        unit = "s" if channel.dtype.kind == "M" else channel.properties.get("unit_string")
        title = f"{channel.group_name}/{channel.name}" if has_twin else channel.name
        titles.append(f"{title} ({unit})" if unit else title)

    def read(columns: Sequence[int]) -> Iterator[Chunk]:
        _same_lengths(path, {titles[column]: len(found[column]) for column in columns})
        with _reading(path, "TDMS"), TdmsFile.open(path) as file:
            chosen = [file[found[column].group_name][found[column].name] for column in columns]
            for start in range(0, len(chosen[0]), CHUNK_SAMPLES):
                parts = [
                    _as_numbers(np.asarray(channel.read_data(start, CHUNK_SAMPLES))) for channel in chosen
                ]
                yield Chunk(np.array(parts, float), numbered_from(start))

    # LabVIEW writes an increment of 1 when it was given none. The longest channels are the vibration.
    longest = [channel for channel in found if len(channel) == max(map(len, found))]
    steps_s = {channel.properties.get("wf_increment") or 1 for channel in longest} - {1}
    return Source(
        path,
        titles,
        read,
        1 / float(steps_s.pop()) if len(steps_s) == 1 else None,
        max(map(len, found), default=0),
    )


def _as_numbers(values: np.ndarray) -> np.ndarray:
    return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s") if values.dtype.kind == "M" else values
