"""Correction of an electrical density gauge against cores or a nuclear gauge."""

from rollwise.gauge.card import Columns, ReferenceDensity
from rollwise.gauge.correction import Correction, correct_table
from rollwise.gauge.model import Estimate, GaugeModel

__all__ = ["Columns", "Correction", "Estimate", "GaugeModel", "ReferenceDensity", "correct_table"]
