"""Each earlier release, installed from the git history beside this checkout's libraries."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.releases import RELEASES, unpack
from tests.support.tools import ROOT, clean_environment


@dataclass
class Version:
    source: Path
    python: list

    @property
    def launcher(self):
        return [*self.python, "-m", "blackjack"]

    def run(self, *arguments, stdin=b"", cwd=None, **environment):
        """The standard output of its Python, which must succeed."""
        done = subprocess.run(
            [*self.python, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=cwd or self.source / "docs",
            env=clean_environment(**environment),
            timeout=120,
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-2000:]
        return done.stdout

    def blackjack(self, *arguments, **more):
        return self.run("-m", "blackjack", *arguments, **more)


@pytest.fixture(scope="session")
def main():
    return Version(ROOT, [sys.executable])


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    unpack(request.param, source)
    offline = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation")
    subprocess.check_call([sys.executable, "-m", "pip", "install", *offline, "-t", site, source])
    installed = Version(source, ["env", f"PYTHONPATH={site}", sys.executable])
    for package in ("blackjack", "blackjack_contracts"):
        assert bytes(site) in installed.run("-c", f"import {package}; print({package}.__file__)")
    return installed


@pytest.fixture(params=["upgrade", "rollback"])
def versions(request, release, main):
    """The version that begins, and the one that takes over."""
    return (release, main) if request.param == "upgrade" else (main, release)
