"""`blackjack`, which a test can hold just before a commit, when all else has been acknowledged."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

from aiokafka import AIOKafkaProducer

HOLDING = [sys.executable, "-m", "tests.support.held_commit"]


@asynccontextmanager
async def held_commit(casino, *places, cause=None):
    """Hold the next transaction that writes to all these places, and commit it on the way out."""
    wanted, held, done = (casino.folder / name for name in ("hold", "held", "committed"))
    wanted.write_text(json.dumps(places))
    if cause:
        await cause
    pid = int(await _until_written(held))
    try:
        yield SimpleNamespace(pid=pid)
    finally:
        wanted.unlink()
    await _until_written(done)


async def _until_written(path):
    async with asyncio.timeout(90):
        while not (path.exists() and (text := path.read_text())):
            await asyncio.sleep(0.02)
    path.unlink()
    return text


async def _commit_when_told(producer, commit=AIOKafkaProducer.commit_transaction):
    is_wanted = False
    with suppress(OSError, ValueError):
        wanted = set(map(tuple, json.loads(Path("hold").read_text())))
        is_wanted = wanted <= producer._txn_manager.txn_partitions
    if not is_wanted:
        return await commit(producer)
    Path("held").write_text(str(os.getpid()))
    while Path("hold").exists():
        await asyncio.sleep(0.02)
    try:
        return await commit(producer)
    finally:
        Path("committed").write_text("or failed")


if __name__ == "__main__":
    from blackjack.main import main

    AIOKafkaProducer.commit_transaction = _commit_when_told
    main()
