"""A long storm: python -m tests.faults [COUNT [SEED]]"""

import asyncio
import logging
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from tests.faults.storm import FAULTS, weather
from tests.support.brokers import Brokers

if __name__ == "__main__":
    count, seed = (*map(int, sys.argv[1:]), *(4 * len(FAULTS), 0)[len(sys.argv) - 1 :])
    faults = [FAULTS[number % len(FAULTS)] for number in range(count)]
    Random(seed).shuffle(faults)
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    folder = Path(tempfile.mkdtemp(prefix="storm-"))
    print(f"Logs are kept in {folder}", flush=True)
    with Brokers.running(folder / "kafka", 3) as kafka:
        totals = asyncio.run(
            weather(
                kafka,
                folder,
                faults,
                seed,
                lambda name: print(time.strftime("%X"), name, flush=True),
            )
        )
    print(f"{count} faults passed: {dict(totals)}")
