"""Scores a model on whole dives, in which faults begin part-way, are injected, or never come.

`logs` holds a recording with the truth about it, and `conditions` degrades it. `folds` leaves dives out, and
`injection` edits commands. `transcript` replays, `scoring` judges what was said, and `trials` joins them all.
`totals` adds scores up for `table`. Only `folders` reads files; the rest works on events.
"""
