import re

import pytest

from rollwise.device.image import CHIPS, ESP32, ESP32_S3, fetch_image, inspect_image
from rollwise.errors import RollwiseError
from tests.flash.images import build_program, esptool


@pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.key)
def test_the_chip_of_an_image_is_the_one_that_esptool_sees(chip, image, tmp_path):
    path = tmp_path / "image.bin"
    path.write_bytes(image(chip.key))
    said = esptool("image-info", path)
    assert re.search(r"Validation hash: \w+\s+\(valid\)", said)
    assert inspect_image(path).name == re.search(r"Detected image type: (\S+)", said)[1] == chip.name


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda image: b"", "not an ESP32 firmware image"),
        (lambda image: b"<html>Sign in to this network</html>", "not an ESP32 firmware image"),
        (lambda image: image("esp32s3"), "for the ESP32-S3, but the board is an ESP32"),
        (lambda image: image("esp32c3"), "a chip other than"),
        (lambda image: image("esp32")[0xF000:], "only a part"),
        (lambda image: image("esp32")[:-1], "cut short"),
        (lambda image: image("esp32")[:0xA000], "cut short"),
        (lambda image: flipped(image("esp32"), 500), "damaged"),
        (lambda image: flipped(image("esp32"), 0xF000 + 500), "damaged"),
        (lambda image: image("esp32", "1.22.2"), "MicroPython 1.22, not 1.29"),
    ],
)
def test_a_wrong_image_is_refused(make, reason, image, tmp_path):
    path = tmp_path / "image.bin"
    path.write_bytes(make(image))
    with pytest.raises(RollwiseError, match=reason):
        inspect_image(path, ESP32)


def test_another_program_is_refused(image, tmp_path):
    other = build_program(tmp_path, "esp32", b"Arduino")
    path = tmp_path / "image.bin"
    path.write_bytes(other.ljust(0x7000, b"\xff") + image("esp32")[0x7000:0xF000] + other)
    with pytest.raises(RollwiseError, match="does not hold MicroPython"):
        inspect_image(path)


def test_an_image_is_downloaded_once_and_again_if_damaged(image, mirror):
    name = "ESP32_GENERIC_S3-20260824-v1.29.0.bin"
    (mirror.folder / name).write_bytes(image("esp32s3"))
    path = fetch_image(ESP32_S3)
    assert fetch_image(ESP32_S3) == path
    assert mirror.asked == [f"/{name}"]
    path.write_bytes(image("esp32s3")[:-100])
    assert fetch_image(ESP32_S3).read_bytes() == image("esp32s3")


def test_a_failed_download_names_the_way_round_and_caches_nothing(image, mirror, tmp_path):
    with pytest.raises(RollwiseError, match=r"404.*--image"):
        fetch_image(ESP32)
    (mirror.folder / ESP32.image_name).write_bytes(image("esp32")[:-100])
    with pytest.raises(RollwiseError, match=r"cut short.*--image"):
        fetch_image(ESP32)
    assert not list(tmp_path.glob("cache/*"))
