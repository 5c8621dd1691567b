"""The three radix-5 passes of four 125-point transforms, in place, by decimation in frequency.

Written by tools/write_butterflies.py, which explains the arithmetic. Edit that file and run it.
`p` and the scratch `v` are the first arguments because those get the registers.
"""

from rollwise_fw.core.viper import const, micropython, ptr32, uint

_BIAS = const(0x8000000)
_TWIDDLE_ONE = const(0x20000)


@micropython.viper
def first_pass(p: ptr32, v: int, twiddles: object) -> object:
    """Magnitudes enter within 2^24 and leave within 1.25 * 2^24."""
    start = ptr32(p)
    table = ptr32(twiddles)
    for _column in range(25):
        cos1 = table[0] - _TWIDDLE_ONE
        sin1 = table[1] - _TWIDDLE_ONE
        cos2 = table[2] - _TWIDDLE_ONE
        sin2 = table[3] - _TWIDDLE_ONE
        cos3 = table[4] - _TWIDDLE_ONE
        sin3 = table[5] - _TWIDDLE_ONE
        cos4 = table[6] - _TWIDDLE_ONE
        sin4 = table[7] - _TWIDDLE_ONE
        p = start
        for _block in range(4):
            inner = p[100] + p[150]
            v = p[50] + p[200]
            total = inner + v
            middle = (2 - total >> 2) + p[0]
            p[0] = p[0] + total - (_BIAS - 2) >> 2
            v -= inner
            v = (((v >> 7) * -1623 >> 11) + v) * 9 >> 4
            a1_re = middle + v
            a2_re = middle - v
            inner = p[100] - p[150]
            outer = p[50] - p[200]
            v = outer + inner
            v = (((v >> 7) * -1317 >> 10) + v) * 19 >> 5
            b1_re = ((((outer >> 6) * 1421 >> 11) + outer) * 23 >> 6) + v
            b2_re = ((((inner >> 6) * 1697 >> 10) + inner) * -3 >> 1) + v
            inner = p[101] + p[151]
            v = p[51] + p[201]
            total = inner + v
            middle = (2 - total >> 2) + p[1]
            p[1] = p[1] + total - (_BIAS - 2) >> 2
            v -= inner
            v = (((v >> 7) * -1623 >> 11) + v) * 9 >> 4
            a1_im = middle + v
            a2_im = middle - v
            inner = p[101] - p[151]
            outer = p[51] - p[201]
            v = outer + inner
            v = (((v >> 7) * -1317 >> 10) + v) * 19 >> 5
            b1_im = ((((outer >> 6) * 1421 >> 11) + outer) * 23 >> 6) + v
            b2_im = ((((inner >> 6) * 1697 >> 10) + inner) * -3 >> 1) + v
            v = a1_re + b1_im
            re_high = v >> 13
            re_low = v & 0x1FFF
            v = a1_im - b1_re
            im_high = v >> 13
            im_low = v & 0x1FFF
            v = im_low * sin1
            v = re_low * cos1 + v >> 13
            v = im_high * sin1 + v
            p[50] = (re_high * cos1 + v >> 6) + _BIAS
            v = re_low * sin1
            v = im_low * cos1 - v >> 13
            v = re_high * sin1 - v
            p[51] = (im_high * cos1 - v >> 6) + _BIAS
            v = a2_re + b2_im
            re_high = v >> 13
            re_low = v & 0x1FFF
            v = a2_im - b2_re
            im_high = v >> 13
            im_low = v & 0x1FFF
            v = im_low * sin2
            v = re_low * cos2 + v >> 13
            v = im_high * sin2 + v
            p[100] = (re_high * cos2 + v >> 6) + _BIAS
            v = re_low * sin2
            v = im_low * cos2 - v >> 13
            v = re_high * sin2 - v
            p[101] = (im_high * cos2 - v >> 6) + _BIAS
            v = a2_re - b2_im
            re_high = v >> 13
            re_low = v & 0x1FFF
            v = a2_im + b2_re
            im_high = v >> 13
            im_low = v & 0x1FFF
            v = im_low * sin3
            v = re_low * cos3 + v >> 13
            v = im_high * sin3 + v
            p[150] = (re_high * cos3 + v >> 6) + _BIAS
            v = re_low * sin3
            v = im_low * cos3 - v >> 13
            v = re_high * sin3 - v
            p[151] = (im_high * cos3 - v >> 6) + _BIAS
            v = a1_re - b1_im
            re_high = v >> 13
            re_low = v & 0x1FFF
            v = a1_im + b1_re
            im_high = v >> 13
            im_low = v & 0x1FFF
            v = im_low * sin4
            v = re_low * cos4 + v >> 13
            v = im_high * sin4 + v
            p[200] = (re_high * cos4 + v >> 6) + _BIAS
            v = re_low * sin4
            v = im_low * cos4 - v >> 13
            v = re_high * sin4 - v
            p[201] = (im_high * cos4 - v >> 6) + _BIAS
            p = ptr32(uint(p) + 1000)
        start = ptr32(uint(start) + 8)
        table = ptr32(uint(table) + 32)


@micropython.viper
def second_pass(p: ptr32, v: int, twiddles: object) -> object:
    """Magnitudes leave within 1.57 * 2^24."""
    start = ptr32(p)
    table = ptr32(twiddles)
    for column in range(5):
        cos1 = table[0] - _TWIDDLE_ONE
        sin1 = table[1] - _TWIDDLE_ONE
        cos2 = table[2] - _TWIDDLE_ONE
        sin2 = table[3] - _TWIDDLE_ONE
        cos3 = table[4] - _TWIDDLE_ONE
        sin3 = table[5] - _TWIDDLE_ONE
        cos4 = table[6] - _TWIDDLE_ONE
        sin4 = table[7] - _TWIDDLE_ONE
        p = start
        for _group in range(20):
            inner = p[20] + p[30]
            v = p[10] + p[40]
            total = inner + v
            middle = (2 - total >> 2) + p[0]
            p[0] = p[0] + total - (_BIAS - 2) >> 2
            v -= inner
            v = (((v >> 7) * -1623 >> 11) + v) * 9 >> 4
            a1_re = middle + v
            a2_re = middle - v
            inner = p[20] - p[30]
            outer = p[10] - p[40]
            v = outer + inner
            v = (((v >> 7) * -1317 >> 10) + v) * 19 >> 5
            b1_re = ((((outer >> 6) * 1421 >> 11) + outer) * 23 >> 6) + v
            b2_re = ((((inner >> 6) * 1697 >> 10) + inner) * -3 >> 1) + v
            inner = p[21] + p[31]
            v = p[11] + p[41]
            total = inner + v
            middle = (2 - total >> 2) + p[1]
            p[1] = p[1] + total - (_BIAS - 2) >> 2
            v -= inner
            v = (((v >> 7) * -1623 >> 11) + v) * 9 >> 4
            a1_im = middle + v
            a2_im = middle - v
            inner = p[21] - p[31]
            outer = p[11] - p[41]
            v = outer + inner
            v = (((v >> 7) * -1317 >> 10) + v) * 19 >> 5
            b1_im = ((((outer >> 6) * 1421 >> 11) + outer) * 23 >> 6) + v
            b2_im = ((((inner >> 6) * 1697 >> 10) + inner) * -3 >> 1) + v
            if column:
                v = a1_re + b1_im
                re_high = v >> 13
                re_low = v & 0x1FFF
                v = a1_im - b1_re
                im_high = v >> 13
                im_low = v & 0x1FFF
                v = im_low * sin1
                v = re_low * cos1 + v >> 13
                v = im_high * sin1 + v
                p[10] = (re_high * cos1 + v >> 6) + _BIAS
                v = re_low * sin1
                v = im_low * cos1 - v >> 13
                v = re_high * sin1 - v
                p[11] = (im_high * cos1 - v >> 6) + _BIAS
                v = a2_re + b2_im
                re_high = v >> 13
                re_low = v & 0x1FFF
                v = a2_im - b2_re
                im_high = v >> 13
                im_low = v & 0x1FFF
                v = im_low * sin2
                v = re_low * cos2 + v >> 13
                v = im_high * sin2 + v
                p[20] = (re_high * cos2 + v >> 6) + _BIAS
                v = re_low * sin2
                v = im_low * cos2 - v >> 13
                v = re_high * sin2 - v
                p[21] = (im_high * cos2 - v >> 6) + _BIAS
                v = a2_re - b2_im
                re_high = v >> 13
                re_low = v & 0x1FFF
                v = a2_im + b2_re
                im_high = v >> 13
                im_low = v & 0x1FFF
                v = im_low * sin3
                v = re_low * cos3 + v >> 13
                v = im_high * sin3 + v
                p[30] = (re_high * cos3 + v >> 6) + _BIAS
                v = re_low * sin3
                v = im_low * cos3 - v >> 13
                v = re_high * sin3 - v
                p[31] = (im_high * cos3 - v >> 6) + _BIAS
                v = a1_re - b1_im
                re_high = v >> 13
                re_low = v & 0x1FFF
                v = a1_im + b1_re
                im_high = v >> 13
                im_low = v & 0x1FFF
                v = im_low * sin4
                v = re_low * cos4 + v >> 13
                v = im_high * sin4 + v
                p[40] = (re_high * cos4 + v >> 6) + _BIAS
                v = re_low * sin4
                v = im_low * cos4 - v >> 13
                v = re_high * sin4 - v
                p[41] = (im_high * cos4 - v >> 6) + _BIAS
            else:
                p[10] = (a1_re + b1_im >> 2) + _BIAS
                p[11] = (a1_im - b1_re >> 2) + _BIAS
                p[20] = (a2_re + b2_im >> 2) + _BIAS
                p[21] = (a2_im - b2_re >> 2) + _BIAS
                p[30] = (a2_re - b2_im >> 2) + _BIAS
                p[31] = (a2_im + b2_re >> 2) + _BIAS
                p[40] = (a1_re - b1_im >> 2) + _BIAS
                p[41] = (a1_im + b1_re >> 2) + _BIAS
            p = ptr32(uint(p) + 200)
        start = ptr32(uint(start) + 8)
        table = ptr32(uint(table) + 160)


@micropython.viper
def last_pass(p: ptr32, v: int) -> object:
    """Magnitudes leave within 0.98 * 2^27."""
    p = ptr32(p)
    for _group in range(100):
        inner = p[4] + p[6]
        v = p[2] + p[8]
        total = inner + v
        middle = (4 * _BIAS + 2 - total >> 2) + p[0]
        p[0] = p[0] + total - (4 * _BIAS - 2)
        v -= inner
        v = (((v >> 7) * -1623 >> 11) + v) * 9 >> 4
        a1_re = middle + v
        a2_re = middle - v
        inner = p[4] - p[6]
        outer = p[2] - p[8]
        v = outer + inner
        v = (((v >> 7) * -1317 >> 10) + v) * 19 >> 5
        b1_re = ((((outer >> 6) * 1421 >> 11) + outer) * 23 >> 6) + v
        b2_re = ((((inner >> 6) * 1697 >> 10) + inner) * -3 >> 1) + v
        inner = p[5] + p[7]
        v = p[3] + p[9]
        total = inner + v
        middle = (4 * _BIAS + 2 - total >> 2) + p[1]
        p[1] = p[1] + total - (4 * _BIAS - 2)
        v -= inner
        v = (((v >> 7) * -1623 >> 11) + v) * 9 >> 4
        a1_im = middle + v
        a2_im = middle - v
        inner = p[5] - p[7]
        outer = p[3] - p[9]
        v = outer + inner
        v = (((v >> 7) * -1317 >> 10) + v) * 19 >> 5
        b1_im = ((((outer >> 6) * 1421 >> 11) + outer) * 23 >> 6) + v
        b2_im = ((((inner >> 6) * 1697 >> 10) + inner) * -3 >> 1) + v
        p[2] = a1_re + b1_im
        p[3] = a1_im - b1_re
        p[4] = a2_re + b2_im
        p[5] = a2_im - b2_re
        p[6] = a2_re - b2_im
        p[7] = a2_im + b2_re
        p[8] = a1_re - b1_im
        p[9] = a1_im + b1_re
        p = ptr32(uint(p) + 40)
