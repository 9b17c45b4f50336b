"""A model is one ONNX file: `card` is its metadata, and `model` loads and runs it."""
