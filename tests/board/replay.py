"""Runs on unix MicroPython: the compiled firmware's own `main`, with the heap locked once it samples.

Every answer of the hardware and the clock is read from a trace that unix.py took on the emulated board.
Frames go to the real stdout, and the heap's use to stderr.
"""

import gc
import sys
import time

import micropython

trace = open("trace", "rb")  # noqa: PTH123, SIM115
word = bytearray(4)
END = KeyboardInterrupt()
NO_ANSWER = OSError(19)


def number():
    if not trace.readinto(word):
        raise END
    return word[0] | word[1] << 8 | word[2] << 16 | word[3] << 24


class Pixels(list):
    def write(self):
        pass


class Hardware:
    """Stands for `machine`, `neopixel`, `time`, and each object that they make."""

    OUT = 3
    sampling = False

    def make(self, *arguments, **options):
        return self

    def ignore(self, value):
        pass

    def __call__(self, level, mode=None, value=None):
        return self

    def readinto(self, buffer):
        result = number()
        trace.readinto(buffer)
        return result

    def write_readinto(self, sent, buffer):
        self.readinto(buffer)

    def readfrom_mem_into(self, address, command, buffer):
        if self.readinto(buffer):
            raise NO_ANSWER

    def ipoll(self, timeout):
        for _ in real_poller.ipoll(timeout):
            pass
        return (0,) if number() else ()

    def ticks_add(self, ticks, delta):
        return (ticks + delta) & 0x3FFFFFFF

    def ticks_diff(self, later, earlier):
        return ((later - earlier + 0x20000000) & 0x3FFFFFFF) - 0x20000000

    def feed(self):
        if not self.sampling:
            self.sampling = True
            gc.collect()
            print(own_bytes, gc.mem_alloc() - own_bytes, file=sys.stderr)
            micropython.heap_lock()

    def WDT(self, timeout):
        if self.sampling:
            micropython.heap_unlock()
        return self

    def NeoPixel(self, pin, count):
        return Pixels([None] * count)

    def print_exception(self, error):
        raise error

    ticks_us = ticks_ms = any = staticmethod(number)
    freq = sleep_ms = sleep_us = write = ignore
    SPI = I2C = UART = make


hardware = sys.modules["machine"] = sys.modules["neopixel"] = Hardware()
hardware.Pin = hardware
if sys.maxsize < 1 << 31:  # this build's ticks wrap as the board's do, and the sums above would allocate
    hardware.ticks_add, hardware.ticks_diff = time.ticks_add, time.ticks_diff
gc.collect()
own_bytes = gc.mem_alloc()
board = __import__("rollwise_fw.board").board
port = board.Port()
real_poller = port.poller
port.chip, port.runtime = "esp32", "emulated esp32"
port.clock = port.stdin = port.poller = hardware
port.free_heap_bytes, port.print_exception = number, hardware.print_exception
try:  # noqa: SIM105
    board.main(port)
except KeyboardInterrupt:
    pass
