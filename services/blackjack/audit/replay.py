"""One table's commands, played again through the engine with the record as its seed source.

The shoe is stacked with the recorded cards, so a round replays as it happens and needs no seed.
That those cards are the shuffle's is a separate proof: see `fairness`.
"""

from typing import cast

from blackjack.audit.inferred_rules import infer, is_inferred, turns_on_the_rules
from blackjack.engine.chain import seal
from blackjack.engine.config import TableConfig
from blackjack.engine.event_data import EventData
from blackjack.engine.evolve import evolve
from blackjack.engine.idempotency import remember
from blackjack.engine.inputs import CommandEnvelope, Commitment, SeedSource
from blackjack.engine.play import halt, play
from blackjack.engine.refusals import stale
from blackjack.engine.state import Round, TableState
from blackjack.log.gate import flaw_in
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.fields import Json
from blackjack_contracts.game.shoe import Shoe
from blackjack_contracts.limits import INTEGER_MAX
from blackjack_contracts.versions import FORMAT_VERSION

_validate = COMMAND.validator.validate_python

# The engine copies values from these, so its agreement says nothing about their form.
_TAKEN_AS_GIVEN = frozenset({"round_opened", "round_ended", "table_halted"})
_NO_COMMITMENT = Commitment("", "", "")
_NO_SEED = bytes(32)


class _RecordedCards(dict[int, str]):
    def __missing__(self, position: int) -> str:
        return "TC"  # Any card will do: the comparison shows that the record lacks one.


class Replay(SeedSource):
    def __init__(self, table: TableState, first_seq: int) -> None:
        """`first_seq` is where its memory of ids begins."""
        self.table = table
        self._first_seq = first_seq
        self._cards = _RecordedCards()
        self._commitment, self._seed = _NO_COMMITMENT, _NO_SEED

    @classmethod
    def after(cls, opened: Json, config: TableConfig) -> "Replay":
        """Begin where a round has just opened, which is all that there is to know but old ids."""
        table = TableState(opened["table"], config, "open", time=opened["time"])
        evolve(table, cast("EventData", opened))
        return cls(table, opened["seq"] + 1)

    def commitment_for(self, table: TableState, cause: str) -> Commitment:
        return self._commitment

    def seed(self, round_: Round) -> bytes:
        return self._seed

    def shoe(self, round_: Round, decks: int) -> Shoe:
        return self._cards

    def answer(self, events: list[Json]) -> tuple[list[Json], list[bytes]]:
        """What the table should have written for the command in `events`, and its bytes.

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
        if is_inferred(table.config):
            if flaw := next(filter(None, map(flaw_in, events)), None):
                raise ValueError(flaw)
            table.config = infer(table.config, table.round, events)
            if taken := self._on_trust(envelope, events):
                return taken
        return play(table, envelope, self)

    def _on_trust(self, envelope: CommandEnvelope, events: list[Json]) -> list[EventData]:
        table, first = self.table, events[0]
        if (
            first["type"] == "table_resumed"
            and envelope.command.type == "open_table"
            and table.halted
        ):
            answer: EventData = {"type": "table_resumed"}
        elif not turns_on_the_rules(table.round, events):
            return []
        elif first["type"] == "command_stale":
            answer = stale(first.get("reason", "quota"))
        else:
            answer = {"type": "command_rejected", "reason": first["reason"], "detail": ""}
        table.time = max(table.time, envelope.time)
        remember(table, envelope.body, answer["type"], table.seq + 1)
        evolve(table, answer)
        return [answer]


def _envelope_in(first: Json) -> CommandEnvelope:
    body, time, queued = first["command"], first["time"], first.get("queued")
    if not _is_whole(time) or not (queued is None or _is_whole(queued)):
        raise ValueError("a time is not a whole number")
    if type(version := first["v"]) is not int or not 1 <= version <= FORMAT_VERSION:
        raise ValueError("the format is unknown")
    restored = first.get("restored") is True
    return CommandEnvelope(_validate(body), body, time, queued, restored, version)


def _is_whole(value: object) -> bool:
    return type(value) is int and 0 <= value <= INTEGER_MAX
