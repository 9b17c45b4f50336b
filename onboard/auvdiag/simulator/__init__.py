"""What the real data lacks: long missions, and faults that begin mid-dive.

`vehicle` gives navigation samples and `thruster` gives vibration. Label their figures as simulated.
"""
