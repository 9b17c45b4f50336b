"""What can go wrong, named for what the caller experienced."""


class AuvdiagError(Exception):
    """A problem that the user can fix. Commands print it as one sentence and exit with status 2."""


class FileError(AuvdiagError):
    """A recording, model, profile or configuration cannot be used."""

    def __init__(self, path: object, problem: str) -> None:
        super().__init__(str(path), problem)

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.args[1]}"


class MalformedError(AuvdiagError):
    """One packet, line or message cannot be read. A live input counts it and carries on."""
