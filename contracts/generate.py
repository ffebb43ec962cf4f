"""Write the schemas, the AsyncAPI document and the examples: `make contracts`.

The examples are real: the engine plays them, with a fixed key and the commands' own clock.
"""

import json
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

from blackjack.runtime.intake import Refusal, read_command
from blackjack.runtime.keys import Keyring
from blackjack.runtime.tables import Tables
from blackjack_contracts import Topics, asyncapi, schemas
from blackjack_contracts.commands import COMMAND_MODELS
from blackjack_contracts.events import EVENT_MODELS

Json = dict[str, Any]

FOLDER = Path(__file__).parent
EXAMPLE_KEY = bytes(32)
START = datetime(2026, 1, 31, 20, tzinfo=UTC)
STAKE = 500
ROUNDS_MAX = 500  # Every move has come up long before.


class _Stage:
    """Plays commands, and keeps the first example of each message."""

    def __init__(self) -> None:
        self.examples: dict[str, Json] = {}
        self.tables = Tables(Keyring(EXAMPLE_KEY))
        self._latest: dict[tuple[str, str], Json] = {}
        self._numbers = count(1)

    def send(self, kind: str, table: str, **fields: Any) -> Json:
        number = next(self._numbers)
        command = {"type": kind, "id": f"c{number}", "table": table, **fields}
        envelope = read_command(json.dumps(command).encode())
        if isinstance(envelope, Refusal):
            raise ValueError(envelope.detail)
        envelope.queued = round((START + timedelta(seconds=number)).timestamp() * 1000)
        envelope.time = envelope.queued + 3
        answer = self.tables.handle(envelope)
        if isinstance(answer, Refusal):
            raise ValueError(answer.detail)
        self.note(command, answer.lines)
        return command

    def note(self, command: Json | None, lines: list[bytes]) -> None:
        events = [json.loads(line) for line in lines]
        if command and not events[0]["type"].startswith("command_"):
            self.examples.setdefault(command["type"], command)
        for event in events:
            self.examples.setdefault(event["type"], event)
            self._latest[event["table"], event["type"]] = event

    def in_round(self, kind: str, table: str, **fields: Any) -> Json:
        return self.send(kind, table, round_id=self.round_id(table), **fields)

    def round_id(self, table: str) -> str:
        return str(self._latest[table, "round_opened"]["round_id"])

    def bet(self, table: str, stake: int = STAKE) -> Json:
        stakes = {"1": stake, "3": stake}
        fields = {"player": "p7", "currency": "EUR", "stakes": stakes, "client_seed": "lucky"}
        return self.in_round("place_bet", table, **fields)

    def play_round(self, table: str) -> None:
        """Bet, and prefer the answers that have no example yet."""
        round_id = self.round_id(table)
        self.bet(table)
        while self.round_id(table) == round_id:
            window = self._latest[table, "window_opened"]
            if "table_shown" not in self.examples and window["hands"]:
                self.send("show_table", table, player="p7")
            if not window["hands"]:
                self.in_round("expire", table, window=window["window"])
            for hand, offer in window["hands"].items():
                # The first option funds every split, so that each half asked is ours.
                new = [option for option in offer["options"] if option not in self.examples]
                action = (new or offer["options"])[0]
                money = {"double": STAKE, "split": STAKE, "insure": STAKE // 2}
                amount = {"amount": money[action]} if action in money else {}
                fields = {"window": window["window"], "player": "p7", "hand": hand, **amount}
                self.in_round(action, table, **fields)


def examples() -> dict[str, Json]:
    """A true example of each message, by its type."""
    stage = _Stage()
    rules = {"min_stake": 100, "max_stake": 50_000}
    stage.send("open_table", "roma", mode="live", currency="EUR", rules=rules, by="lobby")
    stage.send("open_table", "solo", mode="single", currency="EUR")
    for _ in range(ROUNDS_MAX):
        if {"hit", "stand", "double", "split", "insure", "decline"} <= stage.examples.keys():
            break
        stage.play_round("roma")
        stage.play_round("solo")
    _play_the_mishaps(stage)
    names = [*COMMAND_MODELS, *EVENT_MODELS]
    return {name: stage.examples[name] for name in names} | {"dead_letter": _dead_letter()}


def _play_the_mishaps(stage: _Stage) -> None:
    stage.bet("roma", stake=5)
    bet = stage.bet("roma")
    stage.in_round("cancel_bet", "roma", player="p7", bet=bet["id"])
    retry = {name: value for name, value in bet.items() if name not in ("type", "table")}
    stage.send("place_bet", "roma", **retry)
    # A process that starts without the round's key halts the table; with the key, it resumes.
    keyless = Tables(Keyring(bytes([1]) * 32))
    keyless.by_id = {"roma": stage.tables.by_id["roma"]}
    for answer in keyless.halt_those_without_key(time=0):
        stage.note(None, answer.lines)
    stage.send("open_table", "roma", mode="live", currency="EUR", by="ops")
    stage.in_round("void_round", "roma", reason="wallet outage", by="ops")
    stage.send("place_bet", "roma", **retry)
    stage.send("close_table", "roma", reason="maintenance", by="ops")


def _dead_letter() -> Json:
    raw = b'{"type":"close_table","id":"c9","table":"roma","reson":"maintenance"}'
    refusal = read_command(raw)
    if not isinstance(refusal, Refusal):
        raise ValueError("a misspelt field was accepted")
    return refusal.dead_letter(raw, Topics().control, 0, 41).model_dump(exclude_none=True)


def sources() -> dict[str, Json]:
    """The files that come straight from the models and the engine, by path from this folder."""
    played = examples()
    return {
        "schemas/command.json": schemas.command_schema(),
        "schemas/event.json": schemas.event_schema(),
        "schemas/dead-letter.json": schemas.dead_letter_schema(),
        "blackjack_contracts/examples.json": played,
        **{f"examples/{_family(name)}{name}.json": each for name, each in played.items()},
    }


def _family(name: str) -> str:
    if name in COMMAND_MODELS:
        return "commands/"
    return "events/" if name in EVENT_MODELS else "dead-letters/"


def _write(path: str, content: Json) -> None:
    (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / path).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def main() -> None:
    for path, content in sources().items():
        _write(path, content)
    _write("asyncapi.json", asyncapi.document())  # Last, since it reads the stored examples.


if __name__ == "__main__":
    main()
