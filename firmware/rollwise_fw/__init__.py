"""Rollwise firmware: one source for the ESP32, unix MicroPython and CPython."""

__version__ = "0.1.0"
