"""The compiled firmware on unix MicroPython."""

import platform

import pytest

from rollwise.device.decode import Decoder
from rollwise.roller.model import RollerModel
from tests.board import unix
from tests.conftest import unavailable


# A 64-bit build spends half as much again on code as the board's 32 bits do; tools/bench/board.py has both.
@pytest.mark.parametrize(("recipe", "heap_bytes"), [("default", 135_000), ("paper", 160_000)])
def test_the_loop_allocates_nothing_and_says_what_it_does_on_cpython(
    micropython, tmp_path, recipe, heap_bytes
):
    if platform.machine().lower() not in ("x86_64", "amd64"):
        unavailable("unix MicroPython has no viper for this processor")
    model = unix.largest_model() if recipe == "paper" else RollerModel.load("demo").device_bytes()
    expected = unix.prepare(tmp_path, model)
    done = unix.replay(micropython, tmp_path, heap_bytes)
    assert done.returncode == 0, done.stderr.decode()
    greeting, *others = done.stdout.strip(b"\0").split(b"\0\0")
    assert others == expected.strip(b"\0").split(b"\0\0")[1:]
    assert len(others) > 100
    assert Decoder().feed(greeting + b"\0") == Decoder().feed(expected)[:1]  # its keys come in another order
