"""Vibration in WAV files."""

from collections.abc import Iterator
from pathlib import Path

from auvdiag.events import Event
from auvdiag.recordings.options import Identity, ReadOptions

SUFFIXES = (".wav",)


def recognises(head: bytes) -> bool:
    return head[:4] in (b"RIFF", b"RF64") and head[8:12] == b"WAVE"


def identify(path: Path, options: ReadOptions) -> Identity:
    from auvdiag.recordings.wav import sound

    return Identity("vibration", "wav", in_g=sound.is_in_g(path, options))


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    from auvdiag.recordings.wav import sound

    return sound.read(path, options)
