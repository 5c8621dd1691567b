"""Fuzz the device's model loader: `python -m tools.fuzz_model -max_total_time=60`. Needs atheris."""

import struct
import sys
import tempfile
import zlib
from array import array
from importlib import import_module
from pathlib import Path

import numpy as np


def resealed(data: bytes) -> bytes:
    """With its length and checksum put right, so that the checks behind them are reached."""
    body = data[:8] + struct.pack("<I", len(data)) + data[12:-4]
    return body + struct.pack("<I", zlib.crc32(body))


def check(data: bytes) -> bool:
    """Whether `data` loads. If it does it must be intact, and run: CPython's views catch any overrun."""
    from rollwise_fw.core import model_file, network

    try:
        model = model_file.load(data)
    except ValueError:
        return False
    assert data == resealed(data)
    for count in (-32768, 0, 32767):
        scores = model.network.run(array("h", [count]) * model.network.input_count)
        assert max(map(abs, scores)) <= network.SCORE_LIMIT
    return True


def sound_files() -> list[bytes]:
    from rollwise.export.device_file import device_bytes
    from rollwise.nn.network import Network, Predictor

    rng = np.random.default_rng(0)
    one = np.ones(2)
    line = Network([rng.normal(size=(2, 1))], [np.ones(1)])
    layered = Network([rng.normal(size=(2, 2)), rng.normal(size=(2, 1))], [one, np.ones(1)])
    return [
        device_bytes(Predictor(line, one, one, -9 * one, 9 * one), "gauge"),
        device_bytes(
            Predictor(layered, one, one, -9 * one, 9 * one, bypass=np.ones((2, 1))),
            "roller",
            settings=[1, -2],
            card="odd",
        ),
    ]


def main() -> None:
    atheris = import_module("atheris")  # not a dependency: it installs on few platforms

    with atheris.instrument_imports(include=["rollwise_fw"]):
        import_module("rollwise_fw.core.model_file")

    with tempfile.TemporaryDirectory() as corpus:
        for index, data in enumerate(sound_files()):
            Path(corpus, str(index)).write_bytes(data)
        atheris.Setup([*sys.argv, "-timeout=5", corpus], lambda data: (check(data), check(resealed(data))))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
