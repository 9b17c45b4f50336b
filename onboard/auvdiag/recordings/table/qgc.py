"""What a QGroundControl log does not state: its unit, and whether a spreadsheet cut its times."""

import re

from msgspec.structs import replace

from auvdiag.decode.header import Layout, key
from auvdiag.decode.profile import Profile, builtin_profiles
from auvdiag.decode.units import FACTORS
from auvdiag.recordings.table.text import TextTable

# QGroundControl converts the first to the locale's unit, and leaves the second in metres.
SHOWN, METRIC = "altitudeRelative", "altitudeTuning"
# Deeper than this, rounding and the two columns' lag are within the tolerance.
MIN_DEPTH_M = 0.3
TOLERANCE = 0.25
# A lead of this many rows settles the unit.
DECISIVE_ROWS = 20
_MINUTES_AND_SECONDS = re.compile(r"\d\d?:\d\d\.\d+")


def adapt(table: TextTable, layout: Layout, given: bool) -> tuple[Profile, str]:
    """The profile that fits this log, and a sentence on its unit. One that the user has `given` stays."""
    profile = layout.profile
    note = f"QGroundControl's log states no units; depth is read in {profile.sources()['depth'].unit}"
    if not given and _is_in_feet(table, layout):
        profile = builtin_profiles()["qgc-feet"]
        note = f"depth is read in feet, since QGroundControl's {SHOWN} is 3.28 times its {METRIC}"
    elif not given:
        note = (
            "QGroundControl's log states no units, so metres are assumed; for feet, give --profile qgc-feet"
        )
    if table.rows and _MINUTES_AND_SECONDS.fullmatch(table.rows[0][layout.time_index or 0].strip()):
        profile = replace(profile, time=replace(profile.time, format="%M:%S.%f"))
    return profile, note


def _is_in_feet(table: TextTable, layout: Layout) -> bool:
    keys = [key(title) for title in layout.titles]
    if key(SHOWN) not in keys or key(METRIC) not in keys:
        return False
    lead = 0
    for shown, metric in table.numbers_in(keys.index(key(SHOWN)), keys.index(key(METRIC))):
        if abs(metric) >= MIN_DEPTH_M:
            lead += abs(shown * FACTORS["m"]["ft"] / metric - 1) < TOLERANCE
            lead -= abs(shown / metric - 1) < TOLERANCE
        if abs(lead) >= DECISIVE_ROWS:
            break
    return lead > 0
