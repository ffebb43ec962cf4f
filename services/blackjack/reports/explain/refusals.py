"""A player's command that was refused or came late: what it asked, and why it did not count."""

from blackjack.common.amounts import format_money
from blackjack.reports.money import money_sent
from blackjack_contracts.fields import Json

_REASONS = {
    "wrong_currency": "the table does not play in that currency",
    "wrong_hands": "the table takes no bet on that choice of hands",
    "stake_out_of_range": "a stake was outside the table's limits",
    "already_bet": "the round had a bet of this player's already",
    "bets_closed": "the cards were dealt already",
    "table_full": "the table was full",
    "unknown_bet": "there was no such bet",
    "window_closed": "the time to answer was over",
    "not_asked": "nothing was asked about that hand",
    "already_answered": "that hand had its answer already",
    "not_allowed": "that move was not on offer",
    "wrong_amount": "the move takes another amount",
    "table_closed": "the table was closing",
    "table_halted": "the table was halted",
    "wrong_player": "the table is another player's",
    "round_limit": "the round's stakes had reached their limit",
    "expired": "the table read it after its time limit",
    "withdrawn": "it had been withdrawn",
    "too_soon": "it came sooner after the table's last bet than the rules allow",
    "in_play": "the cards were dealt already",
}


def refusal_of(event: Json, currency: str, *, is_late: bool, is_copy: bool) -> Json:
    """Return the fact that a page shows for a refused command.

    `currency` is that of the player's bet. `is_copy` says that the id has had an answer before.
    """
    command = event["command"]
    amount, kind = money_sent(command) or 0, str(command.get("type"))
    if is_copy or event["type"] == "command_repeated":
        why, is_owed = "changes nothing: that id had its answer already", False
    elif event["type"] == "command_rejected":
        reason = event["reason"]
        why, is_owed = f"is refused: {_REASONS.get(reason, reason.replace('_', ' '))}", True
    elif is_late:
        why, is_owed = "came after the round had ended", True
    else:  # A later copy may still be accepted.
        why, is_owed = "is ignored: too many were refused before it", False
    return {
        "type": "refused",
        "player": str(command["player"]),
        "id": event["cause"],
        "ask": kind.replace("_", " "),
        "hand": str(command.get("hand", "")),
        "amount": amount,
        "currency": str(command.get("currency", currency)),
        "why": why,
        "is_rejected": event["type"] == "command_rejected",  # A receipt lists only these.
        "is_owed": is_owed and amount > 0,
    }


def refusal_text(refusal: Json) -> str:
    hand = f" for hand {refusal['hand']}" if refusal["hand"] else ""
    money = format_money(refusal["amount"], refusal["currency"])
    brought = f" with {money}" if refusal["amount"] else ""
    owed = " Money taken for it is due back." if refusal["is_owed"] else ""
    asked = f"{refusal['player']}'s “{refusal['ask']}”{hand}{brought} (command {refusal['id']})"
    return f"{asked} {refusal['why']}.{owed}"
