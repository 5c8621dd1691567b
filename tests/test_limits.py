"""The stated limits, tried on the real commands under a cap on memory and processor time."""

import resource
import struct

import pytest

from rollwise.job.log import LogWriter
from rollwise.job.settings import JobSettings


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def padded(path, size):
    """A sparse file, which takes no room on the disk."""
    with path.open("ab") as file:
        file.truncate(size)


def text(content, size=None):
    def write(path):
        path.write_text(content)
        padded(path, size or len(content))

    return write


def wav(rate_hz, seconds):
    def write(path):
        size = 2 * rate_hz * seconds
        layout = struct.pack("<IHHIIHH", 16, 1, 1, rate_hz, 2 * rate_hz, 2, 16)
        path.write_bytes(
            b"RIFF%bWAVEfmt %bdata%b" % (struct.pack("<I", 36 + size), layout, struct.pack("<I", size))
        )
        padded(path, 44 + size)

    return write


def huge_log(path):
    with LogWriter(path, JobSettings()):
        pass
    padded(path, 1_100_000_000)


def times(*seconds):
    return "time_s,drum_g\n" + "".join(
        f"{start + i / 2000},{i % 7}\n" for start in seconds for i in range(2000)
    )


GAUGE = "train gauge {} --reading a --reference b --out model.json"
CLASSIFY = "classify demo {}"


@pytest.mark.parametrize(
    ("name", "write", "command", "expected"),
    [
        ("big.csv", text("a,b\n" + "2300,2310\n" * 10_000, 200_000_000), GAUGE, "100 MB"),
        ("long.csv", text("a,b\n" + "1,2\n" * 1_000_100), GAUGE, "1,000,000 rows"),
        ("wide.csv", text("a,b" + ",c" * 5000 + "\n1,2" + ",3" * 5000 + "\n"), GAUGE, "1,000 columns"),
        ("long.wav", wav(2000, 25 * 3600), CLASSIFY, "24 hours"),
        ("slow.wav", wav(100, 10), CLASSIFY, "200"),
        ("fast.wav", wav(2_000_000, 1), CLASSIFY, "1,000,000"),
        ("gap.csv", text(times(0, 1e9)), CLASSIFY, "3600 s"),
        ("big.json", text("{", 3_000_000_000), "export {} --onnx model.onnx", "not a Rollwise model"),
        ("big.rwlog", huge_log, "report {} --out report", "1 GB"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.count(".") == 1 and " " not in value else "",
)
def test_input_past_a_limit_is_refused(cli, tmp_path, name, write, command, expected):
    write(tmp_path / name)
    assert expected in cli.refuses(*command.format(name).split(), cwd=tmp_path, preexec_fn=capped)
    assert [path.name for path in tmp_path.iterdir()] == [name]
