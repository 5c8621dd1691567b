"""Fuzz the frame decoder: `python -m tools.fuzz_decoder -max_total_time=60`. Needs atheris."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from rollwise_fw.core import protocol

QUEUE = protocol.FrameQueue(protocol.MAX_FRAME_BYTES)
GREETING = (
    b'{"protocol":1,"firmware":"0","runtime":"","self_test_passed":true,"model_crc32":1,"problem":null}\n{}'
)
SEEDS = {
    protocol.GREETING: GREETING,
    protocol.WINDOW: bytes(72),
    protocol.STATUS: bytes(112),
    protocol.RAW: bytes(12) + b"\0\x80\1\0",
    protocol.SENTENCE: b"$GPGGA,",
    protocol.TEMPERATURE: b"\1\2\0\0",
}


def framed(kind: int, payload: bytes) -> bytes:
    frame = protocol.Frame(len(payload))
    frame.begin(kind)
    frame.add_bytes(payload, 0, len(payload))
    QUEUE.start = QUEUE.size = 0
    QUEUE.put(frame, 0)
    return bytes(QUEUE.ring[: QUEUE.size])


def check(data: bytes) -> None:
    """Take `data` as noise, as a sealed frame's content, as damage to a frame, and as commands."""
    from rollwise.device.decode import Decoder
    from rollwise.device.messages import Echo

    following = framed(protocol.ECHO, b"next")
    assert Decoder().feed(data + following)[-1] == Echo(b"next")
    if data:
        decoder = Decoder()
        decoder.feed(framed(data[0], data[1:]) + following)
        assert decoder.counters.frames == 2
    sound = framed(protocol.ECHO, bytes(range(60)))
    damaged = bytes(byte ^ flips for byte, flips in zip(sound, data.ljust(len(sound), b"\0"), strict=False))
    *accepted, last = Decoder().feed(damaged + following)
    assert last == Echo(b"next")
    assert not accepted or sound.strip(b"\0") in damaged
    reader = protocol.CommandReader()
    for byte in data:
        reader.feed(byte)
    assert [reader.feed(byte) for byte in protocol.command(protocol.GREET)][-1] == protocol.GREET


def main() -> None:
    atheris = import_module("atheris")

    with atheris.instrument_imports(include=["rollwise"]):
        import rollwise.device.decode  # noqa: F401

    with tempfile.TemporaryDirectory() as corpus:
        for kind, payload in SEEDS.items():
            Path(corpus, f"content{kind}").write_bytes(bytes([kind]) + payload)
            Path(corpus, f"frame{kind}").write_bytes(framed(kind, payload))
        atheris.Setup([*sys.argv, "-timeout=5", "-max_len=600", corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
