"""What the real data lacks: long missions, and faults that begin mid-dive. Label their figures as simulated.

`rov.dive` flies a vehicle of any `design` through any `faults` and `situations`, and `thruster.spin` gives
vibration. A vehicle's state is in SI units and radians, forward-right-down. Six-vectors are surge, sway,
heave, roll, pitch and yaw.
"""
