"""What the recorder writes and `segment` reads. docs/recorder.md describes it.

A segment is a pair of MCAP files. The `nav` file starts with the settings, the models and the
engine's state. Each message's `sequence` numbers the event that it is or answers, across both files.
"""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from auvdiag.events import AutopilotReport, Control, Event, NavSample, Skipped, Tick, Trouble, Utc, VibPacket

FORMAT = 2
MCAP_MARK = b"\x89MCAP0\r\n"
METADATA = "auvdiag"
# Names of attachments. The second holds what followed the last whole record of a file that was cut off.
STATE = "state"
CUT = "cut-off"

Part = Literal["nav", "vib"]
EVENT_TOPICS: dict[type[Event], str] = {
    NavSample: "in.nav",
    VibPacket: "in.vib",
    AutopilotReport: "in.autopilot",
    Utc: "in.utc",
    Tick: "in.tick",
    Control: "in.control",
    Skipped: "in.skipped",
    Trouble: "in.trouble",
}
_NAME = re.compile(r"([0-9]{8,})-([0-9a-f]{8})(-alarm)?\.(nav|vib)\.mcap")


class Opening(NamedTuple):
    """What a `nav` file starts with. The first two are JSON, and only the engine reads the snapshot."""

    config: str
    settings: str
    # Each model's SHA-256 by its name in the settings, and its ONNX file by that hash.
    hashes: dict[str, str]
    graphs: dict[str, bytes]
    snapshot: bytes


class FileName(NamedTuple):
    number: int
    run: str
    alarm: bool
    part: Part

    def __str__(self) -> str:
        return f"{self.number:08}-{self.run}{'-alarm' * self.alarm}.{self.part}.mcap"

    @classmethod
    def parse(cls, path: Path) -> "FileName | None":
        match = _NAME.fullmatch(path.name)
        return match and cls(int(match[1]), match[2], bool(match[3]), "nav" if match[4] == "nav" else "vib")
