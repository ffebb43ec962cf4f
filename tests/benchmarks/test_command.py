"""CI runs no benchmark, so a rename could break them unseen."""

import subprocess
import sys

from tests.support.tools import ROOT


def test_every_benchmark_loads_and_an_unknown_name_is_refused():
    command = [sys.executable, "-m", "tests.benchmarks", "nonesuch"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr.startswith("No benchmark nonesuch. There are: throughput, "), run.stderr
