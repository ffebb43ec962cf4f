"""Each earlier release, installed from the git history beside this checkout's libraries."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.releases import RELEASE_0_2_0, RELEASES, unpack
from tests.support.tools import ROOT, clean_environment


@dataclass
class Version:
    source: Path
    python: list

    @property
    def launcher(self):
        return [*self.python, "-m", "blackjack"]

    def _run(self, *arguments, stdin=b"", cwd=None, **environment):
        return subprocess.run(
            [*self.python, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=cwd or self.source / "docs",
            env=clean_environment(**environment),
            timeout=120,
        )

    def attempt(self, *arguments, **more):
        """Run its command, which may fail."""
        return self._run("-m", "blackjack", *arguments, **more)

    def run(self, *arguments, **more):
        """The standard output of its Python, which must succeed."""
        done = self._run(*arguments, **more)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-2000:]
        return done.stdout

    def blackjack(self, *arguments, **more):
        return self.run("-m", "blackjack", *arguments, **more)


@pytest.fixture(scope="session")
def main():
    return Version(ROOT, [sys.executable])


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    return _installed(request.param, tmp_path_factory)


@pytest.fixture(scope="session")
def last_release(tmp_path_factory):
    return _installed(RELEASE_0_2_0, tmp_path_factory)


def _installed(commit, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    unpack(commit, source)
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
