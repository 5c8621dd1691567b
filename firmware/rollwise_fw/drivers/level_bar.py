"""The level on a strip of NeoPixels, for a roller with no host attached."""

from rollwise_fw.core import verdict as v

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Orange and blue stay apart for colour-blind eyes; the bar's length repeats what its colour says.
_BANDS = {v.UNDER_TARGET: (255, 96, 0), v.ON_TARGET: (0, 64, 255), v.OVER_TARGET: (255, 0, 0)}
_WHITE = (160, 160, 160)
_MAGENTA = (255, 0, 255)
_DARK = (0, 0, 0)


class LevelBar:
    """The last pixel is magenta while the model is a simulated one. The others are the bar."""

    def __init__(self, pixels: "Any", brightness: int, levels: int, simulated: bool) -> None:
        def dimmed(colour: "tuple[int, ...]") -> "tuple[int, ...]":
            return tuple((part * brightness + 254) // 255 for part in colour)

        self._pixels = pixels
        self._levels = levels
        self._bands = {band: dimmed(colour) for band, colour in _BANDS.items()}
        self._white = dimmed(_WHITE)
        self._mark = dimmed(_MAGENTA) if simulated else _DARK
        self._beat = 0

    def show(self, verdict: "Any") -> None:
        """With no level the first pixel blinks white, which also shows that the loop is alive."""
        self._beat = (self._beat + 1) & 3
        if verdict[v.REASON] == v.LEVEL_GIVEN:
            lit = (verdict[v.LEVEL] * (len(self._pixels) - 1) + self._levels - 1) // self._levels
            self._draw(lit, self._bands[verdict[v.BAND]], self._mark)
        else:
            self._draw(self._beat >> 1, self._white, self._mark)

    def clear(self) -> None:
        """The pixels keep their colour by themselves, so a loop that stops must not leave a level showing."""
        self._draw(0, _DARK, _DARK)

    def _draw(self, lit: int, colour: "tuple[int, ...]", mark: "tuple[int, ...]") -> None:
        pixels = self._pixels
        last = len(pixels) - 1
        for i in range(last):
            pixels[i] = colour if i < lit else _DARK
        pixels[last] = mark
        pixels.write()
