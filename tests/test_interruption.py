import signal
import subprocess
import sys
import time

import pytest

from rollwise.files import atomic_folder, write_atomically


def test_ctrl_c_while_writing_leaves_nothing(tmp_path):
    command = [
        sys.executable,
        "-m",
        "rollwise",
        "simulate",
        "--out",
        "strip",
        "--lanes",
        "20",
        "--seconds",
        "5",
    ]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    while process.poll() is None and not any(tmp_path.rglob("lane*.csv")):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert not list(tmp_path.iterdir())


def test_a_failure_keeps_the_old_files(tmp_path):
    write_atomically(tmp_path / "report.html", "old")
    with pytest.raises(ZeroDivisionError), atomic_folder(tmp_path) as scratch:
        (scratch / "report.html").write_text("new")
        raise ZeroDivisionError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.html": "old"}
