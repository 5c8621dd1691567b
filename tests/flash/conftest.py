import threading
from contextlib import ExitStack
from functools import cache, partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.flash.images import build_image


class Mirror(SimpleHTTPRequestHandler):
    def log_request(self, *arguments):
        self.server.asked.append(self.path)

    def log_error(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """Every download in these tests goes to this server on loopback, which starts with no files."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Mirror, directory=folder)) as server:
        server.folder, server.asked = folder, []
        monkeypatch.setenv("ROLLWISE_IMAGE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ROLLWISE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """The bytes of an image, by chip and version."""
    return cache(partial(build_image, tmp_path_factory.mktemp("images")))


@pytest.fixture
def desk(micropython, tmp_path):
    """Makes an unplugged board, by chip and by what its flash holds."""
    pytest.importorskip("termios", reason="the board sits on a pseudo-terminal")
    from tests.flash.desk_board import DeskBoard

    with ExitStack() as boards:

        def make(chip="ESP32", image=b""):
            board = DeskBoard(micropython, tmp_path, chip, image)
            boards.callback(board.unplug)
            return board

        yield make
