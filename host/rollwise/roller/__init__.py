"""Compaction from drum vibration: recordings, features, training and evaluation."""
