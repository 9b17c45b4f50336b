"""Navigation classifiers: segments of dives, training windows, the default recipe, trials and tables."""
