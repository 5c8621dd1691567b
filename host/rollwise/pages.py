"""What every HTML page shares: the templates, the palettes, and plots as inline images.

Matplotlib is imported only when a plot is made, so that the cab display starts without it.
"""

import base64
import io
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2

from rollwise.roller.card import SIMULATED_NOTICE
from rollwise_fw import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PURPLE, YELLOW, BLACK = "#56b4e9", "#cc79a7", "#f0e442", "#000000"
SERIES = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, BLACK)
NO_VALUE = "#c4c4c4"

# On maps, warm always means "short of the target" and blue "there"; lightness carries the rest.
SHORT_RAMP = ("#7f2704", "#d55e00", "#fdc863")
REACHED_RAMP = ("#74b9e7", "#0b5394")
OVER_RAMP = ("#cc79a7", "#7a2a5c")
VALUE_RAMP = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")  # viridis
HEAT_RAMP = ("#fcf4b6", "#fb9b06", "#bc3754", "#320a5e")  # after inferno, reversed

PAGE_WIDTH_IN = 7.2  # what is left of A4 or Letter between the margins


def ramp(stops: tuple[str, ...], count: int) -> list[str]:
    """`count` evenly spaced colours from the first stop to the last; the middle one if there is only one."""
    channels = [bytes.fromhex(stop[1:]) for stop in stops]
    colours = []
    for index in range(count):
        position = (index / (count - 1) if count > 1 else 0.5) * (len(stops) - 1)
        low = min(int(position), len(stops) - 2)
        pairs = zip(channels[low], channels[low + 1], strict=True)
        colours.append("#" + bytes(round(a + (b - a) * (position - low)) for a, b in pairs).hex())
    return colours


def level_colours(edges: list[float], target_low: float, target_high: float | None) -> list[str]:
    """One colour for each level from 1 up: warm below the target band, blue in it, purple above."""
    short = sum(edge <= target_low for edge in edges)
    over = sum(edge >= target_high for edge in edges) if target_high is not None else 0
    reached = len(edges) + 1 - short - over
    return ramp(SHORT_RAMP, short) + ramp(REACHED_RAMP, reached) + ramp(OVER_RAMP, over)


def pass_colours(target_passes: int) -> list[str]:
    """Colours for 1 pass up to the target, and a last one for any more."""
    return ramp(SHORT_RAMP, target_passes - 1) + ramp(REACHED_RAMP, 2)


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rollwise"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(version=__version__, simulated_notice=SIMULATED_NOTICE)
    return templates


def render(template: str, **values: Any) -> str:
    """Fill a file of rollwise/templates. Pages that extend base.html need `title` and `simulated`."""
    return environment().get_template(template).render(values)


def new_figure(width_in: float = PAGE_WIDTH_IN, height_in: float = 3.0) -> "Figure":
    """A figure in the pages' style. It needs no pyplot and no window."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update(
        {
            "font.size": 9,
            "axes.prop_cycle": f"cycler(color={list(SERIES)})",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "text.parse_math": False,  # users' names may hold dollar signs
        }
    )
    return Figure(figsize=(width_in, height_in), layout="constrained")


def inline_image(figure: "Figure", dpi: int = 150) -> str:
    """The figure as a `data:` address, for the `src` of an image."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi, metadata={"Software": None})
    return png_address(png.getvalue())


def png_address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode("ascii")
