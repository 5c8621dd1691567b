"""The compiled firmware on unix MicroPython."""

import os
import platform

import pytest

from rollwise.device.decode import Decoder
from rollwise.roller.model import RollerModel
from tests.board import unix
from tests.conftest import unavailable

# Objects have the board's size only on a 32-bit build, which few machines have.
MICROPYTHON32 = os.environ.get("ROLLWISE_MICROPYTHON32")
HEAPS = [("x64", "default", 88_000), ("x64", "paper", 114_000)]
HEAPS += [("x86", "default", 74_000), ("x86", "paper", 100_000)] if MICROPYTHON32 else []


@pytest.fixture(autouse=True)
def needs_viper():
    if platform.machine().lower() not in ("x86_64", "amd64"):
        unavailable("unix MicroPython has no viper for this processor")


def greeting_of_same_frames(done, expected):
    assert done.returncode == 0, done.stderr.decode()
    greeting, *others = done.stdout.strip(b"\0").split(b"\0\0")
    assert others == expected.strip(b"\0").split(b"\0\0")[1:]
    assert len(others) > 100
    (said,) = Decoder().feed(greeting + b"\0")
    assert said == Decoder().feed(expected)[0]  # its keys come in another order
    return said


@pytest.mark.parametrize(("arch", "recipe", "heap_bytes"), HEAPS)
def test_the_loop_fits_allocates_nothing_and_says_what_it_does_on_cpython(
    micropython, tmp_path, arch, recipe, heap_bytes
):
    program = MICROPYTHON32 if arch == "x86" else micropython
    model = unix.largest_model() if recipe == "paper" else RollerModel.load("demo").device_bytes()
    expected = unix.prepare(tmp_path, model, arch)
    own_bytes, _ = unix.heap_use(program, tmp_path)
    done = unix.replay(program, tmp_path, own_bytes + heap_bytes)
    assert greeting_of_same_frames(done, expected).problem is None


def test_a_damaged_model_is_refused_as_on_cpython(micropython, tmp_path):
    expected = unix.prepare(tmp_path, unix.largest_model()[:-1])
    greeting = greeting_of_same_frames(unix.replay(micropython, tmp_path), expected)
    assert greeting.problem == "model.bin was refused: model file has the wrong length"
