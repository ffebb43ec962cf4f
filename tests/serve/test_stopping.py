"""SIGTERM ends `serve`, whatever it waits for."""

import sys

import pytest

pytestmark = pytest.mark.long

STUCK_AT_THE_END = """
import threading
from blackjack.main import main
from blackjack.common import signals
from blackjack.serve.manager import PartitionManager

run = PartitionManager.run

async def run_and_never_return(self):
    try:
        await run(self)
    finally:
        threading.Event().wait()

PartitionManager.run = run_and_never_return
signals.STOP_SECONDS_MAX = 5
main()
"""


async def test_a_stop_that_hangs_is_forced_and_logged(casino):
    service = await casino.serve(launcher=[sys.executable, "-c", STUCK_AT_THE_END])
    assert await service.stop() == 2
    assert service.logs("stop_forced")
