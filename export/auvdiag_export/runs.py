"""A run is a trained network before export. Saved, it is a folder of three files."""

import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from auvdiag.errors import FileError
from auvdiag.events import Floats
from auvdiag.files import replacing
from auvdiag.models.card import Card
from auvdiag.models.save import check_writable

NETWORK, CARD, EXAMPLES = "network.keras", "card.json", "examples.npy"


class Run(NamedTuple):
    # A keras.Model from features to probabilities, made of stock layers so that any Keras loads it.
    network: Any
    card: Card
    # A batch of real inputs, on which the export must agree with the network.
    examples: Floats
    # A network's learning curves, by name. They are not saved.
    history: dict[str, list[float]] | None = None


def check_run_folder(folder: Path) -> None:
    """An earlier run may be replaced, but not someone else's files of the same names."""
    if any((folder / name).exists() for name in (NETWORK, CARD, EXAMPLES)):
        try:
            msgspec.json.decode((folder / CARD).read_bytes(), type=Card)
        except (OSError, ValueError) as error:
            raise FileError(
                folder, "holds files that a run would overwrite; choose another with --run"
            ) from error
    check_writable(folder if folder.exists() else folder.parent)


def save_run(run: Run, folder: Path) -> None:
    with (
        replacing(folder / NETWORK) as network,
        replacing(folder / CARD) as card,
        replacing(folder / EXAMPLES) as examples,
    ):
        run.network.save(network)
        card.write_bytes(msgspec.json.format(msgspec.json.encode(run.card)))
        np.save(examples, run.examples)


def load_run(folder: Path) -> Run:
    for name in (NETWORK, CARD, EXAMPLES):
        if not (folder / name).is_file():
            raise FileError(folder, f"holds no {name}; give the .run folder that `auvdiag train` saved")
    path = folder / CARD
    try:
        card = msgspec.json.decode(path.read_bytes(), type=Card)
        path = folder / EXAMPLES
        examples = np.load(path).astype(np.float32)
        path = folder / NETWORK
        import keras

        network = keras.saving.load_model(path, compile=False)
    except (msgspec.DecodeError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise FileError(path, f"cannot be read ({str(error).splitlines()[0]})") from error
    if not len(examples) or examples.shape[1:] != tuple(network.input_shape[1:]):
        raise FileError(folder / EXAMPLES, f"shape {examples.shape} does not fit {network.input_shape}")
    return Run(network, card, examples)
