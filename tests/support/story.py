"""A table with a stacked shoe, for tests that read as short stories."""

import itertools
import json

from blackjack.serve.runtime.intake import Refusal, read_command
from blackjack.serve.runtime.keys import Keyring, key_id_of
from blackjack.serve.runtime.tables import Tables
from blackjack_contracts.versions import DEFAULTS

KEY = bytes(range(32))


def write_key_file(path):
    key_id = key_id_of(KEY)
    path.write_text(json.dumps({"v": 1, "active": key_id, "keys": {key_id: KEY.hex()}}))
    return path


class Stacked(Keyring):
    def __init__(self, cards):
        super().__init__(KEY)
        self.cards = [card if len(card) == 2 else card + "S" for card in cards.split()]

    def shoe(self, round_, decks):
        return self.cards


class Story:
    """Each verb sends one command. `last` is its events, and `events` all so far."""

    def __init__(self, mode, seeds, rules, defaults=DEFAULTS):
        self.tables, self.defaults = Tables(seeds), defaults
        self.queued = None  # The broker's time for the next commands. A pipe has none.
        self.mode, self.time, self.is_just_restored = mode, 1_000_000, False
        self.events, self.lines, self.last = [], [], []
        self._ids = (f"c{number}" for number in itertools.count(1))
        self.open(**({"rules": rules} if rules else {}))

    def send(self, command):
        self.sent = {"id": next(self._ids), "table": "t"} | command
        envelope = read_command(json.dumps(self.sent).encode())
        assert not isinstance(envelope, Refusal), envelope
        envelope.time, envelope.waited_through_restore = self.time, self.is_just_restored
        envelope.queued, envelope.defaults = self.queued, self.defaults
        lines = self.tables.handle(envelope).lines
        self.last = [json.loads(line) for line in lines]
        self.lines += lines
        self.events += self.last
        return self

    def in_round(self, kind, **fields):
        return self.send({"type": kind, "round_id": self.round_id} | fields)

    def open(self, **fields):
        return self.send({"type": "open_table", "mode": self.mode, "currency": "EUR"} | fields)

    def close(self, **fields):
        return self.send({"type": "close_table"} | fields)

    def show(self, **fields):
        return self.send({"type": "show_table"} | fields)

    def void(self, **fields):
        return self.in_round("void_round", **fields)

    def bet(self, stakes, player="p", currency="EUR", **fields):
        return self.in_round("place_bet", player=player, currency=currency, stakes=stakes, **fields)

    def cancel(self, bet, player="p", **fields):
        return self.in_round("cancel_bet", player=player, bet=bet, **fields)

    def withdraw(self, ref, player="p", **fields):
        return self.in_round("withdraw", player=player, ref=ref, **fields)

    def set_rules(self, **rules):
        return self.send({"type": "set_rules", "rules": rules})

    def unset(self, *names):
        return self.send({"type": "set_rules", "unset": list(names)})

    def reopen(self):
        return self.send({"type": "reopen_table"})

    def expire(self, **fields):
        return self.in_round("expire", **{"window": self.window["window"]} | fields)

    def act(self, action, hand, player="p", **fields):
        usual = {"player": player, "hand": hand, "window": self.window["window"]}
        if action in ("double", "split", "insure") and "amount" not in fields:
            bet = [each for each in self.of("bet_placed") if each["player"] == player][-1]
            usual["amount"] = bet["stakes"][hand] // (2 if action == "insure" else 1)
        return self.in_round(action, **usual | fields)

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def state(self):
        return self.tables.by_id["t"]

    @property
    def round_id(self):
        return self.of("round_opened")[-1]["round_id"]

    @property
    def window(self):
        """The latest window."""
        return (self.of("window_opened") or [{"window": 1}])[-1]

    @property
    def types(self):
        return [event["type"] for event in self.last]

    @property
    def answer(self):
        """The last command's reason if it was rejected, or else its first event's type."""
        first = self.last[0]
        return first["reason"] if first["type"] == "command_rejected" else first["type"]

    def payouts(self, player="p"):
        settled = [each for each in self.of("player_settled") if each["player"] == player][-1]
        return [(line["kind"], line["hand"], line["payout"]) for line in settled["lines"]]


def single_table(cards=None, *, defaults=DEFAULTS, **rules):
    """With `defaults=1` it is a table as the releases up to 0.2.0 opened it."""
    return Story("single", Stacked(cards) if cards else Keyring(KEY), rules, defaults)


def live_table(cards=None, *, defaults=DEFAULTS, **rules):
    return Story("live", Stacked(cards) if cards else Keyring(KEY), rules, defaults)
