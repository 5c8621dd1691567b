"""What a roller model says about itself. The card travels with it to the board and into the job log."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Self

SIMULATED_NOTICE = (
    "SIMULATED: this model knows only simulated asphalt. Its levels say nothing about a real mat."
)


@dataclass(frozen=True)
class ModelCard:
    id: str  # the first 12 hex digits of the model file's checksum
    recipe: str  # "default" or "paper"
    simulated: bool
    reference: str  # what 100 % is: "Marshall", "Gmm", ...
    reference_density_kg_m3: float | None
    edges_percent: list[float]  # level n lies between edge n-1 and edge n
    target_low_percent: float
    target_high_percent: float | None
    passes_needed: int | None  # to reach the target on the test strip
    held_out: str  # "lanes" or "passes"
    accuracy: float  # share of held-out steady windows with the right level
    rmse_percent: float | None  # held out; None for a model that only classifies

    def level_name(self, level: int) -> str:
        """For example `95-96 %`."""
        edges = self.edges_percent
        if level == 1:
            return f"<{edges[0]:g} %"
        return f">{edges[-1]:g} %" if level > len(edges) else f"{edges[level - 2]:g}-{edges[level - 1]:g} %"

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @classmethod
    def from_bytes(cls, text: bytes) -> Self:
        stored = json.loads(text)
        return cls(**{field.name: stored[field.name] for field in fields(cls)})
