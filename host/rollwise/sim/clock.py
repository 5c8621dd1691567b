"""Virtual time for the emulated board, behind the names of MicroPython's `time`."""

_TICKS = 1 << 30
_WRAPS_AFTER_US = 3_000_000  # a board's ticks wrap after minutes or days; here every run meets it


class Clock:
    """Whatever takes time on a board adds to `now_us`."""

    def __init__(self) -> None:
        self.now_us = 0
        # The firmware's time and the sensors' stand still once the recording is over. So what is
        # in the FIFOs and the queue still comes out, and nothing after it.
        self.end_us = 1 << 62

    def running_us(self) -> int:
        return min(self.now_us, self.end_us)

    def ticks_us(self) -> int:
        return (self.running_us() - _WRAPS_AFTER_US) % _TICKS

    def ticks_ms(self) -> int:
        return (self.running_us() - _WRAPS_AFTER_US) // 1000 % _TICKS

    @staticmethod
    def ticks_add(ticks: int, delta: int) -> int:
        return (ticks + delta) % _TICKS

    @staticmethod
    def ticks_diff(later: int, earlier: int) -> int:
        return (later - earlier + _TICKS // 2) % _TICKS - _TICKS // 2

    def sleep_ms(self, duration_ms: int) -> None:
        self.now_us += 1000 * duration_ms

    def sleep_us(self, duration_us: int) -> None:
        self.now_us += duration_us
