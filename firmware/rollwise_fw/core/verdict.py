"""The layout of a verdict: what the guards and the model make of one measurement, in `SIZE` int16 cells."""

REASON = 0  # LEVEL_GIVEN, or why there is no level
LEVEL = 1  # 1 upward; 0 when withheld
PERCENT_X100 = 2  # these three are 0 when withheld, and for a model that only classifies
LOW_X100 = 3
HIGH_X100 = 4
SMOOTHED = 5  # how many windows, this one included, the level rests on
BAND = 6  # the level against the model's target band
SIZE = 7

# Values of BAND; 0 when withheld.
UNDER_TARGET = 1
ON_TARGET = 2
OVER_TARGET = 3

# Values of REASON. Job logs store them, so they are only ever appended to.
LEVEL_GIVEN = 0
GAP = 1
DEAD_SENSOR = 2
CLIPPING = 3
VIBRATION_OFF = 4
RAMPING = 5
LOOSE_SENSOR = 6
DOUBLE_JUMP = 7
UNCALIBRATED = 8
FREQUENCY_OUTSIDE = 9
SPECTRUM_OUTSIDE = 10
CAB_MISSING = 11
SELF_TEST_FAILED = 12
AMPLITUDE_OUTSIDE = 13
