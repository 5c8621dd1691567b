"""The layout of a measurement: all that is known of one window before any model is applied.

A measurement is `SIZE` int16 cells. The board's kernels and the host's floats both fill it, the guards
read it, and the job log stores it so that a day can be scored again. A "log" cell is
`LOG_ONE * log2(amplitude)`, where a band's amplitude is the root of its summed power.
"""

RATE_HZ = 2000
WINDOW = 1000
HOP = 500
COUNTS_PER_G = 2048
LOG_ONE = 256
LOG_RATIO_LIMIT = 13 * LOG_ONE  # ratios are held within 78 dB, where integers and floats still agree

# Bits of the FLAGS cell.
GAP = 1  # drum samples are missing inside the window
CLIPPED = 2
DEAD = 4  # the drum sensor does not answer, or its output does not move
NO_CAB = 8  # the cab channel is absent or unusable, and its cells are zero
NO_UNIT = 16  # a recording of unknown unit: AMPLITUDE means nothing by itself

# Lines are named in half orders of the drum's frequency, so 2 is the fundamental.
DRUM_HALF_ORDERS = (1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 20)
CAB_HALF_ORDERS = (4, 6, 8, 10)
# Stretches of the spectrum between the drum's lines, as (from, to) in whole orders.
FLOOR_ORDERS = ((2, 3), (3, 5), (5, 7), (7, 9))

FLAGS = 0
FREQUENCY_CHZ = 1  # true hertz times 100
AMPLITUDE = 2  # log of the fundamental's peak acceleration in counts
TONE = 3  # log of the fundamental over the whole spectrum: 0 for a pure tone
DRUM = 4  # logs of the drum's lines over its fundamental
FLOOR = DRUM + len(DRUM_HALF_ORDERS)  # logs of the stretches over the fundamental
CAB = FLOOR + len(FLOOR_ORDERS)  # logs of the cab's lines over the cab's own fundamental
SIZE = CAB + len(CAB_HALF_ORDERS)


def drum_cell(order: float) -> int:
    return DRUM + DRUM_HALF_ORDERS.index(int(2 * order))
