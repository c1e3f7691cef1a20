"""Where Kafka's jars come from."""

import hashlib
import os
import shutil
from pathlib import Path

from .cache import cached
from .errors import Unavailable
from .java import installed_java_home, maven
from .java_trust import trust_options
from .programs import on_path, run_tool

POM = Path(__file__).with_name("pom.xml")
# In full, because with the short form Maven reports any network failure as an unknown plugin.
GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
REMEDY = "Check that Maven can reach its repository, or set TEST_KAFKA_HOME to a Kafka 4 release."


def jars() -> Path:
    """Return the folder that is Kafka's class path."""
    if home := os.environ.get("TEST_KAFKA_HOME"):
        if libs := _libs(Path(home)):
            return libs
        raise Unavailable(
            f"TEST_KAFKA_HOME is {home}, which has no Kafka 4 in libs/.", "Correct or unset it."
        )
    script = on_path("kafka-server-start.sh", "kafka-server-start")
    if script and (libs := _libs(script.resolve().parent.parent)):
        return libs
    fingerprint = hashlib.sha256(POM.read_bytes()).hexdigest()[:8]
    return cached(f"kafka-{fingerprint}", _download) / "libs"


def _libs(home: Path) -> Path | None:
    for libs in (home / "libs", home / "libexec" / "libs"):
        if any(libs.glob("kafka_2.*-4.*.jar")):
            return libs.absolute()
    return None


def _download(folder: Path) -> None:
    mvn = maven()
    build = folder / "build"
    build.mkdir()
    command = [
        mvn.path,
        "--batch-mode",
        "--quiet",
        "--strict-checksums",
        *([] if installed_java_home() else trust_options(build)),
        "--file",
        shutil.copy(POM, build),
        f"-Dmaven.repo.local={build / 'repository'}",
        f"-DoutputDirectory={folder / 'libs'}",
        "-DincludeScope=runtime",
        GOAL,
    ]
    run_tool(command, remedy=REMEDY, env=mvn.env)
    shutil.rmtree(build)
