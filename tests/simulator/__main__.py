"""Many seeds, on all cores: python -m tests.simulator [COUNT [FIRST]]"""

import sys
import traceback
from collections import Counter
from multiprocessing import Pool

from tests.simulator.verdict import run_seed


def tally(seed):
    try:
        world = run_seed(seed)
    except Exception:
        traceback.print_exc()
        return Counter(failed=1)
    return world.faults + Counter(events=len(world.lines), rounds=world.crowd.played.total())


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(10_000, 0)[len(sys.argv) - 1 :])
    totals = Counter()
    with Pool() as pool:
        for done, each in enumerate(pool.imap_unordered(tally, range(first, first + count), 20), 1):
            totals += each
            if done % 1000 == 0:
                print(f"{done} seeds", file=sys.stderr)
    if totals["failed"]:
        sys.exit(f"{totals['failed']} of {count} seeds failed")
    print(f"{count} seeds passed")
    for name, number in totals.most_common():
        print(f"{number:>12,}  {name}")
