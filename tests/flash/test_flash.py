"""`rollwise flash` from end to end, with the real esptool and mpremote."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from rollwise.device import flash as flashing
from rollwise.device import ports
from rollwise.device.build import compile_firmware
from rollwise.device.flash import Dialogue, Request, flash
from rollwise.device.image import CHIPS
from rollwise.errors import RollwiseError
from rollwise.progress import silent
from rollwise.roller.model import RollerModel
from tests.flash.images import OFFSETS

DEMO = Path("demo")


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(flashing, "RUNNING_PATIENCE_S", 0.1)
    monkeypatch.setattr(flashing, "RESTART_S", 0)


def run(board, answer=None, **request):
    """Flash, and return the greeting. A question is an error unless there is an answer for it."""

    def confirm(question):
        assert answer is not None, question
        return answer

    board.plug_in()
    try:
        return flash(board.port, Request(**request), Dialogue(print, confirm, lambda _: nullcontext(silent)))
    finally:
        board.unplug()


def saved(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.key)
def test_a_blank_chip_gets_its_own_image_at_its_own_offset_and_no_model(chip, desk, image, mirror, tmp_path):
    for each in CHIPS:
        saved(mirror.folder / each.image_name, image(each.key))
    board = desk(chip.key.upper())
    greeting = run(board)
    assert board.flash.read_bytes().startswith(b"\xff" * OFFSETS[chip.key] + image(chip.key))
    assert greeting.self_test_passed and greeting.model_crc32 is None
    compiled = compile_firmware(tmp_path)
    assert board.started_files() == {p.relative_to(tmp_path).as_posix(): p.read_bytes() for p in compiled}


def test_the_command_updates_running_firmware_and_keeps_its_model(cli, desk, image, mirror, tmp_path):
    board = desk(image=image("esp32"))
    run(board)
    board.run("with open('/rollwise_a/rollwise_fw/resident.mpy', 'wb') as file: file.write(b'an older one')")
    board.plug_in()
    watchdog_s = board.firmware.machine.watchdog_ms / 1000
    config = saved(tmp_path / "config.json", b'\xef\xbb\xbf{"cab": null}')
    assert "SIMULATED" in cli("flash", "--port", board.port, "--model", "demo", "--config", config)
    board.unplug()
    assert board.stopped_s > watchdog_s
    assert run(board).card.simulated
    files = board.started_files()
    assert files["model.bin"] == RollerModel.load(DEMO).device_bytes()
    assert files["config.json"] == config.read_bytes()
    assert run(board, model=Path("none")).model_crc32 is None
    assert (board.rom.erasures, board.watchdog_resets, mirror.asked) == (0, 0, [])


def test_a_model_outlasts_a_new_micropython_even_if_that_is_interrupted(desk, image, tmp_path):
    board = desk(image=image("esp32"))
    exported = saved(tmp_path / "roller.bin", RollerModel.load(DEMO).device_bytes())
    crc32 = run(board, model=exported).model_crc32
    board.cut_at = 20
    with pytest.raises(RollwiseError, match="flash again"):
        run(board, image=saved(tmp_path / "image.bin", image("esp32")))
    assert board.rom.erasures == 1 and board.started_files() is None
    board.cut_at = 0
    assert run(board).model_crc32 == crc32
    assert not list(tmp_path.glob("cache/boards/*"))


def test_an_image_for_the_other_chip_is_refused_before_erasing(desk, image, tmp_path):
    board = desk("ESP32S3", image("esp32s3"))
    with pytest.raises(RollwiseError, match="for the ESP32, but the board is an ESP32-S3"):
        run(board, answer=True, image=saved(tmp_path / "image.bin", image("esp32")))
    assert board.rom.erasures == 0


def test_another_chip_is_refused(desk):
    board = desk("ESP32C3")
    with pytest.raises(RollwiseError, match="is an ESP32-C3"):
        run(board, answer=True)
    assert board.rom.erasures == 0


def test_an_unknown_program_is_erased_only_on_a_yes(cli, desk, image, tmp_path):
    board = desk(image=b"\xe9 another program")
    before, path = board.flash.read_bytes(), saved(tmp_path / "image.bin", image("esp32"))
    message = cli.refuses("flash", "--port", board.plug_in().port, "--image", path, input="")
    assert "Erase" in message and "--yes" in message
    assert board.flash.read_bytes() == before
    assert "passed its self-test" in cli("flash", "--port", board.port, "--image", path, "--yes")


def test_files_under_an_older_micropython_are_erased_only_on_a_yes(desk, image):
    board = desk(image=image("esp32", "1.22.2"))
    board.run("with open('/boot.py', 'w') as file: file.write('password = 1')")
    with pytest.raises(RollwiseError, match="unchanged"):
        run(board, answer=False)
    assert board.rom.erasures == 0


def test_another_main_is_replaced_only_on_a_yes_and_other_files_stay(desk, image):
    board = desk(image=image("esp32"))
    board.run("for name in ('/main.py', '/notes'):\n with open(name, 'w') as file: file.write('pass')")
    with pytest.raises(RollwiseError, match="unchanged"):
        run(board, answer=False)
    assert board.run("print(open('/main.py').read())").strip() == "pass"
    assert run(board, answer=True).self_test_passed
    assert board.run("print(open('/notes').read())").strip() == "pass"


def test_a_configuration_is_checked_for_the_chip_before_any_change(desk, image, tmp_path):
    board = desk("ESP32S3", image("esp32s3"))
    config = saved(tmp_path / "pins.json", b'{"drum": {"cs": 32}}')
    with pytest.raises(RollwiseError, match=r"pins\.json: drum\.cs is pin 32"):
        run(board, configuration=config)
    assert board.started_files() is None


def test_a_model_that_the_board_refuses_fails_the_final_check(desk, image):
    board = desk(image=image("esp32"))
    run(board)
    board.run("with open('/rollwise_a/model.bin', 'w') as file: file.write('damaged')")
    with pytest.raises(RollwiseError, match=r"model\.bin was refused"):
        run(board)


def test_a_refused_erasure_sets_no_model_aside_for_later(desk, image, tmp_path):
    board = desk(image=image("esp32"))
    run(board, model=DEMO)
    board.run("open('/notes', 'w').close()")
    with pytest.raises(RollwiseError, match="unchanged"):
        run(board, answer=False, image=saved(tmp_path / "image.bin", image("esp32")))
    assert run(desk(image=image("esp32"))).model_crc32 is None  # the same board, erased by other means


@pytest.mark.parametrize("option", ["--model", "--image", "--config"])
def test_a_missing_file_is_named_before_the_port_is_touched(option, cli, tmp_path):
    assert "absent.file" in cli.refuses(
        "flash", "--port", tmp_path / "port", option, tmp_path / "absent.file"
    )


def test_a_port_that_returns_under_a_new_name_is_followed(monkeypatch, tmp_path):
    old, new, other = (str(tmp_path / name) for name in ("old", "new", "gnss"))
    for name in (new, other):
        Path(name).touch()
    monkeypatch.setattr(ports, "board_ports", lambda: {new: "", other: ""})
    assert ports.wait_for_port(old, {other}) == new
