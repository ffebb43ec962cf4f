"""What the table says to the player."""

from blackjack.common.amounts import format_money
from blackjack.common.wording import listed
from blackjack.playground.play.money import NextBet
from blackjack.playground.play.scene import ENTER
from blackjack_contracts import Rules
from blackjack_contracts.client import Decision
from blackjack_contracts.events import PlayerSettled
from blackjack_contracts.fields import Option, WindowKind

_TURN_KEYS: dict[Option, str] = {"hit": "h", "stand": "s", "double": "d", "split": "p"}


def question(decision: Decision, currency: str) -> str:
    hand, stake = decision.hand, format_money(decision.stake, currency)
    match decision.kind:
        case "insurance":
            return f"The dealer shows an ace. Insure hand {hand}? It pays 2 to 1 on a blackjack."
        case "double":
            return f"The croupier doubles hand {hand}, for one more card. Double your stake too?"
        case "split":
            return f"The croupier splits hand {hand}. Back the second half too?"
        case "surrender":
            offer = format_money(decision.surrender_pays or 0, currency)
            return f"The bank offers {offer} for your {stake} on hand {hand}."
    return f"Your move on hand {hand}."


def choice(decision: Decision, option: Option, currency: str) -> tuple[str, str]:
    """Return the key that chooses an option, and what the screen says that it does."""
    if option == "decline":
        return "n", "play on" if decision.kind == "surrender" else "no"
    key = _TURN_KEYS[option] if decision.kind == "turn" else "y"
    if option == "surrender":
        return key, f"surrender for {format_money(decision.surrender_pays or 0, currency)}"
    if (cost := decision.cost(option)) is None:
        return key, option
    return key, f"{option} ({format_money(cost, currency)})"


def bet_question(bet: NextBet, balance: int, currency: str) -> tuple[str, dict[str, str]]:
    """Return the question and its keys. Enter is among them only if the bet can be placed."""
    keys = {f"1-{bet.boxes[-1]}": "hands", "+/-": "stake"}
    if len(bet.chosen) < bet.fewest:
        return f"Choose at least {'one hand' if bet.fewest == 1 else 'two hands'}.", keys
    stake, total = format_money(bet.stake, currency), format_money(bet.total, currency)
    if bet.total > balance:
        return f"{total} is more than your balance. Lower the stake, or drop a hand.", keys
    hands = listed(list(bet.stakes))
    where = f"each of hands {hands}: {total}" if len(bet.stakes) > 1 else f"hand {hands}"
    return f"Bet {stake} on {where}.", keys | {ENTER.capitalize(): "bet"}


def time_ran_out(kind: WindowKind, rules: Rules) -> str:
    if kind == "turn" and rules.on_silence == "chart":
        return "Time ran out: the chart played."
    return "Time ran out."


def result(settled: PlayerSettled) -> str:
    gain = settled.payout - settled.staked
    verdict = f"you {'win' if gain > 0 else 'lose'} {format_money(abs(gain), settled.currency)}"
    text = f"Round {settled.round}: {verdict if gain else 'you break even'}"
    if cover := [line for line in settled.lines if line.kind == "insurance"]:
        net = sum(line.payout - line.stake for line in cover)
        text += f" (insurance {format_money(net, settled.currency, signed=True)})"
    return text + "."
