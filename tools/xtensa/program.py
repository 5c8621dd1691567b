"""An Xtensa Linux program that makes recorded calls to kernels, and then writes its data to stdout.

MicroPython's runtime is replaced by the least that viper code needs. Arguments are raw integers and
addresses, so the two functions that convert objects are the identity. Every other function and constant is
an unmapped address: a kernel that uses one faults, or gives other results than CPython.
"""

import struct
from dataclasses import dataclass

from tools.xtensa.calls import Call, Pointer
from tools.xtensa.mpy import Kernel

BASE = 0x10000000
PAGE = 4096
UNMAPPED = 0x00BAD000
FENCE = b"\xa5" * 16  # on both sides of each buffer, where a stray store shows
MAX_CALLS = 5000  # the driver must stay within l32r's 256 kB of its literals

_IDENTITY = bytes.fromhex("364100 1df0")  # entry a1, 32; retw.n
_CALLX8_A8, _STORE_A10_AT_A8, _SYSCALL = 0x0008E0, 0x0068A2, 0x005000
_WRITE, _EXIT = 13, 118


@dataclass(frozen=True)
class Program:
    elf: bytes
    driver: int  # the address of the driver; all code before it belongs to the kernels
    results: list[int]  # for each call, where stdout holds its result
    buffers: list[list[int]]  # and its buffers


class _Image(bytearray):
    def add(self, content: bytes, alignment: int = 4) -> int:
        """Return the address that `content` gets."""
        self.extend(bytes(-len(self) % alignment))
        self.extend(content)
        return BASE + len(self) - len(content)

    def words(self, *values: int) -> int:
        return self.add(struct.pack(f"<{len(values)}I", *(value & 0xFFFFFFFF for value in values)))

    def fenced(self, content: bytes) -> int:
        return self.add(FENCE + content + FENCE, alignment=16) + len(FENCE)


def build(calls: list[Call], kernels: dict[str, Kernel]) -> Program:
    image = _Image()
    buffers = [[image.fenced(content) for content in call.before] for call in calls]
    results = [image.words(0) for _ in calls]
    data_bytes = len(image)

    # QEMU would translate code anew after each store to its page.
    identity = image.add(_IDENTITY, alignment=PAGE)
    runtime = image.words(*(identity if entry in (3, 4) else UNMAPPED for entry in range(128)))
    entries = {}
    for name, kernel in kernels.items():
        constants = image.words(*[UNMAPPED] * kernel.table_index, runtime, *[UNMAPPED] * 256)
        function = image.words(UNMAPPED, image.words(UNMAPPED, UNMAPPED, UNMAPPED, constants))
        entries[name] = function, image.add(kernel.code)

    # A step loads some registers, and runs one instruction.
    steps: list[tuple[dict[int, int], int]] = []
    for call, addresses, result in zip(calls, buffers, results, strict=True):
        values = [addresses[a.buffer] + a.offset if isinstance(a, Pointer) else a for a in call.arguments]
        function, code = entries[call.kernel]
        steps.append(({10: function, 11: len(values), 12: 0, 13: image.words(*values), 8: code}, _CALLX8_A8))
        steps.append(({8: result}, _STORE_A10_AT_A8))
    steps += [({2: _WRITE, 6: 1, 3: BASE, 4: data_bytes}, _SYSCALL), ({2: _EXIT, 6: 0}, _SYSCALL)]
    driver = _assemble(image, steps)
    return Program(
        _elf(image, driver),
        driver,
        [address - BASE for address in results],
        [[address - BASE for address in addresses] for addresses in buffers],
    )


def _assemble(image: _Image, steps: list[tuple[dict[int, int], int]]) -> int:
    literal = image.words(*(value for loads, _ in steps for value in loads.values()))
    start = BASE + len(image)
    for loads, opcode in steps:
        for register in loads:
            words_back = (literal - (BASE + len(image) + 3 & ~3)) >> 2
            image.extend((1 | register << 4 | (words_back & 0xFFFF) << 8).to_bytes(3, "little"))  # l32r
            literal += 4
        image.extend(opcode.to_bytes(3, "little"))
    return start


def _elf(image: bytes | bytearray, entry: int) -> bytes:
    """A 32-bit little-endian executable for machine 94, with one segment that allows everything."""
    header = struct.pack("<7s9xHHIIIIIHHH6x", b"\x7fELF\1\1\1", 2, 94, 1, entry, 52, 0, 0x300, 52, 32, 1)
    segment = struct.pack("<8I", 1, PAGE, BASE, BASE, len(image), len(image), 7, PAGE)
    return (header + segment).ljust(PAGE, b"\0") + image
