"""Simulated rollers, register-level sensors and the emulated board."""
