"""Arrays that live in bytes, so that a snapshot of the engine holds them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Store = dict[str, bytearray]


def stored(store: Store, name: str, shape: tuple[int, ...], start: ArrayLike = 0.0) -> Array:
    """The array of this name, to be changed in place. One that is not there yet holds `start`."""
    fresh = np.full(shape, start, float)
    if len(store.get(name, b"")) != fresh.nbytes:
        store[name] = bytearray(fresh.tobytes())
    return np.frombuffer(store[name]).reshape(shape)
