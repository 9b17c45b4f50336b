"""The flight recorder: the daemon's events and messages, on disk within their caps."""
