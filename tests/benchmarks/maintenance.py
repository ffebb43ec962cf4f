"""The operator's commands with --all, where every player has a table."""

import asyncio
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from blackjack.ops.tables import for_each
from blackjack_contracts import CloseTable, OpenTable, RuleChoices
from blackjack_contracts.client import Accepted, Client
from tests.benchmarks.figures import tell
from tests.support.casino import Casino
from tests.support.tools import BLACKJACK, clean_environment, memory_of

EXCLUDED_ONE_IN = 100
SECONDS_MAX = 900


async def maintenance(bootstrap, count=100_000):
    """`table set`, `close` and `reopen` with --all: 100,000 tables in 12 partitions"""
    excluded = count // EXCLUDED_ONE_IN
    steps = {
        "set --all --mode single --on-silence chart": "changed",
        "close --all": "closed",
        "reopen --all": "opened",
    }
    with tempfile.TemporaryDirectory() as folder:
        async with Casino(bootstrap, Path(folder), 12) as casino:
            await casino.serve()
            async with Client(casino.connection, timeout=120, retry_every=30) as client:
                await for_each(client, [str(number) for number in range(count)], _open, "Opening")
            for words, reason in steps.items():
                printed = await _measured(casino, words)
                reasons = Counter(each["reason"] for each in printed["results"])
                assert reasons == {reason: count - excluded}, reasons
            assert len(printed["left"]) == excluded


async def _open(client, number):
    name, rules = f"solo-{number}", RuleChoices(player=f"player-{number}", on_silence="stand")
    opening = OpenTable(id="open", table=name, mode="single", currency="EUR", rules=rules)
    assert isinstance(await client.send(opening), Accepted)
    if int(number) % EXCLUDED_ONE_IN == 0:
        closing = CloseTable(id="close", table=name, reason="self-excluded")
        assert isinstance(await client.send(closing), Accepted)


async def _measured(casino, words):
    output, peak, began = casino.folder / "output.json", 0, time.monotonic()
    cpu_before = _childrens_cpu()
    command = [*BLACKJACK, "table", *words.split(), "--json"]
    with output.open("wb") as stdout:
        process = subprocess.Popen(
            command, stdout=stdout, cwd=casino.folder, env=clean_environment(**casino.environment)
        )
    try:
        async with asyncio.timeout(SECONDS_MAX):
            while process.poll() is None:
                with suppress(IndexError):  # A process that has just ended has no memory.
                    peak = memory_of(process.pid, "VmHWM")
                await asyncio.sleep(0.1)
    finally:
        process.kill()
    assert process.returncode == 0, process.returncode
    tell(words, [time.monotonic() - began], "s")
    tell("its CPU time", [_childrens_cpu() - cpu_before], "s")
    tell("its peak memory", [peak / 1000], "MB")
    return json.loads(output.read_bytes())


def _childrens_cpu():
    times = os.times()
    return times.children_user + times.children_system
