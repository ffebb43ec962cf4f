"""A few moves that the broker tests make again and again, with a plain client."""

import itertools
import uuid

from aiokafka import AIOKafkaProducer

from blackjack_contracts import partition_of


async def open_table(client, table, mode="single", **rules):
    """Returns the open round's id."""
    command = {"type": "open_table", "id": str(uuid.uuid4()), "table": table, "mode": mode}
    return (await client.ask(command | {"currency": "EUR", "rules": rules}))[-1]["round_id"]


def bet(table, round_id, player="p"):
    command = {"type": "place_bet", "id": str(uuid.uuid4()), "table": table, "round_id": round_id}
    return command | {"player": player, "currency": "EUR", "stakes": {"1": 100, "2": 100}}


def show(table):
    return {"type": "show_table", "id": str(uuid.uuid4()), "table": table}


async def deal_until_asked(client, table, **rules):
    """Open a single table, and bet until a window opens. Returns that window."""
    return await bet_until_asked(client, table, await open_table(client, table, **rules))


async def bet_until_asked(client, table, round_id):
    last = {"type": "round_opened", "round_id": round_id}
    while last["type"] != "window_opened":
        last = (await client.ask(bet(table, last["round_id"])))[-1]
    return last


def quiet_answer(window):
    """Stand, or decline, on the first hand asked."""
    named = {name: window[name] for name in ("table", "round_id", "window")}
    kind = "stand" if window["kind"] == "turn" else "decline"
    hand = next(iter(window["hands"]))
    return {"type": kind, "id": str(uuid.uuid4()), "player": "p", "hand": hand, **named}


def table_in(partition, partitions):
    names = (f"table-{number}" for number in itertools.count())
    return next(name for name in names if partition_of(name, partitions) == partition)


async def send_compressed(casino, topic, codec, batches):
    """`batches` gives the number of 16 KB records in each."""
    options = {"compression_type": codec, "max_batch_size": 2**31 - 1}
    async with AIOKafkaProducer(**casino.connection.options(), **options) as producer:
        for records in batches:
            batch = producer.create_batch()
            for _ in range(records):
                batch.append(timestamp=None, key=None, value=b" " * 16_000)
            await (await producer.send_batch(batch, topic, partition=0))
