"""Whether the vehicle swims freely, or the surface, the bottom or a grip may bear some of its weight."""

from statistics import median

from msgspec import Struct

# The swell is measured over this many blocks, against the depths this many before and after each: about half
# of a wave's period.
SWELL_BLOCKS, HALF_WAVE = 30, 3
# From crest to trough, the depth's reading moves by up to this many times that measure.
WAVE_HEIGHT = 3.0
# With less water than this over it, the hull breaks the surface or its thrusters suck air.
AWASH_M = 0.5
# Lift that the bottom gives moves nothing. A vehicle that is lighter rises by this much, or sinks on by that.
RISEN_M, SUNK_M = 0.06, 0.25
# A bounce gives lift for no more than this many blocks.
BOUNCE_BLOCKS = 3
# A grip lets the vehicle move by this much. It shows only while the commands vary, so it is taken to last for
# this many blocks after it last did.
SLACK_M, GRIP_BLOCKS = 0.25, 100


def bend(values: list[float], lag: int) -> float:
    """The median distance of a value from the mean of the two that lie `lag` before and after it."""
    triples = zip(values, values[lag:], values[2 * lag :], strict=False)
    return median([abs(middle - (before + after) / 2) for before, middle, after in triples] or [0.0])


class Footing(Struct):
    depths_m: list[float] = []
    wave_m: float = 0.0
    # The depth at which it was last held, and the blocks for which it may still be.
    anchor_m: float = 0.0
    anchored: int = 0
    # The run of blocks with more lift than usual, and the greatest depth in it.
    lifted: int = 0
    deepest_m: float = 0.0
    # The least depth in the wave before that run, and whether the run has taken it above that.
    crest_m: float = 0.0
    was_lifted_off: bool = False
    # The depth from which the estimate has shown that lift.
    lifted_from_m: float | None = None
    # Whether it has moved under that lift as it could not on the bottom.
    is_afloat: bool = False

    @property
    def is_awash(self) -> bool:
        return self.depths_m[-1] < AWASH_M + self.wave_m

    @property
    def is_anchored(self) -> bool:
        return self.anchored > 0

    def follow(self, depth_m: float) -> None:
        """Comes first for each block."""
        self.depths_m = [*self.depths_m[1 - SWELL_BLOCKS :], depth_m]
        self.wave_m = WAVE_HEIGHT * bend(self.depths_m, HALF_WAVE)

    def breaks_free(self, is_held: bool, is_loaded: bool) -> bool:
        """Whether a grip ends with this block. `is_loaded` says that some force is unexplained."""
        depth_m, was_anchored = self.depths_m[-1], self.is_anchored
        if is_held:
            self.anchor_m, self.anchored = depth_m, GRIP_BLOCKS
        elif is_loaded and abs(depth_m - self.anchor_m) < SLACK_M + self.wave_m:
            self.anchored = max(self.anchored - 1, 0)
        else:
            self.anchored = 0
        return was_anchored and not self.is_anchored

    def feel(self, is_lifted: bool, seems_light: bool) -> None:
        """Whether there is more lift than usual in this block, and in the mean of the recent ones."""
        depth_m = self.depths_m[-1]
        self.lifted = self.lifted + 1 if is_lifted else 0
        self.deepest_m = max(self.deepest_m, depth_m) if self.lifted > 1 else depth_m
        if self.lifted == 1:
            self.crest_m, self.was_lifted_off = (
                min(self.depths_m[-1 - 2 * HALF_WAVE : -1], default=depth_m),
                False,
            )
        self.was_lifted_off |= not seems_light and depth_m < self.crest_m - RISEN_M / 2
        if not (seems_light and self.lifted_from_m is not None and is_lifted):
            self.lifted_from_m = depth_m if seems_light else None
        has_risen = self.was_lifted_off or self.deepest_m - depth_m > RISEN_M + self.wave_m
        has_sunk = self.lifted_from_m is not None and depth_m - self.lifted_from_m > SUNK_M + self.wave_m
        if self.lifted > BOUNCE_BLOCKS and (has_risen or has_sunk):
            self.is_afloat = True
        elif not (is_lifted or seems_light):
            self.is_afloat = False
