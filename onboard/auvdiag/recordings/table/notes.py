"""Tells a table that a person wrote, such as notes on the dives, from a log."""

import re
from pathlib import Path

from auvdiag.decode.cells import MISSING, TRUTH
from auvdiag.decode.header import channel_named, match_header
from auvdiag.errors import AuvdiagError
from auvdiag.recordings.chunks import chunks
from auvdiag.recordings.table.text import HEAD_LINES, TextTable

_WORD = re.compile(r"[^\W\d_]{2}")


def is_notes(path: Path) -> bool:
    """Whether it is short, and of words. Any doubt makes it a log, so that its reader says what is wrong."""
    try:
        lines = next(chunks(path), b"").decode(errors="replace").splitlines()
        # Most logs are known by this alone, at little cost.
        if len(lines) >= HEAD_LINES or not any(map(_WORD.search, lines[1:] or lines)):
            return False
        table = TextTable(path)
        if len(table.head) >= HEAD_LINES or any(match_header(line, None) for line in table.head):
            return False
    except (AuvdiagError, OSError):
        return False
    columns = [[cell.strip() for cell in column] for column in zip(*table.rows, strict=True)]
    words = [list(filter(_is_text, column)) for column in columns]
    # A log's text is a mode or a state, which lasts for many rows.
    has_remarks = any(2 * len(set(column)) > len(table.rows) for column in words)
    if table.time_index() is not None and any(map(channel_named, table.titles)):
        return has_remarks
    return has_remarks or 2 * sum(map(len, words)) >= sum(bool(cell) for column in columns for cell in column)


def _is_text(cell: str) -> bool:
    return cell[:1].isalpha() and cell.casefold() not in MISSING and cell.casefold() not in TRUTH
