"""Deriving entries and slips from events, for the notary, the audit and receipts alike.

An entry depends only on its round's own events and the table's mode and rules, so an extract gives
the same bytes as the whole record. Old logs are audited with this code, so its output never
changes.
"""

import hmac
from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple, assert_never

import orjson

from blackjack.record.gate import typed
from blackjack.record.stored import canonical
from blackjack_contracts.event_data import StoredBetPlaced, StoredCommandRejected, StoredEvent
from blackjack_contracts.fields import Json
from blackjack_contracts.game.shoe import mix_of
from blackjack_contracts.receipts.entries import (
    ENTRY_VERSION,
    SLIP_VERSION,
    check_entry_version,
    rules_to_sign,
)
from blackjack_contracts.receipts.text import NotProven, to_base64
from blackjack_contracts.receipts.tree import leaf_hash, root_of

SLIP_LIST_MAX = 64  # Refusals, and withdrawals. Four times a player's quota: more is a flood.

_HEAD_LABEL = b"blackjack head v1\n"
_SALT_LABEL = b"blackjack salt v1\n"
_LEFT_OUT_OF_A_REFUSAL = frozenset({"v", "table", "round_id", "player", "meta"})
_SETTLEMENT_FIELDS = ("currency", "staked", "payout", "lines", "meta")
_READ_ONLY_AT_THE_END = ("cause", "end", "prev", "round", "round_id", "seq", "table", "v")

# Events of other types change no entry, but for its hash of the head.
ENTRY_TYPES = frozenset(
    {"round_opened", "card_dealt", "hand_moved", "window_opened", "round_ended"}
    | {"bet_placed", "bet_cancelled", "bet_withdrawn", "action_taken", "player_settled"}
    | {"command_rejected"}
)


class SealedRound(NamedTuple):
    entry: bytes
    slips: dict[str, bytes]  # By player.
    leaves: list[bytes]  # The slips' hashes, sorted.


def head_hash(head: bytes) -> str:
    """What an entry shows of a head. The head itself keys the salts, so it stays secret."""
    return to_base64(sha256(_HEAD_LABEL + head).digest())


def head_entry(table: str, seq: int, time: int, head: bytes) -> bytes:
    """An entry for a table's events that no ended round covers."""
    return canonical(_position(table, seq, time, head))


class OpenRound:
    """What a round's entry and slips need of its events so far."""

    __slots__ = ("_cards", "_client_seeds", "_commitment", "_moves", "_prices", "_slips")

    def __init__(self, opened: Mapping[str, Any]) -> None:
        self._commitment = opened["commitment"]
        self._cards: list[tuple[str, str]] = []
        self._moves: list[tuple[str, str, str]] = []
        self._prices: dict[str, int | None] = {}
        self._slips: defaultdict[str, Json] = defaultdict(dict)  # By player.
        self._client_seeds: dict[str, str] = {}  # Of the bets that stand, in the order placed.

    def take(self, event: StoredEvent) -> None:
        """Note an event of the round. A type that is noted here must be in ENTRY_TYPES too."""
        match event["type"]:
            case "card_dealt":
                self._cards.append((event["hand"], event["card"]))
            case "action_taken":
                action: Json = {"hand": event["hand"], "action": event["action"]}
                if "ref" in event:
                    action["ref"], action["amount"] = event["ref"], event.get("amount")
                self._slips[event["player"]].setdefault("actions", []).append(action)
            case "window_opened":
                if event["kind"] == "surrender":
                    offers = event["hands"].items()
                    self._prices = {hand: offer.get("price") for hand, offer in offers}
            case "hand_moved":
                self._moves.append((event["hand"], event["move"], event["by"]))
            case "bet_placed":
                self._slips[event["player"]].setdefault("bets", []).append(_bet_of(event))
                self._client_seeds[event["player"]] = event["client_seed"]
            case "player_settled":
                _add_settlement(self._slips[event["player"]], event)
            case "bet_cancelled":
                for bet in self._slips[event["player"]].get("bets", ()):
                    if bet["id"] == event["bet"]:
                        bet["cancelled"] = True
                self._client_seeds.pop(event["player"], None)
            case "bet_withdrawn":
                _add_bounded(self._slips[event["player"]], "withdrawn", event["ref"])
            case "command_rejected":
                if player := (event.get("command") or {}).get("player"):
                    _add_bounded(self._slips[player], "refusals", _refusal_of(event))
            case "round_opened" | "round_ended":
                pass  # The constructor and `seal` read these.
            case (
                "window_closed"
                | "rules_changed"
                | "table_opened"
                | "table_shown"
                | "table_closing"
                | "table_closed"
                | "table_halted"
                | "table_resumed"
                | "command_repeated"
                | "command_stale"
            ):
                pass
            case _:
                assert_never(event)

    def seal(
        self, ended: Mapping[str, Any], line: bytes, mode: str, rules: Mapping[str, object]
    ) -> SealedRound:
        """Make the entry and the slips, given the round_ended event and its stored bytes."""
        head, slips = sha256(line).digest(), {}
        for player, slip in self._slips.items():
            salt = hmac.digest(head, _SALT_LABEL + player.encode(), "sha256")
            slip["v"], slip["player"], slip["salt"] = SLIP_VERSION, player, to_base64(salt)
            slips[player] = canonical(slip)
        leaves = sorted(map(leaf_hash, slips.values()))
        entry = _position(ended["table"], ended["seq"], ended["time"], head) | {
            "round": ended["round"],
            "round_id": ended["round_id"],
            "outcome": ended["outcome"],
            "mode": mode,
            "decks": rules["decks"],
            "commitment": self._commitment,
            "seed": ended.get("seed"),
            "mix": mix_of(self._client_seeds.values()).hex(),
            "cards": self._cards,
            "moves": self._moves,
            "prices": self._prices,
            "slips": len(leaves),
            "slips_root": to_base64(root_of(leaves)),
        }
        if signed_rules := rules_to_sign(rules):
            entry |= {"v": ENTRY_VERSION, "rules": signed_rules}
        return SealedRound(canonical(entry), slips, leaves)


def shortened(line: bytes) -> bytes:
    """Drop from an open round's event the longest fields that `OpenRound` does not read."""
    event = orjson.loads(line)
    for name in _READ_ONLY_AT_THE_END:
        event.pop(name, None)
    if "command" in event and event["type"] != "command_rejected":
        event["command"] = {"currency": event["command"].get("currency")}
    return b"%b" % orjson.dumps(event)  # The copy sheds the 4 KB that orjson reserves.


def seal_round(
    events: Iterable[Json], line: bytes, mode: str, rules: Mapping[str, object]
) -> SealedRound | None:
    """Seal a round from its events, or return None if they lack its opening.

    The last event is round_ended, and `line` is its stored bytes.
    """
    round_ = None
    for event in events:
        if event["type"] == "round_opened":
            round_ = OpenRound(event)
        elif round_ and event["type"] in ENTRY_TYPES:
            round_.take(typed(event))
    return round_.seal(event, line, mode, rules) if round_ else None


def read_entry(entry: bytes) -> Json:
    """Parse a round's or a head's entry, and check the fields that both have.

    Raises NotProven, or UpgradeNeeded.
    """
    try:
        fields: Json = orjson.loads(entry)
        check_entry_version(fields)
        numbers = (fields["v"], fields["seq"], fields["time"], fields.get("round", 0))
        is_sound = type(fields["table"]) is type(fields["head_hash"]) is str
    except (orjson.JSONDecodeError, TypeError, KeyError, AttributeError):
        is_sound = False
    if not (is_sound and all(type(each) is int and 0 <= each < 2**53 for each in numbers)):
        raise NotProven("it has an entry that is neither a round's nor a head's")
    return fields


def _position(table: str, seq: int, time: int, head: bytes) -> Json:
    return {
        "v": 1,
        "table": table,
        "seq": seq,
        "time": time,
        "head_hash": head_hash(head),
    }


def _bet_of(event: StoredBetPlaced) -> Json:
    return {
        "id": event["bet"],
        "stakes": event["stakes"],
        "client_seed": event["client_seed"],
        "currency": event.get("currency") or (event.get("command") or {}).get("currency"),
    }


def _refusal_of(event: StoredCommandRejected) -> Json:
    sent = {k: v for k, v in event["command"].items() if k not in _LEFT_OUT_OF_A_REFUSAL}
    return sent | {"reason": event["reason"], "time": event["time"]}


def _add_settlement(slip: Json, event: Mapping[str, Any]) -> None:
    settlement = {name: event[name] for name in _SETTLEMENT_FIELDS if name in event}
    if earlier := slip.get("settlement"):  # The player was paid twice, which the receipt must show.
        settlement["lines"] = earlier["lines"] + event["lines"]
    slip["settlement"] = settlement


def _add_bounded(slip: Json, name: str, value: object) -> None:
    if len(listed := slip.setdefault(name, [])) < SLIP_LIST_MAX:
        listed.append(value)
