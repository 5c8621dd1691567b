"""The files on the board, and the configuration file. The host validates with this same code."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MODEL_FILE = "model.bin"
CONFIG_FILE = "config.json"
MAIN_FILE = "main.py"
MAIN_SOURCE = "from rollwise_fw import board\n\nboard.main()\n"

CHIPS = ("esp32", "esp32s3")
AXES = ("x", "y", "z")
MAX_BYTES = 4096

_OPTIONAL = ("cab", "thermometer", "gnss", "leds")
_CHOICES = {"axis": AXES, "console": ("uart", "usb")}
# Below 1 MHz, reading two sensors takes so long that raw streaming no longer fits.
_RANGES = {"hz": (1_000_000, 24_000_000), "baud": (4800, 115200), "count": (2, 60), "brightness": (1, 255)}
_INPUTS = ("miso", "rx")


def defaults(chip: str) -> "dict[str, Any]":
    s3 = chip == "esp32s3"
    return {
        "spi": {"sck": 12 if s3 else 18, "mosi": 11 if s3 else 23, "miso": 13 if s3 else 19, "hz": 4_000_000},
        "drum": {"cs": 10 if s3 else 32, "axis": "z"},
        "cab": {"cs": 14 if s3 else 33, "axis": "z"},
        "thermometer": {"sda": 8 if s3 else 21, "scl": 9 if s3 else 22},
        "gnss": {"rx": 18 if s3 else 26, "tx": 17 if s3 else 27, "baud": 9600},
        "leds": {"pin": 21 if s3 else 25, "count": 8, "brightness": 64},
        "host": {"console": "usb" if s3 else "uart"},
    }


def parse(text: "bytes | str | None", chip: str) -> "dict[str, Any]":
    """The chip's defaults, overlaid with the file's text. A part that is not fitted is None.

    Raises ValueError with what is wrong and what to write instead.
    """
    if chip not in CHIPS:
        raise ValueError(f"the chip is {chip}, but only {_listed(CHIPS)} are supported")
    config = defaults(chip)
    for section, given in ({} if text is None else _read_json(text)).items():
        if section not in config:
            raise ValueError(f'there is no section "{section}"; use {_listed(config)}')
        if given is None and section in _OPTIONAL:
            config[section] = None
        elif isinstance(given, dict):
            _overlay(section, config[section], given)
        else:
            raise ValueError(f'"{section}" must look like {json.dumps(config[section])}')
    _check_pins(config, chip)
    return config


def _listed(names: "Any") -> str:
    return ", ".join(sorted(names))


def _read_json(text: "bytes | str") -> "dict[str, Any]":
    if len(text) > MAX_BYTES:
        raise ValueError(f"it is longer than {MAX_BYTES} bytes")
    data = text.encode() if isinstance(text, str) else text
    try:
        # Notepad writes a byte order mark, which MicroPython's parser refuses.
        document = json.loads((data[3:] if data[:3] == b"\xef\xbb\xbf" else data).decode())
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"it is not JSON in UTF-8 ({error})")
    if not isinstance(document, dict):
        raise ValueError('it must be a JSON object, such as {"cab": null}')
    return document


def _overlay(section: str, settings: "dict[str, Any]", given: "dict[str, Any]") -> None:
    for key, value in given.items():
        if key not in settings:
            raise ValueError(f'"{section}" has no setting "{key}"; use {_listed(settings)}')
        seen = f"{section}.{key} is {json.dumps(value)}"
        if key in _CHOICES:
            value = value.lower() if isinstance(value, str) else value
            if value not in _CHOICES[key]:
                raise ValueError(f"{seen}; use one of {_listed(_CHOICES[key])}")
        else:
            low, high = _RANGES.get(key, (0, 48))
            if type(value) is not int or not low <= value <= high:
                raise ValueError(f"{seen}; use a whole number from {low} to {high}")
        settings[key] = value


def _pin_trouble(pin: int, is_input: bool, chip: str) -> "str | None":
    if chip == "esp32s3":
        if 22 <= pin <= 25:
            return "does not exist"
        if 26 <= pin <= 37:
            return "serves the memory"
        return "serves the console" if pin in (19, 20, 43, 44) else None
    if pin > 39 or pin in (20, 24, 28, 29, 30, 31):
        return "does not exist"
    if 6 <= pin <= 11 or pin in (16, 17):
        return "serves the memory"
    if pin in (1, 3):
        return "serves the console"
    return "is an input only" if pin >= 34 and not is_input else None


def _check_pins(config: "dict[str, Any]", chip: str) -> None:
    users = {}
    for section in sorted(config):
        for key, pin in (config[section] or {}).items():
            if key in _CHOICES or key in _RANGES:
                continue
            name = f"{section}.{key}"
            trouble = _pin_trouble(pin, key in _INPUTS, chip)
            if trouble:
                raise ValueError(f"{name} is pin {pin}, which {trouble} on the {chip}; choose another")
            if pin in users:
                raise ValueError(
                    f"{users[pin]} and {name} are both pin {pin}; move one, or set an unused part to null"
                )
            users[pin] = name
