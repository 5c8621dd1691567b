"""The board's end of the serial link: queues frames, obeys commands, and never waits for the host."""

from rollwise_fw.core import protocol
from rollwise_fw.core.protocol import Frame, FrameQueue
from rollwise_fw.core.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_QUEUE_BYTES = const(2048)
_INPUT_BYTES = const(260)  # MicroPython's ring

# All output passes a UART, even on native USB. A write that overfills its FIFO sleeps for 10 ms and
# returns with it nearly empty. Paced chunks leave it full, so the line stays busy while the loop works.
_CHUNK_BYTES = const(64)
_BYTE_US = 10_000_000 // protocol.BAUD + 1
_FIFO_US = 128 * _BYTE_US

# A write to native USB blocks for 500 ms when its buffer is full, and polling does not tell. So no more
# than that buffer holds is ever unacknowledged. A UART has no flow control, and needs none of this.
_USB_BUFFER_BYTES = const(256)
_SETTLED_MS = const(100)  # a host that acknowledges this long after the last write has read all of it
_ABSENT_MS = const(2000)
_RAW_SWITCHES = (protocol.RAW_ON, protocol.RAW_OFF)


class Console:
    def __init__(
        self, stdin: "Any", stdout: "Any", poller: "Any", clock: "Any", usb: bool, greeting: bytes
    ) -> None:
        """`stdin` and `stdout` carry raw bytes, and `poller` watches `stdin`."""
        self.raw_wanted = False
        self._greeting = Frame(len(greeting))
        self._greeting.begin(protocol.GREETING)
        self._greeting.add_bytes(greeting, 0, len(greeting))
        capacity = _QUEUE_BYTES
        while capacity < 2 * self._greeting.wire_bytes() and capacity < protocol.MAX_FRAME_BYTES:
            capacity *= 2
        self.queue = FrameQueue(capacity)
        self._echo = Frame(protocol.MAX_COMMAND_BYTES)
        self._commands = protocol.CommandReader()
        self._byte = bytearray(1)
        self._stdin, self._stdout, self._poller, self._clock = stdin, stdout, poller, clock
        self._usb = usb
        self._host_present = not usb
        self._greeting_due = True
        self._credit_bytes = _USB_BUFFER_BYTES
        self._started_ms = self._written_ms = clock.ticks_ms()
        self._drained_us = clock.ticks_us()
        self._readable()  # the first poll allocates its result

    def start_clock(self) -> None:
        self._started_ms = self._clock.ticks_ms()

    def time_ms(self) -> int:
        return (self._clock.ticks_ms() - self._started_ms) & 0x3FFFFFFF

    def send(self, frame: Frame, spare_bytes: int = 0) -> None:
        """Queue the frame if that leaves `spare_bytes` free, or count it as dropped."""
        if self._host_present and frame.wire_bytes() + spare_bytes <= self.queue.room():
            self.queue.put(frame, self.time_ms())
        elif self._host_present or not self._greeting_due:  # before any host has come, nothing is missed
            self.queue.drop()

    def serve(self, duration_ms: int) -> None:
        """Spend about this long on the link, asleep when it needs nothing."""
        clock = self._clock
        end_ms = clock.ticks_add(clock.ticks_ms(), duration_ms)
        for _ in range(duration_ms):
            self._listen()
            if self._greeting_due and self._host_present and self._greeting.wire_bytes() <= self.queue.room():
                self._greeting_due = False
                self.send(self._greeting)
            if not self.queue.size:
                clock.sleep_ms(max(0, clock.ticks_diff(end_ms, clock.ticks_ms())))
                return
            if self._credit_bytes:
                self._write()
                if not self._credit_bytes:  # the sensors can be drained while the host answers
                    return
            else:
                self._await_host()
            if clock.ticks_diff(end_ms, clock.ticks_ms()) <= 0:
                return

    def _write(self) -> None:
        queue, clock = self.queue, self._clock
        size = min(queue.size, len(queue.ring) - queue.start, _CHUNK_BYTES, self._credit_bytes)
        clock.sleep_us(max(0, self._backlog_us() + size * _BYTE_US - _FIFO_US))
        self._drained_us = clock.ticks_add(clock.ticks_us(), self._backlog_us() + size * _BYTE_US)
        self._stdout.write(queue.ring, queue.start, size)  # MicroPython's form, which needs no slice
        queue.advance(size)
        self._written_ms = clock.ticks_ms()
        if self._usb:
            self._credit_bytes -= size

    def _backlog_us(self) -> int:
        return min(max(0, self._clock.ticks_diff(self._drained_us, self._clock.ticks_us())), _FIFO_US)

    def _quiet_ms(self) -> int:
        return (self._clock.ticks_ms() - self._written_ms) & 0x3FFFFFFF

    def _await_host(self) -> None:
        self._clock.sleep_ms(1)
        if self._quiet_ms() > _ABSENT_MS:  # a host that returns should not be told old news
            self._host_present = False
            self.queue.discard()

    def _readable(self) -> bool:
        for _ in self._poller.ipoll(0):
            return True
        return False

    def _listen(self) -> None:
        for _ in range(_INPUT_BYTES):
            if not self._readable():
                return
            self._stdin.readinto(self._byte)
            read_bytes = protocol.acknowledged_bytes(self._byte[0])
            if read_bytes >= 0:
                self._credit(read_bytes)
            else:
                self._obey(self._commands.feed(self._byte[0]))

    def _credit(self, read_bytes: int) -> None:
        self._host_present = True
        if self._quiet_ms() > _SETTLED_MS:  # makes good what was lost while the port was closed
            read_bytes = _USB_BUFFER_BYTES
        self._credit_bytes = min(self._credit_bytes + read_bytes, _USB_BUFFER_BYTES)

    def _obey(self, kind: int) -> None:
        if kind == protocol.GREET:
            self._credit(0)
            self._greeting_due = True
        elif kind in _RAW_SWITCHES:
            self.raw_wanted = kind == protocol.RAW_ON
        elif kind == protocol.REPEAT:
            self._echo.begin(protocol.ECHO)
            self._echo.add_bytes(self._commands.body, 1, self._commands.size)
            self.send(self._echo)
