"""Correction of an electrical density gauge against cores or a nuclear gauge."""
