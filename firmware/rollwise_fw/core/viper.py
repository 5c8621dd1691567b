"""What viper code needs in order to run on CPython as well.

Kernels write `@micropython.viper` literally and cast their buffers inside the function, even those that
are annotated as pointers. MicroPython's compiler then handles the decorator and the casts itself, and
never looks these names up.
"""

TYPE_CHECKING = False


class micropython:
    @staticmethod
    def viper(function: "Any") -> "Any":
        return function


def const(value: int) -> int:
    return value


if TYPE_CHECKING:
    from typing import Any

    class _Pointer(Any):
        def __init__(self, buffer: Any) -> None: ...

    class ptr8(_Pointer): ...

    class ptr16(_Pointer): ...

    class ptr32(_Pointer): ...

else:
    # Unsigned, as viper's loads are on the unix port. Unlike viper, a store that does not fit raises.
    def ptr8(buffer: "Any") -> "Any":
        return memoryview(buffer).cast("B")

    def ptr16(buffer: "Any") -> "Any":
        return memoryview(buffer).cast("B").cast("H")

    def ptr32(buffer: "Any") -> "Any":
        return memoryview(buffer).cast("B").cast("I")


class uint:
    """A pointer's address, to walk it forward by a count of bytes: `p = ptr32(uint(p) + 8)`."""

    def __init__(self, pointer: "Any") -> None:
        self.pointer = pointer

    def __add__(self, size: int) -> "Any":
        return self.pointer[size // self.pointer.itemsize :]
