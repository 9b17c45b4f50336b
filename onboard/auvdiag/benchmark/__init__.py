"""What diagnosis costs on this computer: `pipeline` in one process, `live` through a real daemon."""

from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    note: str = ""

    def __str__(self) -> str:
        digits = 0 if self.value >= 30 else 2
        return f"{self.name:46} {self.value:8.{digits}f} {self.unit:12} {self.note}".rstrip()
