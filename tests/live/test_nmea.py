import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pynmeagps import NMEAReader

from rollwise.job.nmea import FixReader
from tests.live.jobs import T0, gga, sentence


def read(lines, step_s=0.1):
    reader = FixReader()
    fixes = [reader.feed(T0 + step_s * index, line) for index, line in enumerate(lines)]
    return [fix for fix in fixes if fix], reader


@pytest.mark.parametrize(
    ("name", "count"), [("nmea-rtk.log", 122), ("trimble-r1.txt", 392), ("walkingRTK.txt", 76)]
)
def test_real_logs_agree_with_an_independent_library(reference_data, name, count):
    lines = (reference_data / "nmea" / name).read_text(encoding="ascii").splitlines()
    expected = [NMEAReader.parse(line + "\r\n") for line in lines if line[3:6] == "GGA"]
    fixes, reader = read(lines)
    assert (len(fixes), len(expected), reader.damaged) == (count, count, 0)
    for fix, other in zip(fixes, expected, strict=True):
        assert fix.quality == (other.quality or 0)
        if not other.quality:
            assert math.isnan(fix.latitude_deg) and math.isnan(fix.longitude_deg)
            continue
        assert (fix.latitude_deg, fix.longitude_deg) == pytest.approx((other.lat, other.lon), abs=1e-9, rel=0)
        assert (fix.altitude_m, fix.satellites, fix.hdop) == (other.alt, other.numSV, other.HDOP)
        assert datetime.fromtimestamp(fix.receiver_utc_s, UTC).time() == other.time


def test_fix_times_follow_the_receivers_epochs_across_midnight():
    reader, delays_s = FixReader(), np.random.default_rng(0).uniform(0, 0.09, 100)
    delays_s[0] = 0
    fixes = [reader.feed(T0 + i / 10 + delays_s[i], gga((86_395 + i / 10) % 86_400)) for i in range(100)]
    assert [fix.utc_s - T0 for fix in fixes] == pytest.approx(np.arange(100) / 10, abs=0.003)


def test_a_receiver_that_sends_only_rmc_gives_fixes_with_its_date():
    lines = [sentence(f"GPRMC,12000{i}.00,A,3330.0000,S,07030.0000,W,0.1,0,180320,,,R") for i in range(4)]
    fix = read(lines, 1.0)[0][-1]
    assert (fix.latitude_deg, fix.longitude_deg, fix.quality) == (-33.5, -70.5, 4)
    assert fix.receiver_utc_s == datetime(2020, 3, 18, 12, 0, 3, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "line",
    [gga(1, quality=0), gga(1, quality=6), sentence("GPGGA,000001.00,,,,,1,04,2.0,,M,,M,,")],
    ids=["stale position", "dead reckoning", "empty fields"],
)
def test_no_position_is_made_up(line):
    (fix,), _ = read([line])
    assert math.isnan(fix.latitude_deg)


def test_damaged_sentences_are_counted_and_repeats_dropped():
    good = gga(1)
    fixes, reader = read([good.replace("45", "46"), good[:40], "\xb5b junk" + good, good])
    assert (len(fixes), reader.damaged) == (1, 2)


@given(st.sampled_from(["GGA", "RMC"]), st.lists(st.text("0123456789.NSEWA-enaf", max_size=12), max_size=15))
def test_any_fields_give_a_place_on_earth_or_nothing(kind, fields):
    for fix in read([sentence(",".join(["GP" + kind, *fields]))] * 2)[0]:
        assert not abs(fix.latitude_deg) > 90 and math.isfinite(fix.utc_s)
