"""Multilayer networks and their trainers. Nothing here knows about asphalt."""

from rollwise.nn.network import Network, Predictor
from rollwise.nn.training import METHODS, Method, Training, train

__all__ = ["METHODS", "Method", "Network", "Predictor", "Training", "train"]
