"""Finding programs that the user already has, and running the tools that fetch the others."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .errors import Unavailable, tail

FETCH_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Program:
    path: Path
    env: Mapping[str, str] = field(default_factory=dict)


def on_path(*names: str) -> Path | None:
    for name in names:
        if found := shutil.which(name):
            return Path(found).absolute()
    return None


def named_in(variable: str) -> Path | None:
    value = os.environ.get(variable)
    if not value:
        return None
    if found := on_path(value):
        return found
    raise Unavailable(f"{variable} is {value}, which is not a program.", "Correct or unset it.")


def run_tool(
    command: Sequence[str | Path], *, remedy: str, env: Mapping[str, str] | None = None
) -> str:
    """Return what the command printed, or raise Unavailable with the end of it."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=FETCH_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"Could not run {name}: {error}", remedy) from error
    if done.returncode:
        raise Unavailable(f"{name} exited with {done.returncode}:\n{tail(done.stdout)}", remedy)
    return done.stdout
