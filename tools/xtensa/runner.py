"""Replay recorded calls under qemu-xtensa: compare them with CPython's, and count their instructions."""

import subprocess
import tempfile
from itertools import groupby
from pathlib import Path

from tools.xtensa.calls import Call
from tools.xtensa.mpy import Kernel
from tools.xtensa.program import FENCE, MAX_CALLS, Program, build

QEMU = "qemu-xtensa"


class XtensaError(AssertionError):
    """The machine code crashed, or did not do what CPython did."""


def replay(calls: list[Call], kernels: dict[str, Kernel]) -> None:
    """Raise XtensaError unless every call leaves the result and the buffers that it left on CPython."""
    for first in range(0, len(calls), MAX_CALLS):
        batch = calls[first : first + MAX_CALLS]
        _run(batch, build(batch, kernels), [])


def count_instructions(calls: list[Call], kernels: dict[str, Kernel]) -> list[int]:
    """Replay a few calls, and return each one's count. The trace takes 80 bytes of disk an instruction."""
    program = build(calls, kernels)
    options = subprocess.run([QEMU, "-h"], capture_output=True, check=False).stdout
    stepping = "-one-insn-per-tb" if b"-one-insn-per-tb" in options else "-singlestep"
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "trace"
        _run(calls, program, [stepping, "-d", "exec,nochain", "-D", str(log)])
        with log.open("rb") as lines:
            in_kernel = (int(line.split(b"/", 2)[1], 16) < program.driver for line in lines)
            return [sum(run) for inside, run in groupby(in_kernel) if inside]


def _run(calls: list[Call], program: Program, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "calls.elf"
        path.write_bytes(program.elf)
        path.chmod(0o700)
        command = [QEMU, "-cpu", "dc233c", *options, str(path)]
        done = subprocess.run(command, capture_output=True, timeout=120, cwd=folder, check=False)
    if done.returncode:
        raise XtensaError(
            f"A kernel crashed: {done.stderr.decode(errors='replace').strip()}\n"
            "It may use a global, a call, // or %, or read memory that is unaligned or not its own."
        )
    for call, result, buffers in zip(calls, program.results, program.buffers, strict=True):
        _compare(call, done.stdout, result, buffers)


def _compare(call: Call, memory: bytes, result_at: int, buffers_at: list[int]) -> None:
    result = int.from_bytes(memory[result_at : result_at + 4], "little", signed=True)
    if call.result is not None and result != call.result:
        raise XtensaError(f"{call.kernel} returned {result} on Xtensa and {call.result} on CPython")
    for number, (start, content) in enumerate(zip(buffers_at, call.after, strict=True)):
        expected = FENCE + content + FENCE
        found = memory[start - len(FENCE) : start + len(content) + len(FENCE)]
        if found != expected:
            byte = next(i for i in range(len(expected)) if found[i] != expected[i]) - len(FENCE)
            raise XtensaError(f"{call.kernel} differs from CPython in buffer {number}, first at byte {byte}")
