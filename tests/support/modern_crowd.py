"""Crowds that use all that release 0.1.0 lacked. They too know none of our code."""

from tests.support.crowd import Crowd

YEN = {"JPY": {"min_stake": 100, "max_stake": 2500, "max_round_stake": 6000}}
RULE_CHANGES = (
    {"decks": 4},
    {"decks": 8, "max_stake": 2500},
    {"max_round_stake": 13_000},
    {"currencies": YEN},
    {"min_stake": 9_000_000},
    {"surrender_margin": 50},
)
LATER_CHANGES = (
    {"rules": {"on_silence": "stand"}},
    {"rules": {"on_silence": "chart", "max_round_stake": 14_000}},
    {"rules": {"min_round_ms": 1500}},
    {"rules": {"min_round_ms": 9000}, "unset": ["player"]},
    {"unset": ["min_round_ms", "max_round_stake"]},
)
PACE_MS = 6000


class ModernCrowd(Crowd):
    def _on_table_closed(self, event):
        if self.random.random() < 0.5:
            return [self._command(event["table"], "reopen_table", by="lobby")]
        return super()._on_table_closed(event)

    def _on_bet_withdrawn(self, event):
        return [] if self._stakes[event["table"]] else [self._plain_bet(event, event["player"])]

    def _on_command_rejected(self, event):
        """So that no round waits for ever for a bet."""
        could_pass = event["reason"] in ("round_limit", "wrong_currency", "too_soon")
        if could_pass and "player" in event["command"] and not self._stakes[event["table"]]:
            return [self._plain_bet(event, event["command"]["player"])]
        return []

    def _open(self, table):
        command = super()._open(table)
        own = {"player": f"{table}-p0"} if self.modes[table] == "single" else {}
        return command | {"rules": command["rules"] | own | {"currencies": YEN}}

    def _plain_bet(self, event, player):
        table = event["table"]
        player = f"{table}-p0" if self.modes[table] == "single" else player
        return super()._bet(event, player) | {"stakes": {"1": 100, "2": 100}}

    def _bet(self, event, player):
        random, bet = self.random, super()._bet(event, player)
        if random.random() < 0.3:
            bet["currency"] = "JPY"
        if random.random() < 0.5:
            bet["meta"] = {"brand": random.choice("ab"), "ticket": f"T{bet['id'][:8]}"}
        if random.random() < 0.4:
            bet["valid_until"] = event["time"] + random.choice((0, 3000, 10**7, 10**7))
        return bet

    def _odd(self, event, commands):
        random, model = self.random, self.random.choice(commands)
        if "round_id" not in event or random.random() < 0.5:
            return super()._odd(event, commands)
        if random.random() < 0.35:
            return self._command(event["table"], "set_rules", rules=random.choice(RULE_CHANGES))
        mistake = random.choice(({}, {}, {}, {"player": "stranger"}, {"round_id": "gone"}))
        return self._in_round(event, "withdraw", player=model["player"], ref=model["id"]) | mistake


class PacedCrowd(ModernCrowd):
    """It also uses what release 0.2.0 lacked: pacing, `unset`, and reopening with few rules."""

    def _open(self, table):
        command = super()._open(table)
        paced = {"min_round_ms": PACE_MS} if self.modes[table] == "single" else {}
        return command | {"rules": command["rules"] | paced}

    def _on_table_closed(self, event):
        [command] = super()._on_table_closed(event)
        if command["type"] == "open_table":
            command["rules"] = self.random.choice((command["rules"], None, {"decks": 5}))
        return [command]

    def _on_bet_placed(self, event):
        commands, chance = super()._on_bet_placed(event), self.random.random()
        if chance < self.mischief:
            change = self.random.choice(LATER_CHANGES)
            commands.append(self._command(event["table"], "set_rules", **change))
        elif chance < 2 * self.mischief:
            commands.append(self._command(event["table"], "close_table"))
        return commands

    def _odd(self, event, commands):
        of_players = [command for command in commands if "player" in command]
        return super()._odd(event, of_players) if of_players else commands[0]
