"""Keeps senders' text from starting a new line or steering a terminal."""


def printable(text: str, limit: int = 600) -> str:
    if len(text) > limit:
        text = text[:limit] + "..."
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
