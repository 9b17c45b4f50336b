"""The `train` and `evaluate` commands."""
