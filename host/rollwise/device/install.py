"""Rollwise's files on a board, and how they are replaced in one step.

Firmware, model and configuration share a folder, which main.py names. An update fills the other folder
and then renames a new main.py into place. littlefs renames atomically, so wherever the power or the cable
fails, the board starts with all of the old files or all of the new.
"""

import hashlib
from dataclasses import dataclass

from rollwise.device.repl import Repl
from rollwise.progress import Progress, silent
from rollwise_fw.config import CONFIG_FILE, MAIN_FILE, MAIN_SOURCE, MODEL_FILE

FOLDERS = ("/rollwise_a", "/rollwise_b")
USERS_FILES = (MODEL_FILE, CONFIG_FILE)
_MAIN = f"/{MAIN_FILE}"
# In the same folder: a move between two takes two commits, and a power cut between them can hide a file.
_NEW_MAIN = "/rollwise.new"


@dataclass(frozen=True)
class Contents:
    board_id: str
    folder: str | None  # the one that runs; None if Rollwise is not installed
    users_files: dict[str, bytes]  # its model and configuration
    others: list[str]  # names in the top folder that are not Rollwise's


def survey(repl: Repl) -> Contents:
    main = repl.read(_MAIN) or b""
    folder = next((folder for folder in FOLDERS if main.startswith(_switch_to(folder))), None)
    ours = {name[1:] for name in (*FOLDERS, _NEW_MAIN)} | ({MAIN_FILE} if folder else set())
    # MicroPython writes a boot.py of its own, which holds only comments.
    if all(line.startswith(b"#") for line in (repl.read("/boot.py") or b"").splitlines() if line):
        ours.add("boot.py")
    found = {name: repl.read(f"{folder}/{name}") for name in USERS_FILES} if folder else {}
    users_files = {name: data for name, data in found.items() if data is not None}
    return Contents(repl.unique_id(), folder, users_files, sorted(set(repl.names()) - ours))


def install(repl: Repl, old: str | None, files: dict[str, bytes], progress: Progress = silent) -> None:
    """Make `files` the ones that run. Those that folder `old` holds already are not sent again."""
    new = FOLDERS[1] if old == FOLDERS[0] else FOLDERS[0]
    held = repl.digests(old) if old else {}
    repl.remove_folder(new)
    done, total = 0, sum(map(len, files.values()))
    for name, data in files.items():
        if held.get(f"{old}/{name}") == hashlib.sha256(data).digest():
            repl.copy(f"{old}/{name}", f"{new}/{name}", data)
        else:
            repl.write(f"{new}/{name}", data, lambda sent, _, done=done: progress(done + sent, total))
        done += len(data)
        progress(done, total)
    repl.write(_NEW_MAIN, _switch_to(new) + MAIN_SOURCE.encode(), silent)
    repl.rename(_NEW_MAIN, _MAIN)
    if old:
        repl.remove_folder(old)


def _switch_to(folder: str) -> bytes:
    return f'import os\n\nos.chdir("{folder}")\n'.encode()
