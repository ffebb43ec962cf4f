"""Players, honest and not. The simulator and the storm of real processes both use them.

They reach the gateways through a `casino`, which sends each request to any replica:

    now()                             the time in milliseconds
    begin_session(player, currency)   a token, or None
    screen(token, game)               the screen's JSON, or "no_session", or None
    post(token, game, route, body)    the `answer` and the `command` of the checker's `Click`
"""

import asyncio
import itertools

from tests.gateway.simulator.checker import Click

GAMES = """
[games.solo]
mode = "single"
currency = "EUR"
rules = { decision_ms = 4000, currencies = { USD = { min_stake = 100, max_stake = 90000 } } }

[games.roma]
table = "roma"

[games.nowhere]
table = "never-opened"
"""
ROMA = {
    "bet_ms": 2500,
    "decision_ms": 2000,
    "currencies": {"USD": {"min_stake": 100, "max_stake": 90_000}},
}
OTHER = {"EUR": "USD", "USD": "EUR"}
FUNDED = ("double", "split", "insure")


class Player:
    def __init__(self, name, casino, chance, mischief, tricks, games=("solo", "roma")):
        """`mischief` is how likely each move is to be one of the `tricks`."""
        self.name, self.clicks, self.is_playing = name, [], True
        self._casino, self._chance, self._mischief = casino, chance, mischief
        self._ids = (f"click-{number}" for number in itertools.count())  # Alike for all players.
        self._tricks, self._games, self._tokens, self._made = tricks, games, {}, []

    async def play(self):
        """Play until `is_playing` is unset, and then wait for the requests under way."""
        chance = self._chance
        async with asyncio.TaskGroup() as self._tasks:
            game = chance.choice(self._games)
            while self.is_playing:
                await asyncio.sleep(chance.uniform(0.1, 0.9))
                currency = chance.choice(("EUR", "USD"))
                if not (round_ := await self._round(currency, game)):
                    continue
                if chance.random() < self._mischief:
                    await chance.choice(self._tricks)(self, currency, game, round_)
                elif move := self._move(currency, round_):
                    await self._click(game, *move)
                if not round_["bet"] and chance.random() < 0.15:
                    game = chance.choice(self._games)

    async def races_a_copy(self, currency, game, round_):
        if move := self._move(currency, round_):
            await asyncio.gather(*(self._click(game, *move) for _ in range(3)))

    async def races_another_id(self, currency, game, round_):
        moves = [self._move(each, round_) for each in (currency, OTHER[currency])]
        await asyncio.gather(*(self._click(game, *move) for move in moves if move))

    async def repeats_an_old_request(self, *_):
        if self._made:
            await self._click(*self._chance.choice(self._made))

    async def reuses_an_id(self, currency, game, round_):
        if self._made:
            old_game, old_currency, route, old = self._chance.choice(self._made)
            await self._click(old_game, OTHER[old_currency], route, old)
            await self._click(game, currency, "bets", self._bet(round_, old["id"]))

    async def acts_in_the_other_currency(self, currency, game, round_):
        if move := self._move(currency, round_):
            await self._click(game, OTHER[move[0]], *move[1:])

    async def names_another_table(self, currency, game, round_):
        other = self._chance.choice(("nowhere", "roma" if game == "solo" else "solo"))
        await self._click(other, currency, "bets", self._bet(round_))

    async def takes_the_bet_back(self, currency, game, round_):
        await self._click(game, currency, "cancel", self._body(round_))

    async def changes_currency_under_a_double(self, currency, game, round_):
        """The double is paid for in one currency, and should meet a live bet in the other."""
        if round_["bet"] or round_["hands"]:
            return
        stakes = {"stakes": dict.fromkeys("123", 500)}
        await self._click(game, currency, "bets", self._bet(round_) | stakes)
        for hand, action in [("1", "split"), ("1", "insure"), ("1", "double"), ("2", "double")]:
            early = self._body(round_) | {"window": 2, "hand": hand, "action": action}
            self._tasks.create_task(self._click(game, currency, "actions", early))
        await asyncio.sleep(0.1)
        await self._click(game, currency, "cancel", self._body(round_))
        await self._click(game, OTHER[currency], "bets", self._bet(round_) | stakes)

    def _move(self, currency, round_):
        """An honest move, as its currency, route and body, or None if nothing is asked."""
        bet, window = round_["bet"], round_["window"]
        if not bet:
            return None if round_["hands"] else (currency, "bets", self._bet(round_))
        own = {wager["hand"] for wager in bet["wagers"]} - set(bet["answered"])
        if not (hands := sorted(own & set(window["hands"] if window else ()))):
            return None
        options = window["hands"][hands[0]]["options"]
        (action,) = self._chance.choices(options, [4 if each in FUNDED else 1 for each in options])
        answer = {"window": window["window"], "hand": hands[0], "action": action}
        return bet["currency"], "actions", self._body(round_) | answer

    def _bet(self, round_, id_=None):
        # One is below the table's limit, and one may be above the balance.
        amounts = self._chance.choices((100, 501, 2000, 5, 70_000), (8, 8, 8, 1, 1), k=2)
        body = self._body(round_, id_) | {"stakes": dict(zip("12", amounts, strict=True))}
        return body | {"client_seed": f"{self.name} {body['id']}"}

    def _body(self, round_, id_=None):
        return {"id": id_ or next(self._ids), "round_id": round_["round_id"]}

    async def _round(self, currency, game):
        token = await self._token(currency)
        screen = token and await self._casino.screen(token, game)
        if screen == "no_session":
            self._tokens = {key: each for key, each in self._tokens.items() if each != token}
            return None
        return screen and screen["round"]

    async def _token(self, currency):
        """A player has two sessions in each currency."""
        key = currency, self._chance.randrange(2)
        token = self._tokens.get(key) or await self._casino.begin_session(self.name, currency)
        self._tokens[key] = token
        return token

    async def _click(self, game, currency, route, body, tries=2):
        """Without a clear answer the player goes on, and may repeat the request meanwhile."""
        if not (token := await self._token(currency)):
            return
        self._made.append((game, currency, route, body))

        async def post():
            began = self._casino.now()
            answer, command = await self._casino.post(token, game, route, body)
            times = began, self._casino.now()
            self.clicks.append(Click(self.name, currency, route, body, *times, answer, command))
            if answer in (None, "pending", "unavailable") and tries and self._chance.random() < 0.5:
                await asyncio.sleep(0.5)
                await self._click(game, currency, route, body, tries - 1)

        await asyncio.wait([self._tasks.create_task(post())], timeout=2)


TRICKS = (
    Player.races_a_copy,
    Player.races_another_id,
    Player.repeats_an_old_request,
    Player.reuses_an_id,
    Player.acts_in_the_other_currency,
    Player.names_another_table,
    Player.takes_the_bet_back,
)


def new_players(casino, chance):
    switching = [Player.changes_currency_under_a_double]
    return [
        Player("honest", casino, chance, 0, ()),
        Player("careless", casino, chance, 0.15, TRICKS),
        Player("cheat", casino, chance, 0.6, TRICKS),
        Player("switcher", casino, chance, 0.8, switching, games=["roma"]),
    ]
