"""Vibration classifiers: signals, their augmentation, the default recipe, trials and tables."""
