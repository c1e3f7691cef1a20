"""The two ways in which a service can be missing."""


class Unavailable(Exception):
    """The program cannot be had on this machine, which is a fair reason to skip a test."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\nRemedy: {self.remedy}"


class StartFailed(Exception):
    """The program is here but did not come up, which is never a reason to skip a test."""


def tail(output: str, lines: int = 25) -> str:
    return "\n".join(output.strip().splitlines()[-lines:])
