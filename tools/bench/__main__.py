"""Run every benchmark of the host, each in a process of its own."""

import subprocess
import sys

NAMES = (
    "levels",
    "roller",
    "classifier",
    "cwru",
    "gauge",
    "inputs",
    "board",
    "display",
    "report",
    "commands",
)

failed = []
for name in NAMES:
    print(f"\n== python -m tools.bench.{name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"tools.bench.{name}"], check=False).returncode:
        failed.append(name)
if failed:
    sys.exit(f"Did not finish: {', '.join(failed)}")
