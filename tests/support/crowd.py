"""Seeded players who answer events with commands. They know the contract, and none of our code."""

from collections import Counter

ACTIONS = ("hit", "stand", "double", "split", "insure", "surrender", "decline")
LANES = dict.fromkeys(("place_bet", "cancel_bet", "withdraw"), "bets") | dict.fromkeys(
    ("open_table", "reopen_table", "set_rules", "close_table", "void_round"), "control"
)


def lane_of(command):
    return LANES.get(command["type"], "actions")


def money_in(command):
    return sum(command.get("stakes", {}).values()) + command.get("amount", 0)


class Crowd:
    """`silence` and `mischief` are chances: of no answer, and of something odd at each step."""

    def __init__(self, random, modes, *, rounds, bettors=3, silence=0.0, mischief=0.0, rules=None):
        self.random, self.modes, self.rounds = random, modes, rounds
        self.bettors, self.silence, self.mischief = bettors, silence, mischief
        self.rules = rules or {}  # By mode.
        self.played = Counter()  # Rounds that ended, by table.
        self._stakes = {table: {} for table in modes}  # By player, then hand.
        self._betting = set()  # Tables whose round we have bet on.
        self._count = 0

    @property
    def is_done(self):
        return not self._betting and all(self.played[table] >= self.rounds for table in self.modes)

    def opening(self):
        return [self._open(table) for table in self.modes]

    def react(self, event):
        if event["table"] not in self.modes:
            return []
        commands = getattr(self, "_on_" + event["type"], lambda _: [])(event)
        if commands and self.mischief and self.random.random() < self.mischief:
            commands.insert(self.random.randint(0, len(commands)), self._odd(event, commands))
        return commands

    def _on_round_opened(self, event):
        table = event["table"]
        self._stakes[table] = {}
        if self.played[table] >= self.rounds:
            return []
        self._betting.add(table)
        players = self.bettors if self.modes[table] == "live" else 1
        return [self._bet(event, f"{table}-p{number}") for number in range(players)]

    def _on_table_resumed(self, event):
        """The halted table may have refused every bet."""
        return [] if self._stakes[event["table"]] else self._on_round_opened(event)

    def _on_round_ended(self, event):
        self._betting.discard(event["table"])
        self.played[event["table"]] += 1
        return []

    def _on_table_closed(self, event):
        return [self._open(event["table"])]

    def _on_bet_placed(self, event):
        self._stakes[event["table"]][event["player"]] = dict(event["stakes"])
        if self.mischief and self.random.random() < self.mischief:
            return [self._in_round(event, "cancel_bet", player=event["player"], bet=event["bet"])]
        return []

    def _on_command_rejected(self, event):
        is_waited_for = event["reason"] == "too_soon" and not self._stakes[event["table"]]
        return [self._bet(event, event["command"]["player"])] if is_waited_for else []

    def _on_bet_cancelled(self, event):
        del self._stakes[event["table"]][event["player"]]
        return [self._bet(event, event["player"])] if self.random.random() < 0.5 else []

    def _on_action_taken(self, event):
        if event["action"] == "split":
            self._stakes[event["table"]][event["player"]][event["hand"] + "b"] = event["amount"]
        return []

    def _on_window_opened(self, event):
        return [
            self._action(event, player, hand, self.random.choice(offer["options"]), stake)
            for player, stakes in self._stakes[event["table"]].items()
            for hand, offer in event["hands"].items()
            if (stake := stakes.get(hand.removesuffix("a")))
            and self.random.random() >= self.silence
        ]

    def _command(self, table, kind, **fields):
        self._count += 1
        id_ = f"{self.random.getrandbits(96):024x}-{self._count:x}"
        return {"type": kind, "id": id_, "table": table, **fields}

    def _in_round(self, event, kind, **fields):
        return self._command(event["table"], kind, round_id=event["round_id"], **fields)

    def _open(self, table):
        mode = self.modes[table]
        rules = self.rules.get(mode, {})
        return self._command(
            table, "open_table", mode=mode, currency="EUR", rules=rules, by="lobby"
        )

    def _bet(self, event, player):
        random = self.random
        boxes, fewest = ("123", 1) if self.modes[event["table"]] == "live" else ("12345", 2)
        chosen = random.sample(boxes, random.randint(fewest, len(boxes)))
        stakes = {box: random.choice((100, 125, 500, 999, 2500)) for box in chosen}
        seed = f"{random.getrandbits(32):x}"
        fields = {"player": player, "currency": "EUR", "stakes": stakes, "client_seed": seed}
        return self._in_round(event, "place_bet", **fields)

    def _action(self, event, player, hand, action, stake):
        fields = {"window": event.get("window", 1), "player": player, "hand": hand}
        if action in ("double", "split", "insure"):
            fields["amount"] = stake // 2 if action == "insure" else stake
        return self._in_round(event, action, **fields)

    def _odd(self, event, commands):
        """A retry, a second try, a command that is probably illegal, or an operator's."""
        random, table = self.random, event["table"]
        model = random.choice(commands)
        if "round_id" not in event:
            return model
        player = model["player"]
        hand = random.choice(("1", "2", "3", "1a", "2b", "dealer"))
        choices = (
            lambda: model,
            lambda: model,
            lambda: self._command(table, model["type"], **_without(model, "type", "id", "table")),
            lambda: self._action(event, player, hand, random.choice(ACTIONS), 500),
            lambda: self._action(event, player, hand, random.choice(ACTIONS), 125),
            lambda: self._action(event, "stranger", hand, "decline", 0),
            lambda: self._bet(event, player) | {"currency": "USD"},
            lambda: self._bet(event, player) | {"stakes": {"1": 5, "2": 100}},
            lambda: self._bet(event, player) | {"stakes": {"7": 100}},
            lambda: self._bet(event, "latecomer"),
            lambda: self._in_round(event, "cancel_bet", player=player, bet="no-such-bet"),
            lambda: self._command(table, "show_table", player=player),
            lambda: self._in_round(event, "void_round", reason="a drill", by="operator"),
            lambda: self._command(table, "close_table", reason="a drill", by="operator"),
        )
        return random.choice(choices)()


def _without(command, *names):
    return {name: value for name, value in command.items() if name not in names}
