"""Picks GGA and RMC sentences out of a GNSS receiver's stream.

They stay text: the board's 32-bit floats would lose a metre. The host checks and reads them.
"""

from rollwise_fw.core.protocol import copy_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RECEIVE_BYTES = 2048  # at 115200 baud this lasts longer than the accelerometer's FIFO
MAX_SENTENCE_BYTES = 160  # the standard says 82, which RTK receivers exceed
KINDS = (b"GGA,", b"RMC,")


class Gnss:
    def __init__(self, uart: "Any") -> None:
        self.sentence = bytearray(MAX_SENTENCE_BYTES)
        self.size = 0
        self._uart = uart
        self._chunk = bytearray(128)
        self._at = 0
        self._end = 0
        self._filled = 0  # of the sentence under way; 0 outside one

    def next_sentence(self) -> int:
        """The index in KINDS of the next one, which is then `sentence[:size]`. -1 when there is none yet."""
        chunk, caught_up = self._chunk, False
        while True:
            if self._at == self._end:
                if caught_up or not self._uart.any():
                    return -1
                self._at, self._end = 0, self._uart.readinto(chunk) or 0
                caught_up = self._end < len(chunk)  # or a steady trickle would hold the loop here
            line_end = chunk.find(b"\n", self._at, self._end)
            self._gather(self._end if line_end < 0 else line_end + 1)
            if line_end >= 0:
                kind = self._finish()
                if kind >= 0:
                    return kind

    def _gather(self, end: int) -> None:
        """A `$` always starts afresh, since binary messages and cut sentences may come before it."""
        start = self._chunk.rfind(b"$", self._at, end)
        if start >= 0:
            self._at, self._filled = start, 0
        size = end - self._at
        if (start >= 0 or self._filled) and self._filled + size <= MAX_SENTENCE_BYTES:
            self._filled = copy_bytes(self.sentence, self._filled, self._chunk, self._at, size)
        else:
            self._filled = 0
        self._at = end

    def _finish(self) -> int:
        size, self._filled = self._filled, 0
        while size and self.sentence[size - 1] in (10, 13):
            size -= 1
        self.size = size
        for kind in range(len(KINDS)):
            if size > 7 and self.sentence.find(KINDS[kind], 3, 7) == 3:
                return kind
        return -1
