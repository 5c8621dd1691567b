"""Write the firmware's radix-5 passes: `python -m tools.write_butterflies`.

Viper has no inlining, and an offset costs nothing only when it is a constant. So each of the three passes
needs its own copy of the butterfly, and this file is the one place where the butterfly is written.
"""

from pathlib import Path

from rollwise.files import write_atomically

TARGET = Path(__file__).parent.parent / "firmware/rollwise_fw/core/butterflies.py"

HEAD = '''\
"""The three radix-5 passes of four 125-point transforms, in place, by decimation in frequency.

Written by tools/write_butterflies.py, which explains the arithmetic. Edit that file and run it.
`p` and the scratch `v` are the first arguments because those get the registers.
"""

from rollwise_fw.core.viper import const, micropython, ptr32, uint

_BIAS = const(0x8000000)
_TWIDDLE_ONE = const(0x20000)
'''

FIRST = '''
@micropython.viper
def first_pass(p: ptr32, v: int, twiddles: object) -> object:
    """Magnitudes enter within 2^24 and leave within 1.25 * 2^24."""
    start = ptr32(p)
    table = ptr32(twiddles)
    for _column in range(25):
{twiddles}
        p = start
        for _block in range(4):
{butterfly}
{rotated}
            p = ptr32(uint(p) + 1000)
        start = ptr32(uint(start) + 8)
        table = ptr32(uint(table) + 32)
'''

SECOND = '''
@micropython.viper
def second_pass(p: ptr32, v: int, twiddles: object) -> object:
    """Magnitudes leave within 1.57 * 2^24."""
    start = ptr32(p)
    table = ptr32(twiddles)
    for column in range(5):
{twiddles}
        p = start
        for _group in range(20):
{butterfly}
            if column:
{rotated}
            else:
{plain}
            p = ptr32(uint(p) + 200)
        start = ptr32(uint(start) + 8)
        table = ptr32(uint(table) + 160)
'''

LAST = '''
@micropython.viper
def last_pass(p: ptr32, v: int) -> object:
    """Magnitudes leave within 0.98 * 2^27."""
    p = ptr32(p)
    for _group in range(100):
{butterfly}
{stores}
        p = ptr32(uint(p) + 40)
'''

# A 20-bit constant times 27-bit data does not fit 32 bits. So each constant is a short factor b / 2^n and
# a small correction a / 2^(k + m), which needs only the data's top bits. As (k, a, m, b, n), within 1.2e-6.
ROOT5_QUARTER = (7, -1623, 11, 9, 4)
SIN36 = (7, -1317, 10, 19, 5)
SIN72_LESS_SIN36 = (6, 1421, 11, 23, 6)
MINUS_SIN72_PLUS_SIN36 = (6, 1697, 10, -3, 1)

# Outputs 1 to 4 as (real, imaginary): a1 -+ i b1 and a2 -+ i b2.
OUTPUTS = {
    1: ("a1_re + b1_im", "a1_im - b1_re"),
    2: ("a2_re + b2_im", "a2_im - b2_re"),
    3: ("a2_re - b2_im", "a2_im + b2_re"),
    4: ("a1_re - b1_im", "a1_im + b1_re"),
}


def times(name: str, factors: tuple[int, int, int, int, int]) -> str:
    k, a, m, b, n = factors
    return f"((({name} >> {k}) * {a} >> {m}) + {name}) * {b} >> {n}"


def butterfly(stride: int, last: bool = False) -> list[str]:
    """Winograd's five points. It stores output 0, and leaves the others as halves for `OUTPUTS`.

    The cells' bias cancels in every difference, and in x0 - (x1 + x2 + x3 + x4) / 4. Every store of a pass
    floors, so the next pass's output 0 is 2.5 short on average; it gets 2 back.
    """
    lines = []
    for offset, part in enumerate(("re", "im")):
        x = [f"p[{k * stride + offset}]" for k in range(5)]
        lines += [f"inner = {x[2]} + {x[3]}", f"v = {x[1]} + {x[4]}", "total = inner + v"]
        if last:
            # With no twiddle to follow, `middle` carries the bias of the other four outputs.
            lines += [f"middle = (4 * _BIAS + 2 - total >> 2) + {x[0]}"]
            lines += [f"{x[0]} = {x[0]} + total - (4 * _BIAS - 2)"]
        else:
            lines += [f"middle = (2 - total >> 2) + {x[0]}"]
            lines += [f"{x[0]} = {x[0]} + total - (_BIAS - 2) >> 2"]
        lines += [
            "v -= inner",
            f"v = {times('v', ROOT5_QUARTER)}",
            f"a1_{part} = middle + v",
            f"a2_{part} = middle - v",
            f"inner = {x[2]} - {x[3]}",
            f"outer = {x[1]} - {x[4]}",
            "v = outer + inner",
            f"v = {times('v', SIN36)}",
            f"b1_{part} = ({times('outer', SIN72_LESS_SIN36)}) + v",
            f"b2_{part} = ({times('inner', MINUS_SIN72_PLUS_SIN36)}) + v",
        ]
    return lines


def load_twiddles() -> list[str]:
    names = [f"{name}{k}" for k in OUTPUTS for name in ("cos", "sin")]
    return [f"{name} = table[{i}] - _TWIDDLE_ONE" for i, name in enumerate(names)]


def store_rotated(stride: int) -> list[str]:
    """Store (re + i im) * (cos - i sin) / 4, the data split at bit 13 so that Q17 products fit.

    Going through `v` saves the emitter from spilling a register.
    """
    lines = []
    for k, values in OUTPUTS.items():
        for part, value in zip(("re", "im"), values, strict=True):
            lines += [f"v = {value}", f"{part}_high = v >> 13", f"{part}_low = v & 0x1FFF"]
        for offset, (first, sign, second) in enumerate((("re", "+", "im"), ("im", "-", "re"))):
            lines += [
                f"v = {second}_low * sin{k}",
                f"v = {first}_low * cos{k} {sign} v >> 13",
                f"v = {second}_high * sin{k} {sign} v",
                f"p[{k * stride + offset}] = ({first}_high * cos{k} {sign} v >> 6) + _BIAS",
            ]
    return lines


def store_plain(stride: int, form: str) -> list[str]:
    return [
        f"p[{k * stride + offset}] = {form.format(value)}"
        for k, parts in OUTPUTS.items()
        for offset, value in enumerate(parts)
    ]


def indent(lines: list[str], depth: int) -> str:
    return "\n".join("    " * depth + line for line in lines)


def source() -> str:
    first = FIRST.format(
        twiddles=indent(load_twiddles(), 2),
        butterfly=indent(butterfly(50), 3),
        rotated=indent(store_rotated(50), 3),
    )
    second = SECOND.format(
        twiddles=indent(load_twiddles(), 2),
        butterfly=indent(butterfly(10), 3),
        rotated=indent(store_rotated(10), 4),
        plain=indent(store_plain(10, "({} >> 2) + _BIAS"), 4),
    )
    last = LAST.format(butterfly=indent(butterfly(2, last=True), 2), stores=indent(store_plain(2, "{}"), 2))
    return "\n".join([HEAD, first, second, last])


if __name__ == "__main__":
    write_atomically(TARGET, source())
