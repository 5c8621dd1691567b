"""The demo models. They know only simulated asphalt."""
