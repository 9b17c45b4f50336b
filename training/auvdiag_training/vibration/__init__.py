"""Vibration classifiers: signals are augmented, networks trained, and folds scored through the engine."""

from auvdiag_training.vibration.evaluation import evaluate
from auvdiag_training.vibration.recipe import train

__all__ = ["evaluate", "train"]
