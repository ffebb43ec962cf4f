"""What became of a command and of its money, in words for a support agent.

The office reads the tables' record and not the wallet's. So it says what is due, by the wallet's
rule, and never that a wallet has paid it.
"""

from typing import NamedTuple, assert_never

from blackjack.api import queries, views
from blackjack.api.answers import CommandState, Refused
from blackjack.api.queries import RoundRow
from blackjack.api.routes import Backing
from blackjack.api.rows import TableRow
from blackjack.common.amounts import format_money
from blackjack.record.gate import typed
from blackjack.reports.explain.phrases import name_of
from blackjack.reports.money import as_currency, money_brought, money_sent
from blackjack_contracts.fields import Json


class Verdict(NamedTuple):
    label: str
    tone: str  # It is good, warn, bad, open or plain, as in office.css.
    sentence: str


_ANY_IS_DUE = "Any money taken for it is due back."
_COPY = Verdict("Copy", "plain", "This id has another answer, and that one counts.")
_WITHDRAWAL = Verdict(
    "Withdrawal",
    "plain",
    "It withdrew a command that was not in play. Any money taken for that is due back.",
)


class Told(NamedTuple):
    id: str
    table: str
    seq: int  # Of its answer. A sender may have used the id for another command too.
    time: int
    ask: str
    player: str | None
    round_id: str | None  # The round that it names, if the record has that round at its table.
    money: str | None
    meta: Json
    about: str | None  # The id of the command that it cancels or withdraws.
    verdict: Verdict

    @property
    def is_copy(self) -> bool:
        return self.verdict == _COPY


def tell_command(backing: Backing, table_id: str, id_: str, seq: int | None = None) -> Told | None:
    """Tell the id's answer at `seq`, or else the one that counts. None if it has no such answer."""
    with backing.database.snapshot() as connection:
        if seq is None:
            seq = queries.answer_seq(connection, table_id, id_)
        else:
            table = views.find_table(connection, table_id)
            event = queries.event_at(connection, table, seq) if 0 < seq <= table.seq else {}
            seq = seq if "command" in event and event["cause"] == id_ else None
    return tell_answer(backing, table_id, seq) if seq else None


def tell_answer(backing: Backing, table_id: str, seq: int) -> Told:
    """Tell the command that the table answered with this event."""
    with backing.database.snapshot() as connection:
        table = views.find_table(connection, table_id)
        answer = queries.event_at(connection, table, seq)
        counts = queries.answer_seq(connection, table_id, answer["cause"]) or seq
        other = queries.event_at(connection, table, counts) if counts != seq else None
        command = answer["command"] or {}
        named = command.get("round_id")
        round_ = queries.round_by_id(connection, named) if named else None
    round_ = round_ if round_ and round_.table_id == table_id else None
    id_ = answer["cause"]
    state = views.command_state(backing.database, backing.folds, table_id, id_, None, seq)
    money = _money_of(backing, command, state.currency, round_ and round_.round_id)
    if other and _is_copy(backing, table, round_, answer, other):
        verdict = _COPY
    else:
        verdict = _verdict(answer, state, money, is_void=bool(round_ and round_.outcome == "void"))
    return Told(
        id=id_,
        table=table_id,
        seq=seq,
        time=answer["time"],
        ask=str(command.get("type")).replace("_", " "),
        player=command.get("player"),
        round_id=round_ and round_.round_id,
        money=money,
        meta=command.get("meta") or {},
        about=command.get("bet") or command.get("ref"),
        verdict=verdict,
    )


def unanswered_verdict(backing: Backing, withdrawals: list[Told]) -> Verdict:
    """For an id that no table has answered, and that these withdrawals name."""
    latest, never = withdrawals[0], "No table has answered it"
    if any(each.verdict == _WITHDRAWAL for each in withdrawals):
        return Verdict("Withdrawn", "plain", f"{never}, and it was withdrawn. {_ANY_IS_DUE}")
    with backing.database.snapshot() as connection:
        round_ = latest.round_id and queries.round_by_id(connection, latest.round_id)
    if round_ and not round_.outcome:
        held = "Any money taken for it is held until its round ends."
        return Verdict("Held", "open", f"{never}, and it could not be withdrawn. {held}")
    return Verdict("Withdrawn", "plain", f"{never}, and its round is over. {_ANY_IS_DUE}")


def _is_copy(
    backing: Backing, table: TableRow, round_: RoundRow | None, answer: Json, counted: Json
) -> bool:
    """Whether the answer is to a copy of a command, and not to another command with its id."""
    if answer["type"] not in ("command_rejected", "command_stale"):
        return bool(answer["type"] == "command_repeated")
    ours, theirs = answer["command"] or {}, counted["command"] or {}
    if all(ours.get(name) == theirs.get(name) for name in ("type", "round_id", "player")):
        return True
    # The index has one answer for each id, so look for a later acceptance in the round itself.
    own = (
        backing.folds.of(table, round_).events_for(ours.get("player"), table.seq) if round_ else ()
    )
    return any(e["cause"] == answer["cause"] and money_brought(typed(e)) > 0 for e in own)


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
            return _accepted(answer["type"])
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


def _accepted(answer_type: str) -> Verdict:
    if answer_type == "bet_withdrawn":
        return _WITHDRAWAL
    said = "The table accepted it. It brought no money."
    if answer_type == "bet_cancelled":
        said = "It took a bet back before the deal, so that bet's stake is due back."
    return Verdict("Accepted", "plain", said)
