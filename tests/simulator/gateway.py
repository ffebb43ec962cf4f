"""A careless gateway with a true wallet: the money helper, and a withdrawal for any old hold."""

import json

from blackjack_contracts import DeadLetter, RoundEnded, money, parse_command, parse_event
from tests.support.crowd import money_in

PATIENCE_SECONDS = 20
# Each takes the money, and then can never send the command so that a table reads it.
MISTAKES = (
    lambda text: text.replace('"type"', '"tip": 1, "type"'),
    lambda text: text.replace('"type"', '"client_seed": "a\\ud83c", "type"'),
    lambda text: "\0\0\0\0\7" + text,
    lambda text: "",
)


class Gateway:
    def __init__(self, world, carelessness):
        self._world, self._carelessness = world, carelessness
        self.held, self.released, self.mangled = {}, {}, {}
        self._since = {}

    def take(self, command):
        id_, random = command["id"], self._world.random
        if money_in(command) and id_ not in self._since:
            self.held[id_], self._since[id_] = parse_command(json.dumps(command)), self._world.now
            if random.random() < self._carelessness:
                self.mangled[id_] = random.choice(MISTAKES)(json.dumps(command)).encode()

    def read(self, line, *, is_event):
        message = parse_event(line) if is_event else DeadLetter.model_validate_json(line)
        ids = list(self.held) if isinstance(message, RoundEnded) else money.ids_named_by(message)
        for id_ in ids:
            if id_ in self.held and (release := money.release(self.held[id_], message)):
                self.released[id_] = release.amount
                del self.held[id_]

    def late_bets(self, event):
        """For a round whose end the wallet has already read."""
        if event["type"] == "round_ended" and self._world.random.random() < 4 * self._carelessness:
            bet = {"type": "place_bet", "id": f"late-{event['round_id']}", "player": "slow"}
            place = {"table": event["table"], "round_id": event["round_id"]}
            yield bet | place | {"currency": "EUR", "stakes": {"1": 100, "2": 100}}

    def withdrawals(self):
        now = self._world.now
        for id_, held in self.held.items():
            if self._since[id_] + PATIENCE_SECONDS < now:
                self._since[id_] = now
                named = {"table": held.table, "round_id": held.round_id, "player": held.player}
                yield {"type": "withdraw", "id": f"w-{now:.2f}-{id_}", "ref": id_, **named}
