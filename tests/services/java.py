"""Java and Maven: the machine's own if they are new enough, or else conda-forge's."""

import re
from pathlib import Path

from . import conda
from .errors import Unavailable
from .programs import Program, on_path, run_tool

OLDEST_JAVA = 17
OLDEST_MAVEN = (3, 6, 3)
REMEDY = f"Check the network, or put Java {OLDEST_JAVA} or newer and Maven on PATH."


def java_home() -> Path:
    return installed_java_home() or _fetched() / "lib" / "jvm"


def maven() -> Program:
    env = {"JAVA_HOME": str(java_home())}
    if path := on_path("mvn"):
        found = re.search(r"Apache Maven (\d+)\.(\d+)\.(\d+)", _ask([path, "-B", "-version"], env))
        if found and tuple(map(int, found.groups())) >= OLDEST_MAVEN:
            return Program(path, env)
    return Program(_fetched() / "bin" / "mvn", env)


def installed_java_home() -> Path | None:
    path = on_path("java")
    if path is None:
        return None
    # The java on PATH is often a shim, so only the runtime itself knows its home.
    settings = _ask([path, "-XshowSettings:properties", "-version"], {})
    version = re.search(r"java\.specification\.version = (\d+)", settings)
    home = re.search(r"java\.home = (.+)", settings)
    return Path(home[1]) if home and version and int(version[1]) >= OLDEST_JAVA else None


def _ask(command: list[str | Path], env: dict[str, str]) -> str:
    try:
        return run_tool(command, remedy=REMEDY, env=env)
    except Unavailable:
        return ""


def _fetched() -> Path:
    return conda.environment("java", [f"openjdk >={OLDEST_JAVA},<22", "maven 3.*"], remedy=REMEDY)
