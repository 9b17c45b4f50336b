"""Recordings through the engine: `player` runs a mission, `summary` sums it up, `run` joins the two."""
