"""The demo models. They know only simulated asphalt. `make models` holds the commands that made them."""
