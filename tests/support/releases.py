"""The earlier releases, from the git history."""

import subprocess

from tests.support.tools import ROOT, program

RELEASES = ["f8ce5d7"]
RELEASE_0_2_0 = "db0925b"  # The first that stops at what it does not know.


def unpack(commit, folder):
    archive = subprocess.check_output([program("git"), "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
