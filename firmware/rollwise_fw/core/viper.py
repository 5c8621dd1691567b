"""What viper code needs in order to run on CPython as well.

Kernels write `@micropython.viper` literally and cast their buffers inside the function. MicroPython's
compiler then handles the decorator and the casts itself, and never looks these names up.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class micropython:
    @staticmethod
    def viper(function: "Any") -> "Any":
        return function


def const(value: int) -> int:
    return value


# Unsigned, as viper's loads are on the unix port. Unlike viper, a store that does not fit raises.
def ptr8(buffer: "Any") -> "Any":
    return memoryview(buffer).cast("B")


def ptr16(buffer: "Any") -> "Any":
    return ptr8(buffer).cast("H")


def ptr32(buffer: "Any") -> "Any":
    return ptr8(buffer).cast("I")
