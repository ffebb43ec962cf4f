"""What the tests of a restore and a trim share."""

import json
from collections import defaultdict
from contextlib import asynccontextmanager

from tests.support.casino import Casino
from tests.support.moves import bet, open_table, quiet_answer


def saved(path, lines):
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


def by_table(lines):
    chains = defaultdict(list)
    for line in lines:
        chains[json.loads(line)["table"]].append(line)
    return chains


async def events_of(casino):
    return [record.value for record in await casino.read(casino.topics.events)]


async def succeeds(casino, *arguments, **more):
    done = await casino.blackjack(*arguments, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.decode()


async def refuses(casino, *arguments, **more):
    """What the command says. It must write nothing."""
    before = await casino.end_offsets()
    done = await casino.blackjack(*arguments, **more)
    assert (done.returncode, await casino.end_offsets()) == (2, before), done.stdout + done.stderr
    return done.stderr.decode()


@asynccontextmanager
async def successor_of(casino, partitions):
    """Fresh topics, to be served with the same key."""
    async with Casino(casino.connection.bootstrap, casino.folder, partitions) as fresh:
        fresh.key_file = casino.key_file
        yield fresh


async def play_out(client, last):
    """From a single table's last event to its next round_opened, which is returned."""
    while last["type"] == "window_opened":
        for hand in last["hands"]:
            answer = await client.ask(quiet_answer(last) | {"hand": hand})
        last = answer[-1]
    return last


async def play_rounds(client, table, rounds, round_id=None):
    """At a single table, which is opened unless `round_id` names its open round."""
    round_id = round_id or await open_table(client, table)
    for _ in range(rounds):
        dealt = await client.ask(bet(table, round_id))
        round_id = (await play_out(client, dealt[-1]))["round_id"]
    return round_id
