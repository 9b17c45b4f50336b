"""Scores a model on whole dives, in which faults begin part-way, are injected, or never come.

`conditions` degrades a log, and `folds` leaves dives out. `transcript` replays, with the edits of
`learn.injection`. `scoring` judges what was said, and `trials` joins them all. `totals` adds scores up for
`table`. Only `folders` reads files; the rest works on events.
"""
