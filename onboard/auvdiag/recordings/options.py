"""What a user can say about a recording, and what a recording says about itself."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from auvdiag.decode.profile import Profile, load_profile
from auvdiag.errors import FileError


class ReadOptions(Struct, frozen=True, kw_only=True):
    # A profile, the name of a built-in one, or a path. For tables and bags.
    profile: Profile | str | Path | None = None
    # Samples a second, for a table with no time column.
    rate_hz: float | None = None
    # g per count of a vibration recording.
    scale: float | None = None
    # Whether to refuse vibration of unknown scale, as a model that takes g must.
    needs_g: bool = False
    # Seconds from the start of the recording.
    from_s: float | None = None
    to_s: float | None = None
    # Whose vibration a WAV or CSV holds.
    thruster: str = "port"
    # The vibration axes, by title or by number from 1.
    columns: tuple[str, ...] = ()
    # The MAVLink system to follow. By default, the first autopilot heard.
    system: int | None = None

    def loaded_profile(self) -> Profile | None:
        return load_profile(self.profile) if isinstance(self.profile, str | Path) else self.profile


class Identity(Struct, frozen=True):
    kind: Literal["navigation", "vibration", "mission"]
    format: Literal["csv", "wav", "tlog", "dataflash", "mcap", "bag"]
    # The built-in model that knows this vehicle.
    model: str | None = None
    # The name of the profile that a table is read with.
    profile: str | None = None
    # False for integer vibration of unknown scale, whose full scale counts as 1.
    in_g: bool = True
    # What the user should be told of how it is read, such as a unit that was assumed.
    notes: tuple[str, ...] = ()


class NeedsProfileError(FileError):
    """A table or a bag that cannot be read until a profile says what its columns or topics mean."""

    format: Literal["csv", "bag"] = "csv"
