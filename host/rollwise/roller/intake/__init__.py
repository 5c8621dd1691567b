"""The steps between a logger's file and 2 kHz samples. `roller.recordings` joins them."""
