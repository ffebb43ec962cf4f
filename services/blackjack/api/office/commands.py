"""What became of a command and of its money, in words for a support agent.

The office reads the tables' record and not the wallet's. So it says what is due, by the wallet's
rule, and never that a wallet has paid it.
"""

from typing import NamedTuple, assert_never

from blackjack.api import queries, views
from blackjack.api.answers import CommandState, Refused
from blackjack.api.routes import Backing
from blackjack.common.amounts import format_money
from blackjack.reports.explain.phrases import name_of
from blackjack.reports.money import as_currency, money_sent
from blackjack_contracts.fields import Json


class Verdict(NamedTuple):
    label: str
    tone: str  # It is good, warn, bad, open or plain, as in office.css.
    sentence: str


class Told(NamedTuple):
    id: str
    table: str
    time: int
    ask: str
    player: str | None
    round_id: str | None  # The round that it names, if the record has that round at its table.
    money: str | None
    meta: Json
    about: str | None  # The id of the command that it cancels or withdraws.
    verdict: Verdict


def tell_command(backing: Backing, table_id: str, id_: str) -> Told | None:
    with backing.database.snapshot() as connection:
        seq = queries.answer_seq(connection, table_id, id_)
    return tell_answer(backing, table_id, seq) if seq else None


def tell_answer(backing: Backing, table_id: str, seq: int) -> Told:
    """Tell the command that the table answered with this event."""
    with backing.database.snapshot() as connection:
        answer = queries.event_at(connection, views.find_table(connection, table_id), seq)
        command = answer["command"] or {}
        named = command.get("round_id")
        round_ = queries.round_by_id(connection, named) if named else None
    round_ = round_ if round_ and round_.table_id == table_id else None
    state = views.command_state(backing.database, backing.folds, table_id, answer["cause"], None)
    money = _money_of(backing, command, state.currency, round_ and round_.round_id)
    if state.seq != seq:
        verdict = Verdict("Copy", "plain", "This id has another answer, and that one counts.")
    else:
        verdict = _verdict(answer, state, money, is_void=bool(round_ and round_.outcome == "void"))
    return Told(
        id=answer["cause"],
        table=table_id,
        time=answer["time"],
        ask=str(command.get("type")).replace("_", " "),
        player=command.get("player"),
        round_id=round_ and round_.round_id,
        money=money,
        meta=command.get("meta") or {},
        about=command.get("bet") or command.get("ref"),
        verdict=verdict,
    )


def _money_of(
    backing: Backing, command: Json, currency: str | None, round_id: str | None
) -> str | None:
    """A double, a split or insurance names no currency. It is that of the player's bet."""
    if not (amount := money_sent(command)):
        return None
    currency = currency or as_currency(command.get("currency"))
    if not currency and round_id:
        try:
            bet = views.one_round(backing.database, backing.folds, round_id, command["player"]).bet
            currency = bet.currency if bet else None
        except Refused:  # The table was reserved for another player.
            pass
    return format_money(amount, currency) if currency else f"{amount:,} minor units"


def _verdict(answer: Json, state: CommandState, money: str | None, *, is_void: bool) -> Verdict:
    match state.state:
        case "settled":
            return _settled(state, is_void=is_void)
        case "in_play":
            return Verdict("In play", "open", f"Its {money} is staked on a round that is not over.")
        case "cancelled":
            said = f"The bet was taken back before the deal, so its {money} is due back."
            return Verdict("Taken back", "plain", said)
        case "refused":
            return _refused(answer, state, money)
        case "done" | "unknown":
            return Verdict("Accepted", "plain", _accepted(answer["type"]))
        case _:
            assert_never(state.state)


def _settled(state: CommandState, *, is_void: bool) -> Verdict:
    staked, payout, currency = state.staked or 0, state.payout or 0, state.currency or ""
    stake, paid, net = (format_money(n, currency) for n in (staked, payout, abs(payout - staked)))
    if is_void:
        return Verdict("Void", "plain", f"Its round was called off, so {paid} is due back.")
    if payout == 0:
        return Verdict("Lost", "bad", f"It staked {stake} and lost, so nothing is due.")
    said = f"It staked {stake}, and {paid} is due to the player"
    if payout > staked:
        return Verdict("Won", "good", f"{said}: the stake, and a win of {net}.")
    if payout < staked:
        return Verdict("Lost in part", "bad", f"{said}: a loss of {net}.")
    return Verdict("Even", "plain", f"{said}: neither a win nor a loss.")


def _refused(answer: Json, state: CommandState, money: str | None) -> Verdict:
    owed = f"If {money} was taken for it, that is due back." if money else "It brought no money."
    if answer["type"] == "command_rejected":
        why = name_of("reason", answer["reason"])
        return Verdict("Refused", "warn", f"It was refused: {why}. {owed}")
    if state.round_id != answer.get("round_id"):
        return Verdict("Late", "warn", f"The round that it names was no longer open. {owed}")
    if state.player is None:  # An expiry or an operator's command, which brings no money.
        return Verdict("Ignored", "plain", f"The table ignored it. {owed}")
    ignored = "The table ignored it, since it had refused too many commands in that round."
    if money and state.read_to.round_id == state.round_id:
        held = f"A copy may still be accepted, so its {money} is held until the round ends."
        return Verdict("Held", "open", f"{ignored} {held}")
    return Verdict("Ignored", "warn", f"{ignored} {owed}")


def _accepted(answer_type: str) -> str:
    if answer_type == "bet_cancelled":
        return "It took a bet back before the deal, so that bet's stake is due back."
    if answer_type == "bet_withdrawn":
        return "It withdrew a command that was not in play. Any money taken for that is due back."
    return "The table accepted it. It brought no money."
