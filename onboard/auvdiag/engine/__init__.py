"""Events in, messages out, with no I/O and no clock.

`streams` turn samples into what `checks` and `monitors` judge. Those return findings, and `alarms`
alone raises and clears. All that changes lives in msgspec structs, so that a recording can begin
with a `snapshot`.

Three clocks, in seconds: `at` is the receiver's, `t` a sender's own, and names that end in `_s` are
durations or places on a stream's timeline, which starts at its first sample.
"""
