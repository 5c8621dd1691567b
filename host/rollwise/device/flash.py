"""Put MicroPython, the firmware, a model and a configuration on a board, and check the result."""

import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from rollwise.device.bootloader import Bootloader
from rollwise.device.build import compile_firmware
from rollwise.device.image import CHIPS, MICROPYTHON, Chip, cache_folder, fetch_image, inspect_image
from rollwise.device.install import USERS_FILES, Contents, install, survey
from rollwise.device.link import Link
from rollwise.device.messages import Greeting
from rollwise.device.ports import board_ports, find_port, wait_for_port
from rollwise.device.repl import Repl, stopped_board
from rollwise.errors import RollwiseError
from rollwise.files import write_atomically
from rollwise.progress import Progress
from rollwise_fw import __version__, config
from rollwise_fw.config import CONFIG_FILE, MAIN_FILE, MODEL_FILE
from rollwise_fw.core import model_file

RUNNING_PATIENCE_S = 5.0
FIRST_START_PATIENCE_S = 30.0  # a new MicroPython first formats its file system
RESTART_S = 1.0  # for a native USB port to go away


@dataclass(frozen=True)
class Dialogue:
    note: Callable[[str], None]
    confirm: Callable[[str], bool]
    progress: Callable[[str], AbstractContextManager[Progress]]


@dataclass(frozen=True)
class Request:
    """What is None stays as the board has it."""

    model: Path | None = None  # or `demo`, or `none` to take the model off
    configuration: Path | None = None
    image: Path | None = None


def flash(port: str | None, request: Request, user: Dialogue) -> Greeting:
    """Return the greeting of the board, which has passed its checks."""
    files = _users_files(request)
    if request.image:
        inspect_image(request.image)
    port = port or find_port()
    other_ports = set(board_ports()) - {port}
    files |= _firmware_files()

    installed = None
    with stopped_board(port, RUNNING_PATIENCE_S) as repl:
        chip = _ready_chip(repl) if repl else None
        contents = survey(repl) if repl else None
        if repl and contents and chip and not request.image:
            _check_configuration(request, files, chip)
            if MAIN_FILE in contents.others:
                _ask(user, f"The board on {port} runs another program. Replace its {MAIN_FILE}?")
            installed = _copy(repl, contents, files, user)

    if installed is None:
        port = _after_restart(port, other_ports)
        _install_micropython(port, request, files, contents, user)
        port = _after_restart(port, other_ports)
        with stopped_board(port, FIRST_START_PATIENCE_S) as repl:
            if repl is None:
                raise RollwiseError(
                    f"MicroPython was written, but does not answer on {port}. "
                    "Press the board's reset button, and flash again."
                )
            installed = _copy(repl, survey(repl), files, user)

    return _checked_greeting(_after_restart(port, other_ports), installed.get(MODEL_FILE))


def _users_files(request: Request) -> dict[str, bytes]:
    files = {}
    if request.model:
        files[MODEL_FILE] = _model_bytes(request.model)
    if request.configuration:
        if not request.configuration.is_file():
            raise RollwiseError(f"There is no configuration file {request.configuration}. Check the path.")
        with request.configuration.open("rb") as file:
            files[CONFIG_FILE] = file.read(config.MAX_BYTES + 1)
    return files


def _model_bytes(path: Path) -> bytes:
    """The device file of a model, or of what `rollwise export --device` wrote. Empty for `none`."""
    if str(path) == "none":
        return b""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(model_file.MAGIC)) == model_file.MAGIC:
                return _checked_device_file(path)
    from rollwise.roller.model import RollerModel  # slow to import, and often not needed

    return RollerModel.load(path).device_bytes()


def _checked_device_file(path: Path) -> bytes:
    data = path.read_bytes()
    try:
        kind = model_file.load(data).kind
    except ValueError as reason:
        raise RollwiseError(f"A board could not load {path}: {reason}. Export the model again.") from None
    if kind != "roller":
        raise RollwiseError(f"{path} is a {kind} model. Give one from `rollwise train roller`.")
    return data


def _firmware_files() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        paths = compile_firmware(Path(folder))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _ready_chip(repl: Repl) -> Chip | None:
    """The chip, if it has the right MicroPython already."""
    version, machine = repl.runtime()
    if "ESP32" not in machine:
        raise RollwiseError(f"The board is a `{machine}`. Rollwise runs on the ESP32 and ESP32-S3 only.")
    key = machine.rpartition(" with ")[2].replace("-", "").lower()
    return next((chip for chip in CHIPS if chip.key == key and version == MICROPYTHON), None)


def _check_configuration(request: Request, files: dict[str, bytes], chip: Chip) -> None:
    try:
        config.parse(files.get(CONFIG_FILE), chip.key)
    except ValueError as reason:
        raise RollwiseError(f"{request.configuration}: {reason}. The board is unchanged.") from None


def _ask(user: Dialogue, question: str) -> None:
    if not user.confirm(question):
        raise RollwiseError("The board is unchanged. To go ahead, answer yes or run `rollwise flash --yes`.")


def _install_micropython(
    port: str, request: Request, files: dict[str, bytes], contents: Contents | None, user: Dialogue
) -> None:
    bootloader = Bootloader.enter(port)
    chip = bootloader.chip
    try:
        _check_configuration(request, files, chip)
        if request.image:
            inspect_image(request.image, chip)
        if contents and contents.others:
            _ask(user, f"The {chip.name} on {port} holds {', '.join(contents.others)}. Erase it?")
        elif contents is None and not bootloader.is_blank():
            _ask(user, f"The {chip.name} on {port} holds a program that does not answer. Erase all it holds?")
        with user.progress(f"Fetching {chip.image_name}") as progress:
            image = request.image or fetch_image(chip, progress)
    except RollwiseError:
        bootloader.leave()
        raise
    if contents:
        _set_aside(contents)
    user.note(f"Installing MicroPython {MICROPYTHON} on the {chip.name}.")
    with user.progress("Writing MicroPython") as progress:
        bootloader.write(image, progress)


def _aside_folder(contents: Contents) -> Path:
    return cache_folder() / "boards" / contents.board_id


def _set_aside(contents: Contents) -> None:
    """Keep the model and the configuration on disk, so that they outlast an erasure that is interrupted."""
    for name, data in contents.users_files.items():
        write_atomically(_aside_folder(contents) / name, data)


def _copy(repl: Repl, contents: Contents, files: dict[str, bytes], user: Dialogue) -> dict[str, bytes]:
    """Install `files` with what the board is to keep, and return them all."""
    kept, aside = contents.users_files, _aside_folder(contents)
    if contents.folder is None:
        kept = {name: (aside / name).read_bytes() for name in USERS_FILES if (aside / name).is_file()}
    for name in sorted(kept.keys() - files.keys()):
        user.note(f"Keeping the board's {'model' if name == MODEL_FILE else 'configuration'}.")
    files = kept | files
    if not files.get(MODEL_FILE):
        files.pop(MODEL_FILE, None)
    with user.progress("Copying the firmware") as progress:
        install(repl, contents.folder, files, progress)
    shutil.rmtree(aside, ignore_errors=True)
    return files


def _after_restart(port: str, other_ports: set[str]) -> str:
    time.sleep(RESTART_S)
    return wait_for_port(port, other_ports)


def _checked_greeting(port: str, model: bytes | None) -> Greeting:
    with Link(port) as link:
        try:
            greeting = link.wait_for_greeting()
        except RollwiseError:
            raise RollwiseError(
                "The files were copied, but the firmware does not answer. `rollwise doctor` will say why."
            ) from None
    model_crc32 = int.from_bytes(model[-4:], "little") if model else None
    if greeting.problem:
        trouble = f"refused a file ({greeting.problem}). Flash again with a good --model or --config"
    elif greeting.firmware != __version__:
        trouble = f"runs Rollwise {greeting.firmware}, not {__version__}. Check that boot.py starts nothing"
    elif not greeting.self_test_passed:
        trouble = "failed its self-test, and will give no levels. Report the output of `rollwise doctor`"
    elif greeting.model_crc32 != model_crc32:
        trouble = "does not run the model that was copied. Flash again"
    else:
        return greeting
    raise RollwiseError(f"The files were copied, but the board {trouble}.")
