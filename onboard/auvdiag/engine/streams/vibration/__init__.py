"""Vibration: one thruster's packets, cut into `frames` for each model."""
