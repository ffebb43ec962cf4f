"""The two games that `up` offers."""

from blackjack.playground.bots import CURRENCY
from blackjack_contracts import OpenTable, RuleChoices
from blackjack_contracts.client.table import new_id

SINGLE, LIVE = "solo", "roma"
BET_MS = 12_000
STAKE_MAX = 20_000  # A fifth of a new player's play money.

GAMES_FILE = f"""\
# 'blackjack up' writes this file anew at each start.

[games.{SINGLE}]
mode = "single"
currency = "{CURRENCY}"
rules = {{ max_stake = {STAKE_MAX} }}

[games.{LIVE}]
table = "{LIVE}"
"""


def live_opening() -> OpenTable:
    """The command that opens the live table. It is refused, harmlessly, if that table is open."""
    rules = RuleChoices(bet_ms=BET_MS, max_stake=STAKE_MAX)
    return OpenTable(id=new_id(), table=LIVE, mode="live", currency=CURRENCY, rules=rules, by="up")
