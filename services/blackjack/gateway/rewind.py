"""`gateway --rewind`: making the ledger accept a record that has lost events which it had read.

The stakes of the lost rounds then go back to the players, which can't be undone. So a rewind runs
once and exits, and it refuses unless it meets the fork itself, with no replica reading beside it.
"""

import asyncio
from contextlib import closing
from functools import partial

from sqlalchemy import URL

from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.logs import log
from blackjack.gateway import bookkeeper
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.reading import LEDGER
from blackjack.gateway.sweeper import BEHIND_MS_MAX, new_id
from blackjack.record.continuity import Fork, Gap
from blackjack.record.follower.feeder import Feeder
from blackjack.record.follower.options import FollowerSetup
from blackjack.record.follower.projection import Unavailable
from blackjack.record.follower.service import Following
from blackjack.record.topic import event_partitions
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.client import Client, TimedOut
from blackjack_contracts.commands import ShowTable
from blackjack_contracts.connection import Connection

ANSWER_SECONDS_MAX = 30

_FINISH = "Finish the restore and start the server before you rewind."
_IN_USE = (
    "A gateway is still reading events into this ledger, so it was not rewound. "
    "Check --topic-prefix and --ledger, or stop every replica first."
)


def rewind_ledger(url: URL, setup: FollowerSetup) -> None:
    with closing(Ledger(url)) as ledger:
        ledger.prepare()
        try:
            run_on_kafka(setup.connection, _rewind(ledger, setup))
        except Unavailable as error:
            raise CannotRun(f"Can't use the ledger {error}. Run this again.") from None


async def _rewind(ledger: Ledger, setup: FollowerSetup) -> None:
    if not await ledger.read(bookkeeper.has_been_used):
        raise CannotRun(f"The ledger {ledger.name} is empty. Give --ledger the gateway's own.")
    partitions = await _partitions_of_a_record(setup.connection)
    await _refuse_while_it_moves(ledger)
    await _require_a_finished_restore(setup.connection)
    keeper = bookkeeper.Bookkeeper(ledger, lambda _: None)
    feeder = Feeder(LEDGER, keeper)

    async def take_every_partition() -> None:
        if len(await feeder.call(partial(keeper.share, partitions))) < partitions:
            raise CannotRun(_IN_USE)

    await take_every_partition()
    try:
        await Following(feeder, setup, None, follow=False).feed()
    except (Fork, Gap):
        await take_every_partition()
        ledger.prepare(partial(bookkeeper.rewind, now=ledger.now()))
        advice = "Start the gateway without --rewind, and with an empty --database."
        log.warning("ledger_rewound", advice=advice)
    else:
        log.info("rewind_not_needed", advice="Start the gateway without --rewind.")
    finally:
        await feeder.call(keeper.finish)


async def _partitions_of_a_record(connection: Connection) -> int:
    """Topics without events are no record. Against them, every stake would be given back."""
    async with Cluster(connection) as cluster:
        ends = await cluster.ends(await event_partitions(cluster))
    if not any(ends.values()):
        raise CannotRun(f"The topic {connection.topics.events} has no events. {_FINISH}")
    return len(ends)


async def _require_a_finished_restore(connection: Connection) -> None:
    """On topics that are half restored, rounds that are still to come would look lost.

    The server refuses such topics. So any answer shows that the restore is over, even the dead
    letter that a question about an unknown table gets.
    """
    async with Client(connection) as client:
        question = ShowTable(id=new_id(), table="gateway-rewind")
        if isinstance(await client.send(question, timeout=ANSWER_SECONDS_MAX), TimedOut):
            raise CannotRun(
                f"The server did not answer in {ANSWER_SECONDS_MAX} seconds, "
                f"so the topics may be only half restored. {_FINISH}"
            )


async def _refuse_while_it_moves(ledger: Ledger) -> None:
    """A replica that takes bets notes each second how far it has read."""
    last = await ledger.read(bookkeeper.read_time)
    while last > ledger.now() - BEHIND_MS_MAX:
        await asyncio.sleep(0.25)
        if await ledger.read(bookkeeper.read_time) > last:
            raise CannotRun(_IN_USE)
