"""Whether waves are heaving the vehicle, from the swing of its depth."""

from msgspec import Struct

from auvdiag.engine.tracks import Track
from auvdiag.vehicle.parts.footing import bend

# The depth is looked at about twice a second, for a few waves. Looks further apart than this show no wave.
LOOK_S, LOOKS, MAX_GAP_S = 0.45, 40, 1.5
# In waves, the depth lies this far from the mean of the second look before it and the second after it. A
# steady climb gives nothing, and a few manoeuvres do not move the median.
HEAVE_M = 0.06
# A wave is smooth, so it bends up to four times as much over twice the time. A noisy sensor does not.
SMOOTH = 2.0


class Waves(Struct):
    depths_m: list[float] = []
    looked_s: float = 0.0

    def follow(self, depth: Track) -> None:
        gap_s = abs(depth.read_s - self.looked_s)
        if gap_s >= LOOK_S and depth.value is not None:
            earlier = self.depths_m[1 - LOOKS :] if gap_s <= MAX_GAP_S else []
            self.depths_m, self.looked_s = [*earlier, depth.value], depth.read_s

    @property
    def are_felt(self) -> bool:
        depths_m = self.depths_m
        return len(depths_m) >= LOOKS / 2 and bend(depths_m, 2) > max(HEAVE_M, SMOOTH * bend(depths_m, 1))
