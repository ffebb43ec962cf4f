"""CI runs no benchmark, so a rename could break them unseen."""

import subprocess
import sys

from tests.support.tools import ROOT


def test_every_benchmark_loads_and_an_unknown_name_is_refused_with_the_list():
    command = [sys.executable, "-m", "tests.benchmarks", "cpu", "nonesuch"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (1, "")
    assert run.stderr.startswith("No benchmark or group is named nonesuch.\n"), run.stderr
    assert "\npeers:\n  quix " in run.stderr
