"""Bytes and text from senders, turned into samples. Nothing here opens a socket or reads a clock."""
