"""The copy: the real mpremote, against MicroPython and littlefs."""

import random
from itertools import count

import pytest

from rollwise.device.install import install, survey
from rollwise.device.repl import stopped_board
from rollwise.errors import RollwiseError

SHARED = {"rollwise_fw/core/same.mpy": bytes(range(256)) * 2}
OLD = SHARED | {"rollwise_fw/gone.mpy": b"old", "model.bin": random.Random(1).randbytes(700)}
NEW = SHARED | {"config.json": b"{}", "model.bin": random.Random(2).randbytes(2000)}


def copy(board, files, **options):
    board.plug_in()
    try:
        with stopped_board(board.port, 5) as repl:
            install(repl, survey(repl).folder, files, **options)
    finally:
        board.unplug()


@pytest.fixture
def board(desk, image):
    board = desk(image=image("esp32"))
    copy(board, OLD)
    return board


def test_an_update_replaces_everything_and_leaves_nothing_behind(board):
    assert board.started_files() == OLD
    copy(board, NEW)
    assert board.started_files() == NEW
    assert board.run("import os; print(sorted(os.listdir('/')))").strip() == str(
        ["boot.py", "main.py", "rollwise_b"]
    )


def test_files_that_the_board_has_are_not_sent_again(board):
    large = {"model.bin": random.Random(3).randbytes(30_000)}
    copy(board, large)
    board.received_bytes = 0
    copy(board, large | SHARED)
    assert board.started_files() == large | SHARED
    assert board.received_bytes < 5_000


def test_a_power_cut_in_any_flash_write_leaves_the_old_files_or_the_new(board):
    before, outcomes = board.flash.read_bytes(), []
    for cut_at in count(1):
        board.flash.write_bytes(before)
        board.cut_at = cut_at
        try:
            copy(board, NEW)
            break
        except RollwiseError as error:
            assert "flash again" in str(error)
        outcomes.append([OLD, NEW].index(board.started_files()))
        if cut_at % 8 == 0:
            board.cut_at = 0
            copy(board, NEW)
            assert board.started_files() == NEW
    assert outcomes == sorted(outcomes)
    assert outcomes.count(0) > 20 and outcomes.count(1) > 2


def test_ctrl_c_leaves_the_old_files(board):
    def interrupt(done, total):
        if done > 2000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy(board, NEW, progress=interrupt)
    assert board.started_files() == OLD


def test_a_file_that_arrives_damaged_is_never_started(board):
    board.spoil = lambda code: code.replace(b"e30=", b"e31A")  # "{}" in base64
    with pytest.raises(RollwiseError, match=r"config\.json arrived damaged"):
        copy(board, NEW)
    assert board.started_files() == OLD


def test_a_full_flash_is_named(board):
    board.run("f = open('/big', 'wb')\nfor _ in range(495): f.write(bytes(4096))\nf.close()")
    with pytest.raises(RollwiseError, match="flash is full"):
        copy(board, {"model.bin": bytes(80_000)})
    assert board.started_files() == OLD
