"""Multilayer networks and their trainers. Nothing here knows about asphalt."""
