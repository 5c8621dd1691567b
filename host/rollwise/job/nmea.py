"""From a receiver's NMEA sentences to fixes."""

import math
from datetime import time
from typing import Any, NamedTuple

import pynmea2

from rollwise.job.clock import Follower

DAY_S = 86_400
MAX_DELAY_S = 5.0  # a sentence later than this means that one of the clocks has jumped

NO_FIX = 0
QUALITY_NAMES = {
    NO_FIX: "no fix",
    1: "GPS",
    2: "DGPS",
    3: "PPS",
    4: "RTK fixed",
    5: "RTK float",
    6: "dead reckoning",
    7: "manual",
    8: "simulated",
    9: "SBAS",
}
_NOT_MEASURED = (NO_FIX, 6, 7)
_QUALITY_OF_RMC_MODE = {"N": NO_FIX, "D": 2, "R": 4, "F": 5, "E": 6, "M": 7, "S": 8}


class Fix(NamedTuple):
    """One epoch of the antenna. Latitude and longitude are NaN when no position was measured."""

    utc_s: float  # on the job's timeline
    latitude_deg: float
    longitude_deg: float
    altitude_m: float = math.nan  # above mean sea level
    quality: int = NO_FIX  # GGA's code: see QUALITY_NAMES
    satellites: int = 0
    hdop: float = math.nan
    receiver_utc_s: float = math.nan  # by the receiver's own clock


class FixReader:
    """Makes a fix of each GGA sentence, or of each RMC when the receiver sends no GGA."""

    def __init__(self) -> None:
        self.damaged = 0
        self._rmc_since_gga = 0
        self._last_gga_s = -math.inf
        self._dated_s: float | None = None  # the last time that came with a date
        self._clock = Follower()
        self._last = Fix(-math.inf, math.nan, math.nan)

    def feed(self, arrival_utc_s: float, text: str) -> Fix | None:
        """Return the sentence's fix, if it holds a new one."""
        text = text[text.rfind("$") :]  # binary messages may share the line
        if text[3:7] not in ("GGA,", "RMC,") or text.startswith("$P"):
            return None
        try:
            sentence = pynmea2.parse(text, check=True)
            fix = (self._gga if text[3] == "G" else self._rmc)(arrival_utc_s, sentence)
        except (ValueError, TypeError, OverflowError):
            self.damaged += 1
            return None
        # Some receivers repeat an epoch under a second talker.
        if fix is None or fix.receiver_utc_s == self._last.receiver_utc_s:
            return None
        self._last = fix._replace(utc_s=max(self._measured_at(fix), self._last.utc_s + 1e-3))
        return self._last

    def _gga(self, arrival_s: float, sentence: Any) -> Fix:
        self._rmc_since_gga, self._last_gga_s = 0, arrival_s
        quality, satellites = int(sentence.gps_qual or NO_FIX), int(sentence.num_sats or 0)
        if not (0 <= quality <= 255 and 0 <= satellites <= 255):
            raise ValueError
        return Fix(
            arrival_s,
            *_position(sentence, quality),
            math.nan if sentence.altitude is None else float(sentence.altitude),
            quality,
            satellites,
            float(sentence.horizontal_dil or math.nan),
            self._receiver_time(arrival_s, sentence.timestamp),
        )

    def _rmc(self, arrival_s: float, sentence: Any) -> Fix | None:
        if sentence.status == "A" and sentence.datestamp and sentence.timestamp:
            self._dated_s = sentence.datetime.timestamp()
        self._rmc_since_gga += 1
        if self._rmc_since_gga < 2 or arrival_s - self._last_gga_s < MAX_DELAY_S:
            return None
        quality = _QUALITY_OF_RMC_MODE.get(sentence.mode_indicator, 1) if sentence.status == "A" else NO_FIX
        receiver_s = self._receiver_time(arrival_s, sentence.timestamp)
        return Fix(arrival_s, *_position(sentence, quality), quality=quality, receiver_utc_s=receiver_s)

    def _receiver_time(self, arrival_s: float, clock: time | str | None) -> float:
        """GGA has no date, so take the day that puts it nearest to the last RMC, or else to now."""
        if not isinstance(clock, time):
            return math.nan
        of_day_s = 3600 * clock.hour + 60 * clock.minute + clock.second + round(clock.microsecond / 1e6, 4)
        near_s = arrival_s if self._dated_s is None else self._dated_s
        return of_day_s + DAY_S * round((near_s - of_day_s) / DAY_S)

    def _measured_at(self, fix: Fix) -> float:
        """The receiver's epochs are even, though its sentences queue behind others on the way here."""
        if math.isnan(fix.receiver_utc_s):
            return fix.utc_s
        if abs(fix.utc_s - fix.receiver_utc_s - self._clock.offset_s) > MAX_DELAY_S:
            self._clock = Follower()
        self._clock.observe(fix.receiver_utc_s, fix.utc_s)
        return fix.receiver_utc_s + self._clock.offset_s


def _position(sentence: Any, quality: int) -> tuple[float, float]:
    # pynmea2 gives 0 for an empty field, which is a place in the Atlantic.
    stated = (
        sentence.lat and sentence.lon and sentence.lat_dir in ("N", "S") and sentence.lon_dir in ("E", "W")
    )
    if quality in _NOT_MEASURED or not stated:
        return math.nan, math.nan
    latitude, longitude = sentence.latitude, sentence.longitude
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ValueError
    return (latitude, longitude) if latitude or longitude else (math.nan, math.nan)
