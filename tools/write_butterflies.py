"""Write the firmware's radix-5 passes: `python -m tools.write_butterflies`.

Viper has no inlining, and an offset costs nothing only when it is a constant. So each of the three passes
needs its own copy of the butterfly, and this file is the one place where the butterfly is written.

A butterfly takes x0 to x4 and gives outputs -2 to 2. With cosines and sines of degrees:

    a1 = x0 + c72 (x1 + x4) + c144 (x2 + x3)      b1 = s72 (x1 - x4) + s144 (x2 - x3)
    a2 = x0 + c144 (x1 + x4) + c72 (x2 + x3)      b2 = s144 (x1 - x4) - s72 (x2 - x3)

Outputs k and -k are ak -+ i bk. Their twiddles are conjugates, so they amount to one rotation of the pair
(ak, bk), which can take s72 in. All of that is real arithmetic, done on the real parts and then on the
imaginary ones. Values pass through `v`, which is in a register, wherever that saves instructions.
"""

from collections.abc import Callable
from pathlib import Path

from rollwise.files import write_atomically

TARGET = Path(__file__).parent.parent / "firmware/rollwise_fw/core/butterflies.py"

TEMPLATE = '''\
"""The three radix-5 passes of four 125-point transforms, in place, by decimation in frequency.

Written by tools/write_butterflies.py, which explains the arithmetic. Edit that file and run it.
`p` and the scratch `v` are the first arguments because those get the registers.
"""

from rollwise_fw.core.viper import const, micropython, ptr16, ptr32, uint

_BIAS = const(0x8000000)


@micropython.viper
def first_pass(p: ptr32, v: int, twiddles: object) -> object:
    """Magnitudes enter within 2^24 and leave within 1.25 * 2^24."""
    start = ptr32(p)
    table = ptr16(twiddles)
    for _column in range(25):
{twiddles}
        p = start
        left = 4
        while left:
{first}
            p = ptr32(uint(p) + 1000)
            left -= 1
        start = ptr32(uint(start) + 8)
        table = ptr16(uint(table) + 32)


@micropython.viper
def second_pass(p: ptr32, v: int, twiddles: object) -> object:
    """Magnitudes leave within 1.57 * 2^24. The first column's twiddles are one."""
    p = start = ptr32(p)
    for _group in range(20):
{second_plain}
        p = ptr32(uint(p) + 200)
    table = ptr16(twiddles)
    for _column in range(4):
        start = ptr32(uint(start) + 8)
        table = ptr16(uint(table) + 160)
{twiddles}
        p = start
        left = 20
        while left:
{second}
            p = ptr32(uint(p) + 200)
            left -= 1


@micropython.viper
def last_pass(p: ptr32, v: int) -> object:
    """Magnitudes leave within 0.98 * 2^27."""
    p = ptr32(p)
    left = 100
    while left:
{last}
        p = ptr32(uint(p) + 40)
        left -= 1
'''

# A 20-bit constant times 27-bit data does not fit 32 bits. So each constant is a short factor b / 2^n and
# a small correction a / 2^(k + m), which needs only the data's top bits. As (k, a, m, b, n), within 1.3e-6.
ROOT5_QUARTER = (7, -1623, 11, 9, 4)  # (c72 - c144) / 2
S144_OVER_S72 = (5, -1461, 12, 5, 3)
S144 = (7, -1317, 10, 19, 5)
S72_LESS_S144 = (6, 1421, 11, 23, 6)
MINUS_S72_LESS_S144 = (6, 1697, 10, -3, 1)


def times(name: str, factors: tuple[int, int, int, int, int], more_shift: int = 0) -> str:
    k, a, m, b, n = factors
    return f"((({name} >> {k}) * {a} >> {m}) + {name}) * {b} >> {n + more_shift}"


def opening(x: list[str], scaled: bool) -> list[str]:
    """Store output 0, and leave the differences, the mean of a1 and a2, and in `v` half of a2 - a1.

    The cells' bias cancels in every difference, and in x0 - (x1 + x2 + x3 + x4) / 4. The twos make up for
    what the floors lose on average, which would otherwise add up in a few bins.
    """
    return [
        f"v = {x[3]}",
        f"total = {x[2]} + v",
        f"inner = {x[2]} - v",
        f"v = {x[4]}",
        f"outer = {x[1]} - v",
        f"v = {x[1]} + v",
        "spread = total - v",
        "v = total + v",
        f"middle = ({'2' if scaled else '4 * _BIAS + 2'} - v >> 2) + {x[0]}",
        f"{x[0]} = {x[0]} + v - {'(_BIAS - 2) >> 2' if scaled else '(4 * _BIAS - 2)'}",
        "v = spread",
        f"v = {times('v', ROOT5_QUARTER)}",
    ]


def plain(x: list[str], part: str, scaled: bool) -> list[str]:
    """Without twiddles. Winograd's sharing takes three products for b1 and b2."""
    lines = opening(x, scaled)
    for k, sign in ((1, "-"), (2, "+")):
        lines += [
            f"a{k}_{part} = (middle {sign} v >> 2) + _BIAS" if scaled else f"a{k}_{part} = middle {sign} v"
        ]
    shift = 2 * scaled
    return [
        *lines,
        "v = outer + inner",
        f"v = {times('v', S144, shift)}",
        f"b1_{part} = ({times('outer', S72_LESS_S144, shift)}) + v",
        f"b2_{part} = ({times('inner', MINUS_S72_LESS_S144, shift)}) + v",
    ]


def rotation(k: int, part: str, b_over_s72: str) -> list[str]:
    """Turn ak, which is in `v`, and bk by twiddle k, and divide by four.

    A Q17 factor is a coarse Q4 one that takes all of the data, and a fine rest that takes its top bits.
    """
    return [
        f"a_coarse = a_cos{k} * v",
        f"b_coarse = a_sin{k} * v",
        "v >>= 8",
        f"a_fine = a_cos{k}_fine * v",
        f"b_fine = a_sin{k}_fine * v",
        f"v = {b_over_s72}",
        f"a_coarse = b_sin{k} * v + a_coarse",
        f"b_coarse = b_cos{k} * v + b_coarse",
        "v >>= 8",
        f"a{k}_{part} = ((b_sin{k}_fine * v + a_fine >> 5) + a_coarse >> 6) + _BIAS",
        f"b{k}_{part} = (b_cos{k}_fine * v + b_fine >> 5) + b_coarse + 32 >> 6",
    ]


def twiddled(x: list[str], part: str, scaled: bool) -> list[str]:
    return [
        *opening(x, scaled),
        "a2 = middle + v",
        "v = middle - v",
        *rotation(1, part, f"({times('inner', S144_OVER_S72)}) + outer"),
        "v = a2",
        *rotation(2, part, f"({times('outer', S144_OVER_S72)}) - inner"),
    ]


def butterfly(halves: Callable[[list[str], str, bool], list[str]], stride: int, scaled: bool) -> list[str]:
    """`stride` cells apart. Output k replaces x[k], and output -k replaces x[5 - k]."""
    re, im = ([f"p[{k * stride + offset}]" for k in range(5)] for offset in (0, 1))
    lines = halves(re, "re", scaled) + halves(im, "im", scaled)
    for k in (1, 2):
        lines += [f"v = b{k}_im", f"{re[k]} = a{k}_re + v", f"{re[-k]} = a{k}_re - v"]
        lines += [f"v = b{k}_re", f"{im[k]} = a{k}_im - v", f"{im[-k]} = a{k}_im + v"]
    return lines


def load_twiddles() -> list[str]:
    """In the order of tables.twiddles."""
    factors = [f"{name}{k}" for k in (1, 2) for name in ("a_cos", "a_sin", "b_cos", "b_sin")]
    names = [name for factor in factors for name in (factor, f"{factor}_fine")]
    return [f"{name} = table[{i}] - 4096" for i, name in enumerate(names)]


def source() -> str:
    def indent(lines: list[str], depth: int) -> str:
        return "\n".join("    " * depth + line for line in lines)

    return TEMPLATE.format(
        twiddles=indent(load_twiddles(), 2),
        first=indent(butterfly(twiddled, 50, scaled=True), 3),
        second_plain=indent(butterfly(plain, 10, scaled=True), 2),
        second=indent(butterfly(twiddled, 10, scaled=True), 3),
        last=indent(butterfly(plain, 2, scaled=False), 2),
    )


if __name__ == "__main__":
    write_atomically(TARGET, source())
