"""A player's command that was refused or came late: what it asked, and why it did not count."""

from blackjack.reports.explain.phrases import Money, Phrase, name_of, say, sentences
from blackjack.reports.money import money_sent
from blackjack_contracts.fields import Json

_NOT_REJECTED = ("repeated", "late", "ignored")  # Any other `why` is the reason for a rejection.


def refusal_of(event: Json, currency: str, *, is_late: bool, is_copy: bool) -> Json:
    """Return the fact that a page shows for a refused command.

    `currency` is that of the player's bet. `is_copy` says that the id has had an answer before.
    """
    command = event["command"]
    amount = money_sent(command) or 0
    if is_copy or event["type"] == "command_repeated":
        why, is_owed = "repeated", False
    elif event["type"] == "command_rejected":
        why, is_owed = event["reason"], True
    elif is_late:
        why, is_owed = "late", True
    else:  # A later copy may still be accepted.
        why, is_owed = "ignored", False
    return {
        "type": "refused",
        "player": str(command["player"]),
        "id": event["cause"],
        "ask": str(command.get("type")),
        "hand": str(command.get("hand", "")),
        "amount": amount,
        "currency": str(command.get("currency", currency)),
        "why": why,
        "is_rejected": event["type"] == "command_rejected",  # A receipt lists only these.
        "is_owed": is_owed and amount > 0,
    }


def tell_refusal(refusal: Json) -> Phrase:
    form = ("hand" if refusal["hand"] else "plain") + ("_amount" if refusal["amount"] else "")
    command = say(
        f"command.other.{form}",
        player=refusal["player"],
        ask=name_of("ask", refusal["ask"]),
        hand=refusal["hand"],
        amount=Money(refusal["amount"], refusal["currency"]),
        id=refusal["id"],
    )
    if (why := refusal["why"]) in _NOT_REJECTED:
        said = say(f"refusal.{why}", command=command)
    else:
        said = say("refusal.rejected", command=command, reason=name_of("reason", why))
    return sentences(said, say("refusal.owed")) if refusal["is_owed"] else said
