"""Many seeds, on all cores: python -m tests.gateway.simulator [COUNT [FIRST]]"""

import sys
import traceback
from collections import Counter
from multiprocessing import Pool

from tests.gateway.simulator.checker import tally_of
from tests.gateway.simulator.world import run_seed


def tally(seed):
    try:
        world = run_seed(seed)
    except Exception:
        traceback.print_exc()
        return Counter(failed=1)
    for complaint in world.complaints:
        print(f"Seed {seed}: {complaint}", file=sys.stderr)
    return world.faults + tally_of(world.history) + Counter(failed=bool(world.complaints))


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(2000, 0)[len(sys.argv) - 1 :])
    with Pool() as pool:
        totals = sum(pool.imap_unordered(tally, range(first, first + count)), Counter())
    if totals["failed"]:
        sys.exit(f"{totals['failed']} of {count} seeds failed")
    print(f"{count} seeds passed")
    for name, number in sorted(totals.items()):
        print(f"{number:>12,}  {name}")
