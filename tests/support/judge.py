"""A separate checker of a record. It knows the contract and the rules, and none of our code.

It is given every command that was sent, every event's bytes, and the dead letters.
"""

import hmac
import itertools
import json
import re
from base64 import b64encode
from collections import Counter, defaultdict
from hashlib import sha256

import rfc8785

from tests.support.crowd import money_in

ACCEPTED = ("bet_placed", "action_taken")


def judge(commands, lines, dead_letters=(), *, all_ended=True, first_defaults=False):
    """Raises unless the chains are whole, the cards fair, and each cent released exactly once.

    `first_defaults` says that a release up to 0.2.0 opened the tables.
    """
    tables = defaultdict(list)
    for line in lines:
        tables[json.loads(line)["table"]].append(line)
    wallet = Wallet(commands)
    for own_lines in tables.values():
        events = check_chain(own_lines)
        _check_rules(events, first_defaults)
        _check_pace(events)
        for config, round_ in _rounds(events):
            if round_[-1]["type"] == "round_ended":
                _check_round(config, round_)
            elif all_ended:
                assert not _standing_bets(round_), f"table {round_[0]['table']} is stuck"
        wallet.read(events)
    wallet.read_dead_letters(dead_letters)
    if all_ended:
        wallet.check_nothing_is_held()
    return wallet


def check_chain(lines):
    head, time, cause, events = "0" * 64, 0, None, []
    for seq, line in enumerate(lines, 1):
        event = json.loads(line)
        assert (event["seq"], event["prev"]) == (seq, head), f"a gap or a fork at {line}"
        assert event["time"] >= time
        assert ("command" in event) == (cause is None), f"half a command at {line}"
        assert event["cause"] == (cause or event["command"]["id"])
        head, time = sha256(line).hexdigest(), event["time"]
        cause = None if event.get("end") else event["cause"]
        events.append(event)
    assert cause is None, "the record ends inside a command"
    return events


def check_canonical(lines):
    for line in lines:
        assert line == rfc8785.dumps(json.loads(line))


class Wallet:
    """Takes each command's money, and releases it as the contract's Money section says."""

    def __init__(self, commands):
        self.commands = {command["id"]: command for command in commands if money_in(command)}
        self.released = {}
        self.answers = {}
        self._given_up = set()
        self._ended, self._opened = set(), set()

    def read(self, events):
        for event in events:
            kind, cause = event["type"], event["cause"]
            if "command" in event and kind in (*ACCEPTED, "command_rejected"):
                self._answered(cause, kind)
            if kind == "bet_withdrawn":
                self._withdrawn(event)
            elif kind == "bet_cancelled":
                self._release(event["bet"], sum(event["stakes"].values()))
            elif kind == "player_settled":
                self._pay(event)
            elif kind == "round_opened":
                self._opened.add(event["round_id"])
            elif kind == "round_ended":
                self._ended.add(event["round_id"])

    def read_dead_letters(self, letters):
        no_table = {letter.get("id") for letter in letters if letter["reason"] == "unknown_table"}
        for id_ in no_table & self.commands.keys():
            if id_ not in self.answers:
                self._release(id_, money_in(self.commands[id_]))

    def check_nothing_is_held(self):
        for id_, command in self.commands.items():
            if id_ not in self.released:
                assert id_ not in self.answers, f"{id_} was accepted and never settled"
                is_open = command["round_id"] in self._opened - self._ended
                assert not is_open, f"{id_} was never answered"
                self.released[id_] = money_in(command)

    def _answered(self, id_, kind):
        if id_ in self.commands:
            assert id_ not in self.answers, f"{id_} was {self.answers[id_]}, and then {kind}"
            self.answers[id_] = kind
            if id_ in self._given_up:
                assert kind == "command_rejected", f"{id_} was withdrawn, and then {kind}"
            elif kind == "command_rejected":
                self._release(id_, money_in(self.commands[id_]))

    def _withdrawn(self, event):
        ref = event["ref"]
        held = self.commands.get(ref, {})
        if all(held.get(name) == event[name] for name in ("table", "round_id", "player")):
            if ref not in self.released:
                assert ref not in self.answers, f"{ref} was withdrawn while it was in play"
                self._release(ref, money_in(held))
            self._given_up.add(ref)

    def _pay(self, settled):
        stakes, payouts = Counter(), Counter()
        for line in settled["lines"]:
            stakes[line["ref"]] += line["stake"]
            payouts[line["ref"]] += line["payout"]
        assert (settled["staked"], settled["payout"]) == (stakes.total(), payouts.total())
        for ref, stake in stakes.items():
            command = self.commands[ref]
            assert (stake, settled["player"]) == (money_in(command), command["player"])
            assert self.answers[ref] in ACCEPTED
            if command["type"] == "place_bet":
                assert settled["currency"] == command["currency"]
                assert settled.get("meta") == command.get("meta")
            self._release(ref, payouts[ref])

    def _release(self, id_, amount):
        assert id_ not in self.released, f"{id_} was released twice"
        self.released[id_] = amount


def _check_rules(events, first_defaults):
    """A table has each rule that was named, and keeps each that was neither named nor unset."""
    rules = None
    for event in _of(events, "table_opened", "rules_changed"):
        command, found = event["command"], _less_prices(event["rules"])
        named = {name: v for name, v in (command.get("rules") or {}).items() if v is not None}
        if command["type"] == "open_table" and first_defaults:
            rules = found
        elif rules is None:
            rules = found | ({"on_silence": "chart"} if event["mode"] == "single" else {})
        rules = {name: v for name, v in rules.items() if name not in (command.get("unset") or ())}
        rules = _less_prices(rules | named)
        assert found == rules, f"{command} gave other rules: {found}"


def _less_prices(rules):
    return {name: v for name, v in rules.items() if name != "surrender_prices" and v != {}}


def _check_pace(events):
    least_ms = last_bet = not_before = None
    for event in events:
        kind, arrival = event["type"], event.get("queued", event["time"])
        if kind in ("table_opened", "rules_changed"):
            least_ms = event["rules"].get("min_round_ms")
        if kind == "table_opened":
            last_bet = not_before = None
        elif kind == "round_opened":
            due = least_ms and (not_before if last_bet is None else last_bet + least_ms)
            assert event.get("not_before") == due, f"{event} should have the not_before {due}"
            last_bet, not_before = None, due
        elif kind == "bet_placed":
            assert arrival >= (not_before or 0), f"{event} was too soon"
            last_bet = arrival
        elif kind == "command_rejected" and event["reason"] == "too_soon":
            assert arrival < not_before, f"{event} was in time"


def _rounds(events):
    config, coming, round_ = None, None, []
    for event in events:
        if event["type"] == "rules_changed":
            coming = config | {"rules": event["rules"]}
        if event["type"] == "table_opened":
            config = event
        elif event["type"] == "round_opened" or round_:
            round_.append(event)
        if event["type"] == "round_ended":
            yield config, round_
            config, coming, round_ = coming or config, None, []
    if round_:
        yield config, round_


def _of(events, *kinds):
    return [event for event in events if event["type"] in kinds]


def _standing_bets(round_):
    cancelled = {event["bet"] for event in _of(round_, "bet_cancelled")}
    return [bet for bet in _of(round_, "bet_placed") if bet["bet"] not in cancelled]


def _check_limits(config, round_):
    rules, staked = config["rules"], Counter()
    limits = {config["currency"]: rules} | rules.get("currencies", {})
    for placed in _standing_bets(round_):
        bet = placed["command"]
        own, stakes = limits[bet["currency"]], bet["stakes"].values()
        staked[bet["currency"]] += sum(stakes)
        assert own["min_stake"] <= min(stakes) and max(stakes) <= own["max_stake"]
        assert staked[bet["currency"]] <= own.get("max_round_stake", 2**53)
        assert bet["player"] == rules.get("player", bet["player"])
        assert config["mode"] == "live" or placed["time"] <= bet.get("valid_until", 2**53)


def _check_round(config, round_):
    _check_limits(config, round_)
    ended, dealt = round_[-1], _of(round_, "card_dealt")
    if "seed" in ended:
        seed = bytes.fromhex(ended["seed"])
        assert sha256(seed).hexdigest() == round_[0]["commitment"]
        client_seeds = [bet["client_seed"] for bet in _standing_bets(round_)]
        cards = shuffle(seed, client_seeds, config["rules"]["decks"], len(dealt))
        assert [event["card"] for event in dealt] == cards
    hands, is_silent = defaultdict(list), False
    by_the_chart = config["rules"].get("on_silence") == "chart"
    for event in round_:
        if event["type"] == "window_opened":
            assert not (is_silent and by_the_chart), f"{event} asks after a silent hand"
            is_silent = event["kind"] == "turn"  # Until the player answers.
        elif event["type"] == "action_taken":
            is_silent = False
        elif event["type"] == "card_dealt":
            hands[event["hand"]].append(event["card"])
        elif event["type"] == "hand_moved" and is_silent:
            due = _silent_move(hands[event["hand"]], hands["dealer"], by_the_chart)
            assert (event["move"], event["by"]) == due, f"a silent hand's {event} should be {due}"
        elif event["type"] == "hand_moved" and event["move"] == "split":
            first, second = hands.pop(event["hand"])
            hands[event["hand"] + "a"], hands[event["hand"] + "b"] = [first], [second]
    actions = _of(round_, "action_taken")
    sold = {(each["player"], each["hand"]) for each in actions if each["action"] == "surrender"}
    for settled in _of(round_, "player_settled"):
        for line in settled["lines"]:
            if ended["outcome"] == "void":
                due = line["stake"]
            else:
                due = _due(config, line, hands, (settled["player"], line["hand"]) in sold)
            assert line["payout"] == due, f"{line} should pay {due}"


def _silent_move(cards, dealer, by_the_chart):
    total, shown = _total(cards), _total(dealer)
    if total == 21:
        return "stand", "rule"
    if _total([*cards, "T"]) == total:  # Only a soft hand keeps its total when it draws a ten.
        stands_from = 18 if shown <= 8 else 19
    else:
        stands_from = 17 if shown >= 7 else 13 if shown <= 3 else 12
    return "hit" if by_the_chart and total < stands_from else "stand", "expiry"


def _due(config, line, hands, surrendered):
    stake, dealer = line["stake"], hands["dealer"]
    dealer_has_blackjack = len(dealer) == 2 and _total(dealer) == 21
    assert _total(dealer) >= 17 > _total(dealer[:-1])
    if line["kind"] == "insurance":
        return 3 * stake if dealer_has_blackjack else 0
    cards = hands[line["hand"]]
    total = _total(cards)
    if surrendered:
        shown = "T" if dealer[0][0] in "JQK" else dealer[0][0]
        return stake * config["rules"]["surrender_prices"][str(total)][shown] // 10_000
    if total == 21 and len(cards) == 2 and line["hand"].isdigit():
        return stake if dealer_has_blackjack else stake + stake * 3 // 2
    if total > 21 or dealer_has_blackjack or total < _total(dealer) <= 21:
        return 0
    return stake if total == _total(dealer) else 2 * stake


def _total(cards):
    values = [min("A23456789TJQK".index(card[0]) + 1, 10) for card in cards]
    return sum(values) + (10 if 1 in values and sum(values) <= 11 else 0)


def shuffle(seed, client_seeds, decks, count):
    mix = sha256(b"".join(sha256(text.encode()).digest() for text in client_seeds)).digest()
    blocks = (hmac.digest(seed, mix + i.to_bytes(4), "sha256") for i in itertools.count())
    words = (int.from_bytes(block[at : at + 4]) for block in blocks for at in range(0, 32, 4))
    shoe = [rank + suit for suit in "CDHS" for rank in "A23456789TJQK"] * decks
    for k in range(count):
        n = len(shoe) - k
        other = k + next(word for word in words if word < 2**32 - 2**32 % n) % n
        shoe[k], shoe[other] = shoe[other], shoe[k]
    return shoe[:count]


def check_no_secret(keys, lines, *hiding_places):
    """No key is anywhere, and no seed is anywhere but in its own round_ended."""
    events = {line: json.loads(line) for line in lines}
    commitments = {event["commitment"] for event in events.values() if "key_id" in event}
    assert commitments
    revealing = {line for line, event in events.items() if event["type"] == "round_ended"}
    for text in (*hiding_places, *(line for line in lines if line not in revealing)):
        for key in keys:
            for form in (key, key.hex().encode(), repr(key)[2:-1].encode(), b64encode(key)):
                assert form not in text, "a key has leaked"
        for digits in re.findall(rb"(?=([0-9a-f]{64}))", text):
            as_commitment = sha256(bytes.fromhex(digits.decode())).hexdigest()
            assert as_commitment not in commitments, "a seed has leaked"
