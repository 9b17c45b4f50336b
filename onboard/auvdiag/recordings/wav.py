"""Vibration in WAV files."""

import logging
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import soundfile

from auvdiag.errors import FileError
from auvdiag.events import Event
from auvdiag.recordings import waveform
from auvdiag.recordings.chunks import seekable
from auvdiag.recordings.options import Identity, ReadOptions

FULL_SCALE = {"PCM_U8": 2**7, "PCM_16": 2**15, "PCM_24": 2**23, "PCM_32": 2**31, "FLOAT": 1, "DOUBLE": 1}


def identify(path: Path, options: ReadOptions) -> Identity:
    return Identity("vibration", "wav")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    try:
        with (
            seekable(path) as plain,
            plain.open("rb") as stream,
            soundfile.SoundFile(stream.fileno(), closefd=False) as sound,
        ):
            yield from _read(sound, path, options)
    except soundfile.LibsndfileError as error:
        raise FileError(path, f"not a readable WAV file: {error.error_string}") from None


def _read(sound: soundfile.SoundFile, path: Path, options: ReadOptions) -> Iterator[Event]:
    if sound.subtype not in FULL_SCALE:
        raise FileError(path, f"it is compressed ({sound.subtype}); save it as integer or float samples")
    if options.rate_hz not in (None, sound.samplerate):
        raise FileError(
            path, f"it was recorded at {sound.samplerate} Hz, not the {options.rate_hz:g} of --rate"
        )
    full_scale = FULL_SCALE[sound.subtype]
    scale = waveform.stated_scale(path, options)
    if scale is None:
        scale = 1 / full_scale
        if full_scale > 1:
            _warn_of_no_scale()
    axes = waveform.choose_axes(path, options, [""] * sound.channels, list(range(sound.channels)))
    if sound.subtype == "PCM_16":
        blocks = sound.blocks(waveform.PACKET_SAMPLES, dtype="int16", always_2d=True)
    else:
        # The library gives shares of full scale; the scale is per count.
        shares = sound.blocks(waveform.PACKET_SAMPLES, dtype="float32", always_2d=True)
        blocks = (block * full_scale for block in shares)
    packets = waveform.Packets(options.thruster, sound.samplerate, scale)
    for block in blocks:
        yield from packets.of(block[:, axes])


@cache
def _warn_of_no_scale() -> None:
    logging.getLogger(__name__).warning(
        "Neither --scale nor a manifest.csv gives g per count, so an integer WAV's full scale counts as 1 g."
    )
