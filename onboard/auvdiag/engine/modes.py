"""Who is flying, by the name of the autopilot's mode. An unknown name is evidence of nothing."""

import re

# Words in the name of a flight mode in which a pilot steers, and of one in which nobody does.
PILOTED = {
    "MANUAL",
    "ACRO",
    "STABILIZE",
    "STABILIZED",
    "ALT",
    "ALTCTL",
    "DEPTH",
    "POSHOLD",
    "POSCTL",
    "SURFTRAK",
}
AUTOMATIC = {"AUTO", "AUTONOMOUS", "GUIDED", "CIRCLE", "SURFACE", "MISSION", "OFFBOARD"}


def words_of(name: str | None) -> set[str]:
    return set(re.findall("[A-Z]+", (name or "").upper()))


def is_automatic(mode: str | None) -> bool:
    return not AUTOMATIC.isdisjoint(words_of(mode))


def is_piloted(mode: str | None) -> bool:
    return not PILOTED.isdisjoint(words_of(mode)) and not is_automatic(mode)
