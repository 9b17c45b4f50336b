"""The samples of a WAV file, as packets in g."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import soundfile

from auvdiag.errors import FileError
from auvdiag.events import Event, Skipped
from auvdiag.recordings import waveform
from auvdiag.recordings.chunks import INPUT, seekable
from auvdiag.recordings.options import ReadOptions
from auvdiag.recordings.wav.riff import MendedWav

FULL_SCALE = {"PCM_U8": 2**7, "PCM_16": 2**15, "PCM_24": 2**23, "PCM_32": 2**31, "FLOAT": 1, "DOUBLE": 1}


def is_in_g(path: Path, options: ReadOptions) -> bool:
    with _opened(path) as (sound, _):
        return FULL_SCALE[sound.subtype] == 1 or waveform.stated_scale(path, options) is not None


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    with _opened(path) as (sound, damage):
        if options.rate_hz not in (None, sound.samplerate):
            raise FileError(
                path, f"it was recorded at {sound.samplerate} Hz, not the {options.rate_hz:g} of --rate"
            )
        full_scale = FULL_SCALE[sound.subtype]
        packets = waveform.Packets(path, options, sound.samplerate, _scale(path, options, full_scale))
        axes = waveform.choose_axes(path, options, [""] * sound.channels, list(range(sound.channels)))
        if sound.subtype == "PCM_16":
            blocks = sound.blocks(waveform.PACKET_SAMPLES, dtype="int16", always_2d=True)
        else:
            # The library gives shares of full scale; the scale is per count.
            shares = sound.blocks(waveform.PACKET_SAMPLES, dtype="float32", always_2d=True)
            blocks = (block * full_scale for block in shares)
        for block in blocks:
            yield from packets.of(block[:, axes])
        if damage:
            yield Skipped(packets.now, INPUT, "malformed", damage)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[soundfile.SoundFile, str | None]]:
    try:
        with seekable(path) as plain, MendedWav(plain) as file, soundfile.SoundFile(file, "r") as sound:
            if sound.subtype not in FULL_SCALE:
                raise FileError(
                    path, f"it is compressed ({sound.subtype}); save it as integer or float samples"
                )
            yield sound, file.damage
    except soundfile.LibsndfileError as error:
        raise FileError(path, f"not a readable WAV file: {error.error_string}") from None


def _scale(path: Path, options: ReadOptions, full_scale: int) -> float:
    if scale := waveform.stated_scale(path, options):
        return scale
    if full_scale > 1 and options.needs_g:
        raise FileError(
            path,
            "its samples are integers of unknown scale, and the model takes g; "
            "give g per count with --scale or in a manifest.csv",
        )
    if full_scale > 1:
        _warn_of_no_scale()
    return 1 / full_scale


@cache
def _warn_of_no_scale() -> None:
    logging.getLogger(__name__).warning(
        "Neither --scale nor a manifest.csv gives g per count, so an integer WAV's full scale counts as 1 g."
    )
