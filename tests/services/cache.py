"""The folder of fetched programs."""

import fcntl
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return the cache's folder `name`, calling `fill` on it unless an earlier call finished."""
    root = Path(platformdirs.user_cache_dir("biaswatch")) / "services"
    folder = root / name
    # A marker and not a rename, because a conda environment works only where it was created.
    marker = folder / ".complete"
    if marker.exists():
        return folder
    root.mkdir(parents=True, exist_ok=True)
    with (root / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if marker.exists():
            return folder
        print(f"Fetching {name} into {root}", file=sys.stderr, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            fill(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        marker.touch()
    return folder
