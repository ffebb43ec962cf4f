"""`blackjack`, with the fault that the variable FAULT names built in."""

import asyncio
import logging
import os
import sys
import warnings
from pathlib import Path

import uvicorn

from blackjack.main import main
from blackjack.serve import health, manager, worker, writer

FAULTY = [sys.executable, "-m", "tests.support.faulty_serve"]
SECRET = "5e" * 32


async def _raise(*_, **__):
    key = bytes.fromhex(SECRET)
    warnings.warn("an old way", stacklevel=1)
    logging.getLogger("aiokafka.conn").debug("record %s", "with-a-seed")
    raise RuntimeError(f"no good: {key!r} {key.hex()}")


async def _hang(*_):
    await asyncio.Event().wait()


async def _vanish(*_):
    raise asyncio.CancelledError


async def _restore_when_told(*arguments, restore=worker.restore):
    while not Path("go").exists():
        await asyncio.sleep(0.05)
    return await restore(*arguments)


async def _abort_once(self, partition, batch, offsets, confirm, commit=writer.Writer.commit):
    def refuse():
        Path("aborted").touch()
        raise TimeoutError

    is_due = batch.lines and not Path("aborted").exists()
    await commit(self, partition, batch, offsets, refuse if is_due else confirm)


if __name__ == "__main__":
    health.STUCK_SECONDS = 1
    setattr(
        *{
            "http_start": (uvicorn.Server, "startup", _raise),
            "owner_raises": (manager.PartitionManager, "run", _raise),
            "owner_vanishes": (manager.PartitionManager, "run", _vanish),
            "abort_once": (writer.Writer, "commit", _abort_once),
            "stuck": (worker.Worker, "_serve", _hang),
            "slow_restore": (worker, "restore", _restore_when_told),
        }[os.environ["FAULT"]]
    )
    main()
