"""Writing that leaves the old state or the new, never a part."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rollwise.errors import RollwiseError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which replaces `path` once the block has succeeded."""
    if path.is_dir():
        raise RollwiseError(f"{path} is a folder. Give the name of a file to write.")
    with atomic_folder(path.parent) as scratch:
        yield scratch / path.name


@contextmanager
def atomic_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `folder` once the block has succeeded.

    Other files in `folder` stay.
    """
    # The nearest folder that exists: the same file system, and a failure leaves no empty folders.
    anchor = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".rollwise-", dir=anchor))
    except OSError as error:
        raise RollwiseError(f"Cannot write in {folder}: {error.strerror}. Choose another place.") from None
    try:
        yield scratch
        written = [path for path in scratch.rglob("*") if path.is_file()]
        for path in written:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        for path in written:
            target = folder / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_overwrite(output: Path, *inputs: Path) -> None:
    """Stop a slip of the keyboard from replacing a user's data with a result."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise RollwiseError(f"{output} is an input of this command. Choose another name for the output.")
