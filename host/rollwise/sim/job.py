"""A simulated paving job: lanes side by side into a curve, on a cooling mat with one soft spot.

Points are complex numbers: metres east + metres north * 1j, from the start of the first lane.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pynmea2
from pyproj import Proj

from rollwise.roller.recordings import Block
from rollwise.sim.roller import CONTROL_HZ, Roller, drive_frequency, vibrate, wander
from rollwise.sim.strip import UNEVENNESS_PERCENT, compaction_after, cooled

DRUM_WIDTH_M = 2.0
DRUM_AHEAD_M = 1.2  # of the antenna
LANE_STEP_M = 1.8
LANE_CHANGE_M = 7.0
CURVE_RADIUS_M = 40.0  # of the first lane's second half
BEARING_DEG = 65.0
LATITUDE_DEG, LONGITUDE_DEG, ALTITUDE_M = 40.05, -82.95, 251.0
START = datetime(2026, 6, 15, 13, 30, tzinfo=UTC)
FIX_HZ = 5
FIX_NOISE_M = 0.012
# The lift is thinner than the test strip's, so it compacts in fewer passes and cools sooner.
STRIP_PASSES_PER_PASS = 1.9
COOLING_SPEED = 6.0
LAID_C = 145.0
SOFT_RADIUS_M = 2.2  # where the lack of density has fallen to a third


@dataclass(frozen=True)
class Job:
    lanes: int = 3
    passes: int = 7
    length_m: float = 26.0
    speed_m_s: float = 1.3
    soft_spot_points: float = 2.5  # of compaction, missing at its middle
    lost_fix_s: float = 4.0


@dataclass(frozen=True)
class SimulatedJob:
    job: Job
    drum_g: np.ndarray  # at 2 kHz
    cab_g: np.ndarray
    sentences: list[list[str]]  # NMEA, for each fix at FIX_HZ
    surface_c: np.ndarray  # under the drum, at CONTROL_HZ like the next
    true_percent: np.ndarray
    soft_spot_deg: tuple[float, float]
    lost_fix_s: tuple[float, float]  # from and to

    @property
    def duration_s(self) -> float:
        return len(self.surface_c) / CONTROL_HZ

    def blocks(self) -> list[Block]:
        """This and the next two are what `EmulatedBoard` takes."""
        return [Block(self.drum_g, self.cab_g, np.zeros(len(self.drum_g), np.uint8))]

    def nmea(self, time_s: float) -> list[str]:
        index = round(time_s * FIX_HZ)
        return self.sentences[index] if index < len(self.sentences) else []

    def temperature(self, time_s: float) -> float:
        return float(self.surface_c[min(max(int(time_s * CONTROL_HZ), 0), len(self.surface_c) - 1)])


def simulate_job(seed: int = 0, job: Job | None = None) -> SimulatedJob:
    job, roller, rng = job or Job(), Roller(), np.random.default_rng([seed, 0])
    pass_s = round(job.length_m / job.speed_m_s) + 2
    index, station_m = _route(job, pass_s)
    lane, earlier = np.divmod(index, job.passes)
    behind = _on_last_lane(job, index, station_m)
    antenna, further = (
        _place(job, at_m, LANE_STEP_M * (lane - _on_last_lane(job, index, at_m)))
        for at_m in (station_m, station_m + 0.01)
    )
    ahead = further - antenna
    drum = antenna + DRUM_AHEAD_M * ahead / np.abs(ahead)
    soft_spot = _place(job, np.array([0.6 * job.length_m]), np.array([job.lanes // 2 * LANE_STEP_M]))

    uneven = UNEVENNESS_PERCENT * wander(rng, job.lanes * 100, 30).reshape(job.lanes, 100)
    fresh, finished = (compaction_after(STRIP_PASSES_PER_PASS * n) for n in (earlier + 1, job.passes + 1))
    percent = fresh + behind * (finished - fresh)
    percent += uneven[lane, (99 * station_m / job.length_m).astype(int)]
    percent -= job.soft_spot_points * np.exp(-((np.abs(drum - soft_spot) / SOFT_RADIUS_M) ** 2))
    # Each lane is laid just before it is rolled, from its first station to its last.
    age_s = np.arange(len(lane)) / CONTROL_HZ % (job.passes * pass_s) + job.length_m - station_m
    surface_c = cooled(LAID_C, COOLING_SPEED * (age_s + behind * job.passes * pass_s))
    frequency_hz = [
        drive_frequency(replace(roller, frequency_hz=set_hz), pass_s, rng)
        for set_hz in rng.normal(roller.frequency_hz, 0.2, job.lanes * job.passes)
    ]
    drum_g, cab_g = vibrate(percent, surface_c, np.concatenate(frequency_hz), rng, roller)

    lost_from_s = (job.passes * (job.lanes - 1) + job.passes // 2 + 0.6) * pass_s
    lost_s = lost_from_s, lost_from_s + job.lost_fix_s
    sentences = _sentences(antenna[:: CONTROL_HZ // FIX_HZ], lost_s, rng)
    latitude_deg, longitude_deg = _degrees(soft_spot)[0].tolist()
    return SimulatedJob(
        job,
        drum_g,
        cab_g,
        sentences,
        surface_c,
        percent,
        (latitude_deg, longitude_deg),
        lost_s,
    )


def _route(job: Job, pass_s: int) -> tuple[np.ndarray, np.ndarray]:
    """The count of passes so far, and the antenna's station, at CONTROL_HZ. Odd passes run in reverse."""
    time_s = np.arange(pass_s * CONTROL_HZ) / CONTROL_HZ
    travelled = np.cumsum(np.interp(time_s, [0, 2, pass_s - 2, pass_s], [0, 1, 1, 0]))
    index = np.arange(job.lanes * job.passes).repeat(len(time_s))
    travelled_m = np.resize(travelled / travelled[-1] * job.length_m, len(index))
    return index, np.where(index % 2, job.length_m - travelled_m, travelled_m)


def _on_last_lane(job: Job, index: np.ndarray, station_m: np.ndarray) -> np.ndarray:
    """From 1 down to 0, as the roller moves over at the start of a lane's first pass."""
    into_m = np.where(index % 2, job.length_m - station_m, station_m)
    changing = (index % job.passes == 0) & (index > 0)
    return changing * (1 + np.cos(np.pi * np.clip(into_m / LANE_CHANGE_M, 0, 1))) / 2


def _place(job: Job, station_m: np.ndarray, left_m: np.ndarray) -> np.ndarray:
    """Straight for half of the length, and then bending to the right."""
    straight_m = np.minimum(station_m, job.length_m / 2)
    turn = np.exp(-1j * (station_m - straight_m) / CURVE_RADIUS_M)
    point = straight_m + 1j * ((CURVE_RADIUS_M + left_m) * turn - CURVE_RADIUS_M)
    return point * np.exp(1j * np.radians(90 - BEARING_DEG))


def _degrees(points: np.ndarray) -> np.ndarray:
    plane = Proj(proj="tmerc", lat_0=LATITUDE_DEG, lon_0=LONGITUDE_DEG, ellps="WGS84")
    return np.column_stack(plane(np.real(points), np.imag(points), inverse=True)[::-1])


def _sentences(antenna: np.ndarray, lost_s: tuple[float, float], rng: np.random.Generator) -> list[list[str]]:
    """GGA for every fix and RMC once a second, as an RTK receiver sends them."""
    measured = _degrees(antenna + rng.normal(0, FIX_NOISE_M, (len(antenna), 2)) @ [1, 1j])
    sentences = []
    for index, (latitude_deg, longitude_deg) in enumerate(measured.tolist()):
        time_s = index / FIX_HZ
        now = START + timedelta(seconds=time_s)
        clock, lost = f"{now:%H%M%S.%f}"[:9], lost_s[0] <= time_s < lost_s[1]
        place = ("",) * 4 if lost else (_minutes(latitude_deg, 2), "N", _minutes(-longitude_deg, 3), "W")
        quality = ("0", "00", "", "") if lost else ("4", "18", "0.7", f"{ALTITUDE_M:.3f}")
        sentences.append(
            [str(pynmea2.GGA("GN", "GGA", (clock, *place, *quality, "M", "-33.8", "M", "", "")))]
        )
        if index % FIX_HZ == 0:
            status, mode = "VN" if lost else "AR"
            fields = (clock, status, *place, "", "", f"{now:%d%m%y}", "", "", mode)
            sentences[-1].append(str(pynmea2.RMC("GN", "RMC", fields)))
    return sentences


def _minutes(angle_deg: float, digits: int) -> str:
    degrees, minutes = divmod(round(angle_deg * 60, 7), 60)
    return f"{degrees:0{digits}.0f}{minutes:010.7f}"
