"""The example wallet, following a casino's events in the background."""

import asyncio
from contextlib import asynccontextmanager

from blackjack.wallet.consumer import follow
from blackjack.wallet.ledger import Wallet


@asynccontextmanager
async def paying_wallet(connection):
    """Yields the way to wait until it has read a table up to a seq."""

    async def has_read(table, seq):
        while wallet.position.seqs.get(table, 0) < seq:
            assert not paying.done(), paying.exception()
            await asyncio.sleep(0.05)

    with Wallet(":memory:") as wallet:
        paying = asyncio.create_task(follow(wallet, connection))
        try:
            yield has_read
        finally:
            paying.cancel()
            await asyncio.wait([paying])
