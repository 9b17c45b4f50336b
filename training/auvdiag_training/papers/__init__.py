"""The two papers' networks, kept for comparison with the default recipes."""
