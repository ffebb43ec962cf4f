"""`blackjack` with one safeguard taken out: python -m tests.faults.mutant SAFEGUARD ARGUMENTS"""

import asyncio
import os
import sys

from blackjack.main import main
from blackjack.serve import writer


async def _ignore_failures(sends):
    await asyncio.gather(*sends, return_exceptions=True)


async def _nothing(*_):
    pass


async def _where_it_was(self, *_):
    return self.commit_point.events


if __name__ == "__main__":
    match sys.argv.pop(1):
        case "fencing":
            writer.transactional_id = lambda _, partition: f"{os.getpid()}-{partition}"
            writer.Writer._check_follows = _nothing  # It would stop the fork too.
        case "awaiting":
            writer.all_sent = _ignore_failures
            writer.Writer._end_of = _where_it_was  # It looks at the first send too.
    main()
