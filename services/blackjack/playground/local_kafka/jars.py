"""Apache Kafka's broker, fetched by Maven into the user's cache folder."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from blackjack.common.errors import CannotRun
from blackjack.playground.local_kafka.children import die_with_parent

KAFKA_VERSION = "4.4.0"
FETCH_SECONDS_MAX = 1800  # This is enough for the jars on a slow line.

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""

Progress = Callable[[str], None]


def jars_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "blackjack" / f"kafka-{KAFKA_VERSION}"


def can_run_kafka() -> bool:
    return bool(shutil.which("java") and (jars_folder().is_dir() or shutil.which("mvn")))


def fetch_jars(progress: Progress) -> Path:
    """Return the folder of jars, and fetch it first if need be. It appears whole or not at all."""
    folder = jars_folder()
    if not can_run_kafka():
        raise CannotRun("A local Kafka needs Java 17 or later, and Maven: install them.")
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _run_maven(Path(scratch), progress)
            try:
                Path(scratch, "jars").rename(folder)
            except OSError:
                if not folder.is_dir():  # If it is there, another process fetched it first.
                    raise
    return folder


def _run_maven(folder: Path, progress: Progress) -> None:
    (folder / "pom.xml").write_text(_POM)
    progress(step := f"Fetching Apache Kafka {KAFKA_VERSION} with Maven (once)")
    command = ["mvn", "--batch-mode", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
    environment = {"MAVEN_OPTS": "-Xmx256m"} | dict(os.environ)
    errors: list[str] = []
    files = 0
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=die_with_parent,
    ) as maven:

        def give_up() -> None:
            errors.insert(0, f"it took over {FETCH_SECONDS_MAX} seconds")
            maven.kill()

        (timer := threading.Timer(FETCH_SECONDS_MAX, give_up)).start()
        try:
            for line in maven.stdout or ():
                if "Downloaded" in line:
                    files += 1
                    progress(f"{step}: {files} files")
                elif "[ERROR]" in line:
                    errors.append(line.strip())
        except BaseException:
            maven.kill()
            raise
        finally:
            timer.cancel()
    if maven.returncode:
        raise CannotRun(
            f"Maven could not fetch Kafka: {errors[0] if errors else 'no reason given'}"
        )
