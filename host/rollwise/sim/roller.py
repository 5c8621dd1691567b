"""A vibratory roller on a mat: drum and frame masses, and a contact that can only push.

Nothing is keyed to a level. Harmonics appear because the drum lifts off a stiff mat for part of each
cycle, and half orders because on a very stiff one it lands only every other cycle.
"""

from dataclasses import dataclass

import numpy as np
import soxr

from rollwise.units import GRAVITY_M_S2
from rollwise_fw.core.measurement import RATE_HZ

CONTROL_HZ = 20  # the rate of the density, temperature and frequency given to `vibrate`
STEP_HZ = 8000  # the integrator's rate
# The roller forgets its state within a second, so stretches are integrated side by side, each with a run-up.
STRETCH_S = 2
RUN_UP_S = 0.75
RAMP_S = 1.5


@dataclass(frozen=True)
class Roller:
    """One drum of a mid-sized tandem roller, at the roller paper's frequency and amplitude."""

    frequency_hz: float = 50.0
    amplitude_mm: float = 0.35  # in free air
    drum_kg: float = 2500.0
    frame_kg: float = 3000.0
    isolator_n_m: float = 4e6
    isolator_n_s_m: float = 4e4
    engine_hz: float = 36.7
    noise_g: float = 0.02  # on the drum: the sensor, and the drum rolling over stones
    cab_noise_g: float = 0.004


@dataclass(frozen=True)
class Mat:
    """The ground as the drum feels it: a spring and a damper."""

    stiffness_n_m: float = 1.1e8  # at 95 % and 120 C
    growth_per_point: float = 0.10  # of stiffness, for each point of compaction
    growth_per_c: float = 0.003  # of stiffness, for each degree of cooling
    damping_n_s_m: float = 1.6e5

    def stiffness(self, percent: np.ndarray, temperature_c: np.ndarray) -> np.ndarray:
        exponent = self.growth_per_point * (percent - 95) + self.growth_per_c * (120 - temperature_c)
        return self.stiffness_n_m * np.exp(exponent)


def wander(rng: np.random.Generator, count: int, length: float) -> np.ndarray:
    """Smooth noise of unit variance that changes over about `length` of its `count` points."""
    kernel = np.hanning(2 * round(length) + 3)
    return np.convolve(rng.standard_normal(count + len(kernel) - 1), kernel / np.linalg.norm(kernel), "valid")


def drive_frequency(roller: Roller, duration_s: float, rng: np.random.Generator) -> np.ndarray:
    """The eccentric's frequency over one pass: a start ramp, a hydraulic drive's drift, a stop ramp."""
    time_s = np.arange(round(duration_s * CONTROL_HZ)) / CONTROL_HZ
    ramp = np.interp(time_s, [0, RAMP_S, duration_s - RAMP_S, duration_s], [0, 1, 1, 0])
    return ramp * (roller.frequency_hz + 0.15 * wander(rng, len(time_s), 4 * CONTROL_HZ))


def vibrate(
    percent: np.ndarray,
    temperature_c: np.ndarray,
    frequency_hz: np.ndarray,
    rng: np.random.Generator,
    roller: Roller | None = None,
    mat: Mat | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Upward acceleration of drum and cab in g at 2 kHz, gravity included, as the two sensors read it.

    The three inputs describe the mat under the drum and the eccentric, at `CONTROL_HZ`.
    """
    roller, mat = roller or Roller(), mat or Mat()
    count = len(percent) * RATE_HZ // CONTROL_HZ
    stiffness_n_m = mat.stiffness(percent, temperature_c)
    drum_g, frame_g = (
        soxr.resample(accel_m_s2 / GRAVITY_M_S2, STEP_HZ, RATE_HZ)[:count]
        for accel_m_s2 in _integrate(roller, mat, stiffness_n_m, frequency_hz)
    )
    engine_g = _engine(roller, count, rng)
    drum_g = 1 + drum_g + 0.3 * engine_g + roller.noise_g * rng.standard_normal(count)
    cab_g = 1 + 0.5 * frame_g + engine_g + roller.cab_noise_g * rng.standard_normal(count)
    return drum_g, cab_g


def _engine(roller: Roller, count: int, rng: np.random.Generator) -> np.ndarray:
    """A four-cylinder diesel: strongest at twice the crank's speed."""
    controls = count * CONTROL_HZ // RATE_HZ
    crank_hz = roller.engine_hz * (1 + 0.003 * wander(rng, controls, 3 * CONTROL_HZ))
    phase = 2 * np.pi * np.cumsum(np.repeat(crank_hz, RATE_HZ // CONTROL_HZ)) / RATE_HZ
    orders_g = ((1, 0.015), (2, 0.04), (4, 0.01))
    return np.sum([g * np.sin(order * phase + rng.uniform(0, 7)) for order, g in orders_g], axis=0)


def _integrate(
    roller: Roller, mat: Mat, stiffness_n_m: np.ndarray, frequency_hz: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Upward accelerations of drum and frame at `STEP_HZ`, by semi-implicit Euler. Positions are downward."""
    substeps = STEP_HZ // CONTROL_HZ
    run_up, kept = round(RUN_UP_S * CONTROL_HZ), STRETCH_S * CONTROL_HZ
    stretches = -(-len(frequency_hz) // kept)
    # Control points by stretches, held at the first and last values beyond the ends.
    points = np.arange(-run_up, kept + 1)[:, None] + kept * np.arange(stretches)
    points = np.clip(points, 0, len(frequency_hz) - 1)
    omega, stiffness = 2 * np.pi * frequency_hz[points], stiffness_n_m[points]
    phase = np.cumsum(np.vstack([np.zeros(stretches), (omega[:-1] + omega[1:]) / (2 * CONTROL_HZ)]), axis=0)
    phase += np.cumsum(
        np.r_[0, phase[-1, :-1] - phase[run_up, 1:]]
    )  # each stretch goes on where the last ended

    drum_m = (roller.drum_kg + roller.frame_kg) * GRAVITY_M_S2 / stiffness[0]
    frame_m = drum_m + roller.frame_kg * GRAVITY_M_S2 / roller.isolator_n_m
    drum_m_s, frame_m_s = np.zeros(stretches), np.zeros(stretches)
    upward = np.empty((2, run_up + kept, substeps, stretches), np.float32)
    share = (np.arange(substeps) / substeps)[:, None]
    for point in range(run_up + kept):
        omega_now = omega[point] + share * (omega[point + 1] - omega[point])
        phase_now = phase[point] + share * (omega[point] + omega_now) / (2 * CONTROL_HZ)
        driven_m_s2 = GRAVITY_M_S2 + roller.amplitude_mm / 1000 * omega_now**2 * np.sin(phase_now)
        springs = stiffness[point] + share * (stiffness[point + 1] - stiffness[point])
        for step in range(substeps):
            # The damper takes hold over the step in which the drum lands, so that impacts do not alias.
            landed = np.clip(0.5 + drum_m * STEP_HZ / (np.abs(drum_m_s) + 1e-9), 0, 1)
            contact_n = landed * np.maximum(springs[step] * drum_m + mat.damping_n_s_m * drum_m_s, 0)
            isolator_n = roller.isolator_n_m * (frame_m - drum_m) + roller.isolator_n_s_m * (
                frame_m_s - drum_m_s
            )
            drum_m_s2 = driven_m_s2[step] + (isolator_n - contact_n) / roller.drum_kg
            frame_m_s2 = GRAVITY_M_S2 - isolator_n / roller.frame_kg
            drum_m_s += drum_m_s2 / STEP_HZ
            frame_m_s += frame_m_s2 / STEP_HZ
            drum_m += drum_m_s / STEP_HZ
            frame_m += frame_m_s / STEP_HZ
            upward[0, point, step], upward[1, point, step] = drum_m_s2, frame_m_s2
    drum, frame = (-upward[:, run_up:]).transpose(0, 3, 1, 2).reshape(2, -1)
    return drum, frame
