"""The machine code of the firmware's viper functions, taken from the .mpy files that are flashed."""

import io
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rollwise.device.build import compile_firmware
from rollwise.device.bundle import bundles

XTENSAWIN = 10
_BYTECODE, _VIPER = 0, 2
_FUNCTION_TABLE, _STR, _BYTES, _TUPLE = 0, 5, 6, 10


@dataclass(frozen=True)
class Kernel:
    code: bytes
    table_index: int  # where its module's constants hold the runtime's function table


class _Reader(io.BytesIO):
    def varint(self) -> int:
        value = 0
        while True:
            (byte,) = self.read(1)
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value

    def skip_name(self) -> None:
        size = self.varint()
        if not size & 1:
            self.read(size // 2 + 1)

    def skip_constant(self) -> int:
        """Return the constant's type."""
        (kind,) = self.read(1)
        if kind == _TUPLE:
            for _ in range(self.varint()):
                self.skip_constant()
        elif kind >= _STR:
            self.read(self.varint() + (kind in (_STR, _BYTES)))
        return kind

    def viper_code(self) -> Iterator[bytes]:
        """Read one function and those inside it."""
        head = self.varint()
        code = self.read(head >> 3)
        if head & 3 == _VIPER:
            self.varint()
            yield code
        elif head & 3 != _BYTECODE:
            raise ValueError("native code that is not viper cannot be replayed")
        for _ in range(self.varint() if head & 4 else 0):
            yield from self.viper_code()


def read_kernels(mpy: bytes, names: list[str]) -> dict[str, Kernel]:
    """`names` are those of its viper functions, in order."""
    reader = _Reader(mpy)
    magic, version, features, _ = reader.read(4)
    if (magic, version) != (ord("M"), 6) or features >> 2 & 15 not in (0, XTENSAWIN):
        raise ValueError("not a version 6 .mpy file for xtensawin")
    name_count, constant_count = reader.varint(), reader.varint()
    for _ in range(name_count):
        reader.skip_name()
    kinds = [reader.skip_constant() for _ in range(constant_count)]
    return {
        name: Kernel(code, kinds.index(_FUNCTION_TABLE))
        for name, code in zip(names, reader.viper_code(), strict=True)
    }


def compiled_kernels() -> dict[str, Kernel]:
    """Every kernel of the firmware by its dotted name, compiled as `rollwise flash` compiles it."""
    kernels, made = {}, bundles()
    with tempfile.TemporaryDirectory() as folder:
        for path in compile_firmware(Path(folder)):
            kernels |= read_kernels(path.read_bytes(), made[path.stem].kernels)
    return kernels
