"""The cab display: one page, and the state that it asks for several times a second."""

import gzip
import ipaddress
import json
import os
import secrets
import socket
import socketserver
import sys
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import parse_qs

from rollwise import pages
from rollwise.errors import RollwiseError
from rollwise.job import advice
from rollwise.job.grid import CELL_M
from rollwise.job.live_map import TILE, LiveMap
from rollwise.job.log import JobLog
from rollwise.job.state import News, State, View
from rollwise.roller.card import SIMULATED_NOTICE

LOOPBACK = "127.0.0.1"
WARM_STEP_C = 20
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


class Display(View):
    """Serves while it is entered. Port 0 takes any free one."""

    def __init__(self, host: str = LOOPBACK, port: int = 0) -> None:
        self.run_id = secrets.token_hex(4)  # tells a page that its tiles are from another run
        self.page = pages.render("display.html", tile=TILE, cell_m=CELL_M, colours=advice.COLOURS).encode()
        self._shown: tuple[dict[str, Any] | None, float] = None, 0.0
        try:
            self._server = _Server((host, port), self)
        except (OSError, UnicodeError) as error:
            raise RollwiseError(
                f"Cannot serve the display on {host}:{port} ({getattr(error, 'strerror', error)}). "
                "Close the other monitor, or change --web-port or --web-host."
            ) from None
        address, port = self._server.socket.getsockname()
        self.url = f"http://{socket.gethostname() if address == '0.0.0.0' else address}:{port}/"
        self.map = LiveMap()

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.closing = True
        self._server.shutdown()
        self._server.server_close()
        self.map.close()

    def restore(self, log: JobLog) -> None:
        self.map.restore(log)

    def update(self, state: State, news: News) -> None:
        self.map.add(state.settings, state.card, news)
        panel = _panel(state)
        panel["legends"] = self._legends(state)
        if not self.map.running:
            panel["problems"].append("The map has stopped. Start the monitor again.")
        self._shown = panel, state.result_at

    def state(self, run_id: str, since: int) -> dict[str, Any]:
        """The page counts `fresh_s` down by itself, so it turns stale whatever has stopped."""
        panel, result_at = self._shown
        return {
            "run": self.run_id,
            "panel": panel,
            "fresh_s": max(result_at + advice.FRESH_S - time.monotonic(), 0),
            **self.map.changes(since if run_id == self.run_id else 0),
        }

    def _legends(self, state: State) -> dict[str, list]:
        target = state.settings.passes_wanted(state.card)
        passes = [(n, 255, colour, str(n)) for n, colour in enumerate(pages.pass_colours(target), 1)]
        passes[target - 1 :] = [(*passes[-2][:3], f"{target} (target)"), (*passes[-1][:3], "more")]
        # The page words these itself, in C or F. Degrees are stored rounded down.
        cold_c = max(round(state.settings.cold_limit_c), 2)
        colours = pages.ramp(pages.HEAT_RAMP[1:], 4)  # the palest would be lost in sunlight
        warm = [(cold_c + WARM_STEP_C * n, 255, colour) for n, colour in enumerate(colours)]
        temperature = [(0, 0, pages.NO_VALUE), (1, 255, pages.SKY), *warm]
        return {"level": self.map.level_legend(state.card), "passes": passes, "temperature": temperature}


def _panel(state: State) -> dict[str, Any]:
    card, said = state.card, advice.advise(state)
    return {
        "title": f"{state.settings.job_name} · {state.settings.machine_name}",
        "simulated": SIMULATED_NOTICE if card and card.simulated else None,
        **said._asdict(),
        "result": state.result and state.result._asdict(),
        "surface_c": state.surface_c,
        "cold": state.cold,
        "scale": card and advice.scale(card),
        "target": card
        and card.rmse_percent is not None
        and [card.target_low_percent, card.target_high_percent],
        "trend": advice.trend(state),
        "link": advice.link_health(state),
        "fix": advice.fix_health(state),
        "problems": [problem for problem in state.problems.values() if problem != said.detail],
        "target_passes": state.settings.passes_wanted(card),
        "drum_width_m": state.settings.drum_width_m,
    }


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    closing = False  # connections that are kept alive outlast the listener
    allow_reuse_address = os.name != "nt"  # there it would let two monitors share a port

    def __init__(self, address: tuple[str, int], display: Display) -> None:
        super().__init__(address, _Handler)
        self.display = display
        self.local_only = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a tablet that leaves is no error
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 10

    def do_GET(self) -> None:
        server = self.server
        assert isinstance(server, _Server)
        path, _, query = self.path.partition("?")
        # A site on the internet can point its own name at loopback, and then read the job's position.
        name = self.headers.get("Host", "").partition(":")[0]
        if server.closing:
            self.close_connection = True
        elif server.local_only and name not in ("localhost", self.connection.getsockname()[0]):
            self.send_error(HTTPStatus.FORBIDDEN, "Open the address that the monitor printed")
        elif path == "/":
            self._send("text/html; charset=utf-8", server.display.page)
        elif path == "/state":
            asked = {key: values[0] for key, values in parse_qs(query).items()}
            since = asked.get("since", "")[:18]
            state = server.display.state(asked.get("run", ""), int(since) if since.isdecimal() else 0)
            self._send("application/json", json.dumps(state, separators=(",", ":")).encode())
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the monitor."""

    def _send(self, kind: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body, 1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(body)
