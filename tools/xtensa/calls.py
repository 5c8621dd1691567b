"""Record the kernel calls that the firmware makes on CPython, with every buffer before and after."""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np


class Pointer(NamedTuple):
    buffer: int  # an index into the call's buffers
    offset: int


@dataclass(frozen=True)
class Call:
    kernel: str
    arguments: list[int | Pointer]
    before: list[bytes]
    after: list[bytes]
    result: int | None


def _address(buffer: Any) -> int:
    return np.frombuffer(buffer, np.uint8).ctypes.data


def _recorder(name: str, kernel: Callable[..., Any], calls: list[Call]) -> Callable[..., Any]:
    def recorded(*arguments: Any) -> Any:
        # A view stands for a place in its whole buffer, which keeps its alignment and any overlap.
        buffers: dict[int, Any] = {}
        places: list[int | Pointer] = []
        for argument in arguments:
            if isinstance(argument, int):
                places.append(argument)
            else:
                whole = memoryview(argument).obj
                buffers[id(whole)] = whole
                places.append(Pointer(list(buffers).index(id(whole)), _address(argument) - _address(whole)))
        before = [bytes(buffer) for buffer in buffers.values()]
        result = kernel(*arguments)
        calls.append(Call(name, places, before, [bytes(buffer) for buffer in buffers.values()], result))
        return result

    return recorded


@contextmanager
def record(kernels: Iterable[str]) -> Iterator[list[Call]]:
    """Yield a list that gains every call of these kernels, whichever module of their package makes it."""
    calls: list[Call] = []
    with ExitStack() as patches:
        for name in kernels:
            home, _, function = name.rpartition(".")
            kernel = getattr(importlib.import_module(home), function)
            for module_name, module in list(sys.modules.items()):
                if module_name.split(".")[0] == home.split(".")[0] and vars(module).get(function) is kernel:
                    patches.enter_context(patch.object(module, function, _recorder(name, kernel, calls)))
        yield calls
