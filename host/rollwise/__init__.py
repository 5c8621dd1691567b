"""Asphalt compaction from drum vibration and corrected gauge readings."""
