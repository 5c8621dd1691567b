"""What the crew enters about a job. The settings are stored in the job log."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Self

from rollwise.errors import RollwiseError
from rollwise.roller.card import ModelCard

DEFAULT_TARGET_PASSES = 4
MAX_NAME_LENGTH = 200

# Field: what users call it, lowest, highest, unit.
_RANGES = {
    "drum_width_m": ("drum width", 0.5, 4, " m"),
    "drum_ahead_m": ("drum's distance ahead of the antenna", -10, 10, " m"),
    "drum_right_m": ("drum's distance to the right of the antenna", -3, 3, " m"),
    "antenna_height_m": ("antenna's height", 0, 10, " m"),
    "target_passes": ("target pass count", 1, 50, ""),
    "coverage_target_percent": ("coverage target", 1, 100, " %"),
    "cold_limit_c": ("cold limit", 0, 160, " C"),
    "lift": ("lift number", 1, 99, ""),
}


@dataclass(frozen=True)
class JobSettings:
    job_name: str = "Paving job"
    machine_name: str = "Roller"
    drum_width_m: float = 2.0
    drum_ahead_m: float = 0.0  # from the antenna to the middle of the drum, facing forward
    drum_right_m: float = 0.0
    antenna_height_m: float = 0.0  # above the mat; only exported elevations need it
    starts_in_reverse: bool = False  # one antenna cannot tell which way the machine faces
    target_passes: int | None = None  # None: what the model's test strip needed
    coverage_target_percent: float = 90.0  # of the rolled area, at the target pass count
    cold_limit_c: float = 79.0  # a mat below this no longer compacts
    lift: int = 1

    def __post_init__(self) -> None:
        for label, name in (("job", self.job_name), ("machine", self.machine_name)):
            if not isinstance(name, str) or len(name) > MAX_NAME_LENGTH or not name.isprintable():
                raise RollwiseError(
                    f"The {label} name must be one line of at most {MAX_NAME_LENGTH} printable characters."
                )
        for field, (label, lowest, highest, unit) in _RANGES.items():
            value = getattr(self, field)
            if field == "target_passes" and value is None:
                continue
            if not (isinstance(value, int | float) and lowest <= value <= highest):
                raise RollwiseError(
                    f"The {label} is {value}{unit}. Give a value from {lowest} to {highest}{unit}."
                )

    @property
    def geometry(self) -> tuple:
        """All that places the drum on the map."""
        offsets_m = self.drum_ahead_m, self.drum_right_m, self.antenna_height_m
        return self.drum_width_m, *offsets_m, self.starts_in_reverse

    def passes_wanted(self, card: ModelCard | None) -> int:
        return self.target_passes or (card and card.passes_needed) or DEFAULT_TARGET_PASSES

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Missing fields take their defaults and unknown ones are ignored, so logs outlive releases."""
        try:
            stored = json.loads(text)
            known = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        except (ValueError, TypeError):
            raise RollwiseError("The job's settings are damaged: they are not a JSON object.") from None
        return cls(**known)
