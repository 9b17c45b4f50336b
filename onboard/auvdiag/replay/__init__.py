"""Recordings through the engine: `missions` groups the files, `player` runs them, `summary` sums up."""
