"""Events in, messages out, with no I/O and no clock.

Navigation: `sequence` -> `timeline` -> `screen` -> `window` -> `fill` -> model -> `monitor` -> `alarms`.
Vibration: `sequence` -> `frames` -> model -> `monitor` -> `alarms`.

All that changes lives in msgspec structs, so a recording can begin with the engine's whole state.
Their fields are part of the recording format.
"""
