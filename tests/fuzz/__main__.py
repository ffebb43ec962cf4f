"""Fuzz each target for a while: python -m tests.fuzz [SECONDS]"""

import sys
import tempfile
import time
from pathlib import Path
from random import Random

from structlog.testing import capture_logs

from tests.fuzz.targets import TARGETS

if __name__ == "__main__":
    seconds = int(sys.argv[1]) if sys.argv[1:] else 60
    with tempfile.TemporaryDirectory() as folder:
        for target in TARGETS:
            seed, end = 0, time.monotonic() + seconds
            while time.monotonic() < end:
                seed += 1
                try:
                    with capture_logs():
                        target(Random(seed), Path(folder))
                except Exception as error:
                    error.add_note(f"Found by {target.__name__} with seed {seed}.")
                    raise
            print(f"{target.__name__}: {seed:,} seeds passed")
