import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["PATH"] = os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]])

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip by name on a user's machine. CI installs everything, so there it is a failure."""
    (pytest.fail if os.environ.get("ROLLWISE_NO_SKIPS") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed; see docs/development.md")


@pytest.fixture(scope="session")
def reference_data():
    return Path(os.environ.get("ROLLWISE_REFERENCE_DATA") or unavailable("ROLLWISE_REFERENCE_DATA is unset"))


@pytest.fixture(scope="session")
def micropython():
    return program("micropython")


@pytest.fixture(scope="session")
def qemu_xtensa():
    return program("qemu-xtensa")


@pytest.fixture(scope="session")
def chromium():
    return program("chromium")


class Cli:
    """The real command line, in a process of its own."""

    def run(self, *arguments, **options):
        command = [sys.executable, "-m", "rollwise", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)

    def __call__(self, *arguments, **options):
        """Expect success, and return stdout."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refuses(self, *arguments, **options):
        """Expect one clear message and no output, and return the message."""
        done = self.run(*arguments, **options)
        assert done.returncode != 0
        assert done.stdout == ""
        assert "Traceback" not in done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def cli():
    return Cli()
