"""`blackjack` with one safeguard taken out: python -m tests.faults.mutant SAFEGUARD ARGUMENTS"""

import asyncio
import os
import sys

from blackjack.cli.main import main
from blackjack.service import writer


async def _ignore_failures(sends):
    await asyncio.gather(*sends, return_exceptions=True)


async def _no_snapshot(*_):
    return []


if __name__ == "__main__":
    match sys.argv.pop(1):
        case "fencing":
            writer.transactional_id = lambda _, partition: f"{os.getpid()}-{partition}"
        case "awaiting":
            writer.all_sent = _ignore_failures
            writer.Writer._send_snapshot = _no_snapshot  # It looks at the last send too.
    main()
