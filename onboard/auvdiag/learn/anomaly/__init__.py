"""Learns a model of "normal" from healthy recordings alone, with numpy and no training framework.

`navigation` and `vibration` turn recordings into figures, `normal` learns where the figures
usually lie and how far held-out ones stray, and `graph` writes that down as ONNX.
"""
