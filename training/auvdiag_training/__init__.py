"""Data sets, networks and evaluation. It runs ashore, and needs the `train` extra."""

# Sets the environment that TensorFlow reads when it is imported, in worker processes too.
import auvdiag_export  # noqa: F401
