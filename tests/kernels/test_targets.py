"""The same bytes from CPython, unix MicroPython and the Xtensa code that is flashed."""

import ast
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from rollwise.device.build import compile_module
from rollwise.device.bundle import PACKAGE, bundles
from rollwise.device.short_names import is_kernel
from rollwise.errors import RollwiseError
from rollwise.roller.recordings import Block
from rollwise.sim.board import EmulatedBoard
from rollwise_fw.core import model_file, self_test
from rollwise_fw.core.analyzer import Analyzer
from tests.board.rig import Host, fix
from tests.export import models
from tools.bench import device_data as data
from tools.xtensa.calls import record
from tools.xtensa.mpy import compiled_kernels, read_kernels
from tools.xtensa.runner import XtensaError, count_instructions, replay

ANALYSE = """
import sys
from array import array
from rollwise_fw.core import model_file, self_test
from rollwise_fw.core.analyzer import Analyzer
try:
    from micropython import heap_lock, heap_unlock
except ImportError:
    heap_lock = heap_unlock = lambda: None

assert self_test.passes()
model = model_file.load(open("model", "rb").read())
analyzer, windows = Analyzer(model), open("windows", "rb")
drum, cab = array("h", bytes(2000)), array("h", bytes(2000))
while windows.readinto(drum) and windows.readinto(cab):
    heap_lock()
    analyzer.process(drum, cab, 0, 20600, 19400)
    heap_unlock()
    for result in (analyzer.measurement, analyzer.verdict, model.network.scores, analyzer._spectrum.cells):
        sys.stdout.buffer.write(result)
"""


@pytest.fixture(scope="module")
def kernels(qemu_xtensa):
    return compiled_kernels()


def analyse(kernels, recipe, windows):
    analyzer = Analyzer(model_file.load(data.trained(recipe)[1]))
    with record(kernels) as calls:
        for window in windows:
            analyzer.process(data.samples(window), None, 0, data.RATE_DHZ, data.RATE_DHZ)
    assert len(calls) > 10 * len(windows)
    return calls


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_unix_micropython_gives_cpythons_bytes_and_allocates_nothing(micropython, tmp_path, recipe):
    one = data.held_out_lane()[7]
    passing = np.stack([data.windows(one.drum_g), data.windows(one.cab_g)], axis=1)
    (tmp_path / "windows").write_bytes(passing.tobytes() + np.repeat([*data.extremes()], 2, axis=0).tobytes())
    (tmp_path / "model").write_bytes(data.trained(recipe)[1])
    environment = os.environ | {"MICROPYPATH": str(PACKAGE.parent)}
    theirs, ours = (
        subprocess.check_output([program, "-c", ANALYSE], cwd=tmp_path, env=environment)
        for program in (micropython, sys.executable)
    )
    assert len(ours) > 400_000
    assert theirs == ours


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_xtensa_matches_at_full_scale(kernels, recipe):
    replay(analyse(kernels, recipe, list(data.extremes())), kernels)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_xtensa_matches_on_real_signals(kernels, reference_data, recipe):
    paths = sorted((reference_data / "vibration-cwru").glob("*.wav"))
    replay(analyse(kernels, recipe, [data.windows(soundfile.read(path)[0])[3] for path in paths]), kernels)


@pytest.mark.parametrize("name", models.MODELS)
def test_xtensa_matches_in_every_layer_up_to_saturation(kernels, name):
    *_, model, inputs = models.example(name)
    with record(kernels) as calls:
        models.firmware_scores(model_file.load(model).network, inputs)
    assert len(calls) > len(inputs)
    replay(calls, kernels)


def test_xtensa_matches_in_every_kernel_of_a_running_board(kernels):
    one = data.held_out_lane()[4]
    drum_g, cab_g = one.drum_g[8000:12000].copy(), one.cab_g[8000:12000]
    drum_g[[2500, 2600]] = 20, -20
    cab_g = np.where(np.arange(4000) < 1000, cab_g / 200, cab_g)
    board = EmulatedBoard(
        [Block(drum_g, cab_g, np.zeros(4000, np.uint8))], data.trained("paper")[1], nmea=fix
    )
    board.at(1, board.cab.slip)
    board.at(1.5, lambda: board.stall(0.2))
    with record(kernels) as calls:
        Host(board, raw=True).listen()
    assert {call.kernel for call in calls} == set(kernels)
    assert sum(call.kernel.endswith(".gather") for call in calls) > 3  # the model's, after the self-test's
    replay(calls, kernels)


def test_the_self_test_runs_every_kernel_that_a_level_rests_on(kernels):
    with record(kernels) as calls:
        self_test.passes()
    analysis = analyse(kernels, "default", [np.array(self_test.window())])
    assert {call.kernel for call in analysis} < {call.kernel for call in calls}


def test_native_code_fits_its_budget(kernels):
    assert sum(len(kernel.code) for kernel in kernels.values()) < 24_000


def test_no_kernel_has_a_constant_index_that_the_emitter_gets_wrong():
    indexes = [
        node.slice.value
        for bundle in bundles().values()
        for function in filter(is_kernel, ast.parse(bundle.source).body)
        for node in ast.walk(function)
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)
    ]
    assert 200 < max(indexes) <= 255


@pytest.fixture
def firmware(tmp_path, monkeypatch):
    """Compiles one kernel, `probe(a, buffer)`, in a module of its own."""

    def compile_probe(body):
        source = (
            "from rollwise_fw.core.viper import micropython, ptr32\n"
            f"@micropython.viper\ndef probe(a: int, buffer: object) -> int:\n    {body}\n"
        )
        (tmp_path / f"{tmp_path.name}.py").write_text(source, encoding="utf-8")
        monkeypatch.syspath_prepend(tmp_path)
        return read_kernels(compile_module(tmp_path.name, source), [f"{tmp_path.name}.probe"])

    return compile_probe


def call_probe(kernels):
    (name,) = kernels
    with record(kernels) as calls:
        sys.modules[name.split(".")[0]].probe(1_000_000, bytearray(b"\xf0\xff\xff\xff"))
    return calls


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("return a * 30000 >> 15", "returned -1977 on Xtensa and 915527 on CPython"),
        ("p = ptr32(buffer); p[0] = p[0] >> 4; return 0", "buffer 0, first at byte 3"),
        ("return a // 7", "crashed"),
    ],
)
def test_the_runner_catches_what_a_desktop_cannot(qemu_xtensa, firmware, body, complaint):
    kernels = firmware(body)
    with pytest.raises(XtensaError, match=complaint):
        replay(call_probe(kernels), kernels)


def test_the_runner_counts_each_turn_of_a_loop(qemu_xtensa, firmware):
    kernels = firmware("while a:\n        a -= 1000\n    return a")
    (call,) = call_probe(kernels)
    shorter = replace(call, arguments=[0, *call.arguments[1:]])
    long_count, short_count = count_instructions([call, shorter], kernels)
    assert (long_count - short_count) / 1000 in (5, 6, 7)


def test_a_source_that_does_not_compile_is_named(firmware):
    with pytest.raises(RollwiseError, match=r"(?s)could not compile .*test_a_source.*ViperTypeError"):
        firmware("return a + buffer")
