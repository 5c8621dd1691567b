import numpy as np

from rollwise.roller.recordings import Block
from rollwise_fw.core import measurement as m
from tests.board.rig import Host, fix, light_board
from tools.xtensa.calls import record
from tools.xtensa.mpy import compiled_kernels
from tools.xtensa.runner import replay


def test_the_sampling_and_framing_kernels_do_on_xtensa_what_they_do_on_cpython(qemu_xtensa):
    ours = (".protocol.", ".icm42688.", ".channel.")
    kernels = {name: kernel for name, kernel in compiled_kernels().items() if any(map(name.count, ours))}
    rng = np.random.default_rng(0)
    drum_g, cab_g = rng.uniform(-20, 20, 2400), rng.choice([-16.0, 16.0], 2400)
    flags = np.where(np.arange(2400) % 1300 == 7, m.GAP, 0).astype(np.uint8)
    board = light_board([Block(drum_g, cab_g, flags)], nmea=fix)
    board.at(0.8, board.drum.slip)
    with record(kernels) as calls:
        Host(board, raw=True).listen()
    assert {call.kernel for call in calls} == set(kernels)
    replay(calls, kernels)
