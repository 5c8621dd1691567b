"""Asphalt compaction from drum vibration and corrected gauge readings. docs/python.md describes the API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rollwise.errors import RollwiseError
    from rollwise.exporting import export_model
    from rollwise.gauge import GaugeModel
    from rollwise.roller.levels import Levels
    from rollwise.roller.model import RollerModel
    from rollwise.roller.recordings import RecordingOptions
    from rollwise.roller.results import Result

__all__ = [
    "GaugeModel",
    "Levels",
    "RecordingOptions",
    "Result",
    "RollerModel",
    "RollwiseError",
    "export_model",
]

# Loaded on first use, so that the command line starts without numpy.
_HOMES = {
    "GaugeModel": "gauge",
    "Levels": "roller.levels",
    "RecordingOptions": "roller.recordings",
    "Result": "roller.results",
    "RollerModel": "roller.model",
    "RollwiseError": "errors",
    "export_model": "exporting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rollwise' has no attribute '{name}'")
    return getattr(import_module(f"rollwise.{_HOMES[name]}"), name)
