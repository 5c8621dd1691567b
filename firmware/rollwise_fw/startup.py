"""Builds the loop from the configuration and the model, and says in the greeting what was refused.

Code that only start-up needs is imported where it is used and unloaded after, so each piece reuses the
heap of the one before.
"""

import json

from rollwise_fw import __version__
from rollwise_fw.channel import Channel
from rollwise_fw.config import AXES, CONFIG_FILE, MODEL_FILE
from rollwise_fw.console import Console
from rollwise_fw.core import judge, protocol, tables
from rollwise_fw.core.analyzer import Analyzer
from rollwise_fw.core.viper import const
from rollwise_fw.drivers import gnss, mlx90614
from rollwise_fw.drivers.icm42688 import Icm42688
from rollwise_fw.drivers.level_bar import LevelBar
from rollwise_fw.loop import Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_I2C_TIMEOUT_US = const(5000)  # the default of 50 ms would take much of the FIFO's time
_PROBLEM_CHARACTERS = const(400)


def assemble(
    port: "Any", config_text: "bytes | None", model_data: "bytes | None", make_analyzer: "Any"
) -> "tuple[Console, Loop | None, LevelBar | None]":
    """With a refused configuration the wiring is unknown, so no pin is driven and there is no loop."""
    problems = []
    settings, usb = _read_settings(port, config_text, problems)
    passed = _passes_self_test(port)
    model, analyzer, simulated = _load_model(port, model_data, make_analyzer or Analyzer, problems)
    port.unload(tables)
    console = Console(
        port.stdin, port.stdout, port.poller, port.clock, usb, _greeting(port, passed, model, problems)
    )
    if settings is None:
        return console, None, None
    levels = model.settings[judge.EDGE_COUNT] + 1 if model else 0
    bar = _open_bar(port, settings["leds"], levels, simulated)
    channels = _open_channels(port, settings)
    thermometer = _open_thermometer(port.machine, settings["thermometer"])
    receiver = _open_gnss(port.machine, settings["gnss"])
    loop = Loop(
        channels, analyzer, passed, console, port.clock, port.free_heap_bytes, bar, thermometer, receiver
    )
    return console, loop, bar


def _read_settings(port: "Any", text: "bytes | None", problems: "list[str]") -> "tuple[Any, bool]":
    """The settings unless they are refused, and whether the console is native USB."""
    from rollwise_fw import config

    try:
        settings = config.parse(text, port.chip)
    except ValueError as error:
        settings = None
        problems.append(f"{CONFIG_FILE} was refused: {error}")
    usb = (settings or config.defaults(port.chip))["host"]["console"] == "usb"
    port.unload(config)
    return settings, usb


def _passes_self_test(port: "Any") -> bool:
    from rollwise_fw.core import self_test

    passed = self_test.passes()
    port.unload(self_test)
    return passed


def _load_model(
    port: "Any", data: "bytes | None", make_analyzer: "Any", problems: "list[str]"
) -> "tuple[Any, Any, bool]":
    """The model, its analyzer, and whether it is a simulated one."""
    from rollwise_fw.core import model_file

    try:
        if data is not None:
            model = model_file.load(data)
            return model, make_analyzer(model), _says_simulated(model.card)
    except ValueError as error:
        problems.append(f"{MODEL_FILE} was refused: {error}")
    finally:
        port.unload(model_file)
    return None, make_analyzer(None), False


def _says_simulated(card: bytes) -> bool:
    said = json.loads(card)
    if not isinstance(said, dict) or "simulated" not in said:
        raise ValueError("its card is damaged")
    return said["simulated"]


def _greeting(port: "Any", self_test_passed: bool, model: "Any", problems: "list[str]") -> bytes:
    said = {
        "protocol": protocol.VERSION,
        "firmware": __version__,
        "runtime": port.runtime,
        "self_test_passed": self_test_passed,
        "model_crc32": model.crc32 if model else None,
        "problem": "; ".join(problems)[:_PROBLEM_CHARACTERS] or None,
    }
    return json.dumps(said).encode() + b"\n" + (model.card if model else b"")


def _open_channels(port: "Any", settings: "dict[str, Any]") -> "list[Channel]":
    pin, wires = port.machine.Pin, settings["spi"]
    fitted = [settings[name] for name in ("drum", "cab") if settings[name]]
    selects = [pin(sensor["cs"], pin.OUT, value=1) for sensor in fitted]
    spi = port.machine.SPI(
        1 if port.chip == "esp32s3" else 2,
        baudrate=wires["hz"],
        polarity=0,
        phase=0,
        sck=pin(wires["sck"]),
        mosi=pin(wires["mosi"]),
        miso=pin(wires["miso"]),
    )
    return [
        Channel(Icm42688(spi, select), AXES.index(sensor["axis"]), port.clock)
        for sensor, select in zip(fitted, selects)
    ]


def _open_bar(port: "Any", leds: "dict[str, int] | None", levels: int, simulated: bool) -> "LevelBar | None":
    if leds is None:
        return None
    pixels = port.neopixel.NeoPixel(port.machine.Pin(leds["pin"]), leds["count"])
    bar = LevelBar(pixels, leds["brightness"], levels, simulated)
    bar.clear()
    return bar


def _open_thermometer(machine: "Any", wires: "dict[str, int] | None") -> "mlx90614.Mlx90614 | None":
    if wires is None:
        return None
    scl, sda = machine.Pin(wires["scl"]), machine.Pin(wires["sda"])
    return mlx90614.Mlx90614(machine.I2C(0, scl=scl, sda=sda, freq=mlx90614.BUS_HZ, timeout=_I2C_TIMEOUT_US))


def _open_gnss(machine: "Any", wires: "dict[str, int] | None") -> "gnss.Gnss | None":
    if wires is None:
        return None
    uart = machine.UART(
        1, baudrate=wires["baud"], rx=wires["rx"], tx=wires["tx"], rxbuf=gnss.RECEIVE_BYTES, timeout=0
    )
    return gnss.Gnss(uart)
