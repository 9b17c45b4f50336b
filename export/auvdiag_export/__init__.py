"""From a trained Keras network to a model file. It runs ashore, and needs the `train` extra."""

import os

# Read when TensorFlow is imported. Its start-up notes would bury our progress bars and results.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"
