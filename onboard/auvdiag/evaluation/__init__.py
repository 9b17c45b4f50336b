"""Scores a model on whole dives, in which faults begin part-way or never.

`conditions` degrades a log, `scoring` replays one and judges its alarms, and `table` adds them up.
"""
