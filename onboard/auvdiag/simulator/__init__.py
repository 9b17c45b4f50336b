"""What the real data lacks: long missions, and faults that begin mid-dive.

`rov` gives a hovering vehicle with any frame, `vehicle` the small one of the built-in `sim-nav` model, and
`thruster` vibration. Label their figures as simulated.
"""
