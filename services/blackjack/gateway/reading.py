"""Following the events twice: once for the screens, and once for the ledger.

Other followers exit when they can't read on. The gateway only stops reading, because the wallet
must still get the credits and rollbacks that were decided before.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from blackjack.common.errors import CannotRun
from blackjack.common.http_server import HttpServer
from blackjack.common.logs import log
from blackjack.record.continuity import Fork, Gap
from blackjack.record.follower.feeder import Feeder
from blackjack.record.follower.options import FollowerSetup
from blackjack.record.follower.projection import Unavailable
from blackjack.record.follower.service import Following
from blackjack_contracts._kafka.tasks import cancel_until_done

SCREENS, LEDGER = "gateway", "gateway-ledger"  # The followers' names in logs and metrics.
RETRY_SECONDS = 10  # After a failure that an operator can mend outside, such as a missing ACL.


class Reading:
    def __init__(
        self, screens: Feeder, ledger: Feeder, setup: FollowerSetup, record: str | None
    ) -> None:
        self.screens, self.ledger = screens, ledger
        self._followings = {each: Following(each, setup, record) for each in (screens, ledger)}

    def log_start(self, http: HttpServer) -> None:
        self._followings[self.screens].log_start(http)

    def why_stopped(self) -> str | None:
        return self.ledger.why_stopped or self.screens.why_stopped

    def why_not_following(self) -> str | None:
        """Nobody may bet on cards that they could not see, so the screens count too."""
        return self.why_stopped() or self.ledger.why_not_ready() or self.screens.why_not_ready()

    def why_not_live(self) -> str | None:
        return self.screens.why_not_live() or self.ledger.why_not_live()

    async def run(self, may_owe_money: Callable[[], bool]) -> None:
        """Read until cancelled. It raises only at a first start, whose settings must be wrong."""
        tasks = [
            asyncio.create_task(self._follow(each, may_owe_money)) for each in self._followings
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            cause = done.pop().result()
        finally:
            await cancel_until_done(tasks, every=1)
        for feeder in self._followings:
            feeder.stop(cause)
        # The other replicas now take no bets until they have read this one's partitions too. If
        # they have the same record, they stop at the same event.
        with suppress(Unavailable):
            await self.ledger.set_caught_up(False)
        await self.finish()
        await asyncio.Future()

    async def finish(self) -> None:
        """Give up this process's partitions."""
        for following in self._followings.values():
            await following.finish()

    async def _follow(self, feeder: Feeder, may_owe_money: Callable[[], bool]) -> str:
        """Return the cause at a gap or a fork, which no retry would cure."""
        while True:
            try:
                await self._followings[feeder].feed()
            except CannotRun as error:
                is_final = isinstance(error, Fork | Gap)
                if not (is_final or may_owe_money()):
                    raise
                log.error("reading_stopped", follower=feeder.name, detail=str(error))
                feeder.stop(cause := f"{feeder.name} has stopped reading: {error}")
                if is_final:
                    return cause
                await self._followings[feeder].finish()
                await asyncio.sleep(RETRY_SECONDS)
