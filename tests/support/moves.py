"""A few moves that the broker tests make again and again, with a plain client."""

import uuid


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
    last = {"type": "round_opened", "round_id": await open_table(client, table, **rules)}
    while last["type"] != "window_opened":
        last = (await client.ask(bet(table, last["round_id"])))[-1]
    return last


def quiet_answer(window):
    """Stand, or decline, on the first hand asked."""
    named = {name: window[name] for name in ("table", "round_id", "window")}
    kind = "stand" if window["kind"] == "turn" else "decline"
    hand = next(iter(window["hands"]))
    return {"type": kind, "id": str(uuid.uuid4()), "player": "p", "hand": hand, **named}
