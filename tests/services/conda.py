"""Programs from conda-forge, with no conda client on the machine."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cache import cached
from .errors import Unavailable


def environment(name: str, specs: list[str], *, remedy: str) -> Path:
    """Return the prefix of an environment that holds `specs` and their dependencies."""

    def fill(folder: Path) -> None:
        try:
            # The caller may be an async test, whose thread already runs an event loop.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, _install(specs, folder)).result()
        except Exception as error:  # rattler's errors have no common base
            cause = f"Could not get {' and '.join(specs)} from conda-forge: {error}"
            raise Unavailable(cause, remedy) from error

    return cached(f"conda-{name}", fill) / "env"


async def _install(specs: list[str], folder: Path) -> None:
    import rattler

    downloads = folder / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, folder / "env", cache_dir=downloads / "packages", show_progress=False
    )
    shutil.rmtree(downloads)
