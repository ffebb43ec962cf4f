"""One table's commands, played again through the engine with the record as its seed source.

The shoe is stacked with the recorded cards, so a round replays as it happens and needs no seed.
That those cards are the shuffle's is a separate proof: see `fairness`.
"""

from dataclasses import replace
from typing import cast

from blackjack.engine.chain import seal
from blackjack.engine.config import TableConfig
from blackjack.engine.evolve import evolve
from blackjack.engine.inputs import CommandEnvelope, Commitment, SeedSource
from blackjack.engine.play import halt, play
from blackjack.engine.state import TableRound, TableState
from blackjack.record.gate import flaw_in
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.event_data import EventData, StoredRoundOpened
from blackjack_contracts.fields import Json
from blackjack_contracts.game.shoe import Shoe
from blackjack_contracts.limits import INTEGER_MAX
from blackjack_contracts.versions import DEFAULTS, FORMAT_VERSION

_validate = COMMAND.validator.validate_python

# The engine copies values from these, so its agreement says nothing about their form.
_TAKEN_AS_GIVEN = frozenset({"round_opened", "round_ended", "table_halted"})
_STATE_THE_CURRENCY = ("table_opened", "table_shown")
_NO_COMMITMENT = Commitment("", "", "")
_NO_SEED = bytes(32)


class _RecordedCards(dict[int, str]):
    def __missing__(self, position: int) -> str:
        return "TC"  # Any card will do: the comparison shows that the record lacks one.


class Replay(SeedSource):
    def __init__(self, table: TableState, first_seq: int) -> None:
        """`first_seq` is where the replay begins. It knows no command ids from before that."""
        self.table = table
        self._first_seq = first_seq
        self._cards = _RecordedCards()
        self._commitment, self._seed = _NO_COMMITMENT, _NO_SEED

    @classmethod
    def after(cls, opened: StoredRoundOpened, config: TableConfig) -> "Replay":
        """Begin where a round has just opened. Only old command ids are unknown at that point."""
        table = TableState(opened["table"], config, "open", time=opened["time"])
        evolve(table, opened)
        return cls(table, opened["seq"] + 1)

    def commitment_for(self, table: TableState, cause: str) -> Commitment:
        return self._commitment

    def seed(self, round_: TableRound) -> bytes:
        return self._seed

    def shoe(self, round_: TableRound, decks: int) -> Shoe:
        return self._cards

    def learn_the_currency(self, first: Json) -> bool:
        """Learn the table's currency from a command's first event, if an extract lacks it.

        Return False if the command can't be replayed without knowing the currency.
        """
        table, command = self.table, first.get("command")
        if type(command) is not dict:
            return True
        # The event names the currency unless it is the table's own.
        if first["type"] == "bet_placed":
            currency = None if "currency" in first else command.get("currency")
        else:
            currency = first.get("currency") if first["type"] in _STATE_THE_CURRENCY else None
        if isinstance(currency, str):
            table.config = replace(table.config, currency=currency)
            table.next_config = table.next_config and replace(table.next_config, currency=currency)
            if table.round:
                table.round.currency = currency
        is_checked = command.get("type") in ("place_bet", "open_table", "set_rules")
        return not (is_checked and first["type"] in ("command_rejected", "table_resumed"))

    def answer(self, events: list[Json]) -> tuple[list[Json], list[bytes]]:
        """Return the events that the table should have written for this command, and their bytes.

        Events of the wrong form may raise anything, and leave the table unfit to go on.
        """
        table, first = self.table, events[0]
        envelope = _envelope_in(first)
        self._read(events)
        during, controls = table.round, table.controls
        if is_old := first["type"] == "command_repeated" and 0 < first["first"] < self._first_seq:
            content = envelope.body if first["same"] is True else {}
            table.controls = {envelope.command.id: (int(first["first"]), content)} | controls
        replayed = self._play(envelope, events)
        if is_old:
            table.controls = controls
        if table.round is not during:
            self._cards = _RecordedCards()
        return cast("list[Json]", replayed), seal(table, envelope, replayed, during)

    def _read(self, events: list[Json]) -> None:
        cards = self._cards
        for event in events:
            kind = event["type"]
            if kind == "card_dealt":
                cards[len(cards)] = event["card"]
            elif kind in _TAKEN_AS_GIVEN:
                if flaw := flaw_in(event):
                    raise ValueError(flaw)
                if kind == "round_opened":
                    self._commitment = Commitment(
                        event["round_id"], event["commitment"], event["key_id"]
                    )
                elif kind == "round_ended":
                    self._seed = bytes.fromhex(event.get("seed") or "") or _NO_SEED

    def _play(self, envelope: CommandEnvelope, events: list[Json]) -> list[EventData]:
        table = self.table
        if events[-1]["type"] == "table_halted":
            return halt(table, envelope, events[-1]["reason"])
        return play(table, envelope, self)


def _envelope_in(first: Json) -> CommandEnvelope:
    body, time, queued = first["command"], first["time"], first.get("queued")
    if not _is_whole(time) or not (queued is None or _is_whole(queued)):
        raise ValueError("a time is not a whole number")
    if type(version := first["v"]) is not int or not 1 <= version <= FORMAT_VERSION:
        raise ValueError("the format is unknown")
    restored = first.get("restored") is True
    if type(defaults := first.get("defaults", 1)) is not int or not 1 <= defaults <= DEFAULTS:
        raise ValueError("the defaults are unknown")
    return CommandEnvelope(_validate(body), body, time, queued, restored, version, defaults)


def _is_whole(value: object) -> bool:
    return type(value) is int and 0 <= value <= INTEGER_MAX
