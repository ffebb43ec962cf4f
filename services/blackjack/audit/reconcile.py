"""A wallet's ledger, held against what the record says is due."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from heapq import merge
from itertools import groupby
from typing import Literal

from blackjack.audit.dues import Due, Dues
from blackjack.audit.ledger import Booking, Ledger
from blackjack.common.amounts import decimals_of, format_money, major_units, unit_of

FORMAT_VERSION = 1

Kind = Literal["agreed", "in_play", "missing", "doubled", "wrong", "held"]
FAULTS: tuple[Kind, ...] = ("missing", "doubled", "wrong", "held")

_WHY = {
    "settled": "settled",
    "cancelled": "cancelled",
    "rejected": "rejected",
    "stale": "too late",
    "round_ended": "never accepted",
    "withdrawn": "withdrawn",
    None: "still in play",
}


@dataclass(frozen=True, slots=True)
class Item:
    """What became of one id."""

    kind: Kind
    id: str
    detail: str
    lines: list[int]  # Of the ledger.
    due: Due | None = None  # None if the record lacks the id.


def reconcile(ledger: Ledger, dues: Dues) -> Iterator[Item]:
    """Every id of either, in their order."""
    for key, _ in groupby(merge(ledger.ids(), dues.ids())):
        bookings, commands = ledger.bookings(key), dues.of(key)
        lines = [each.line for each in bookings]
        if not commands:
            kind, detail = _unknown(bookings)
            yield Item(kind, key, detail, lines)
            continue
        due = commands[0]._replace(
            debit=sum(each.debit for each in commands), credit=sum(each.credit for each in commands)
        )
        if len({(each.player, each.currency) for each in commands}) > 1:
            kind, detail = "doubled", "the record has this id for several players or currencies"
        else:
            scale = 0 if ledger.is_in_minor_units else decimals_of(due.currency)
            kind, detail = _compare(due, bookings, scale, len(commands))
        yield Item(kind, key, detail, lines, due)


def _unknown(bookings: list[Booking]) -> tuple[Kind, str]:
    """A command that never reached its table is right only if it was given back in full."""
    debit, credit = sum(each.debit for each in bookings), sum(each.credit for each in bookings)
    if debit == credit:
        return "agreed", ""
    detail = f"the record has no such command, but the ledger took {debit} and paid {credit}"
    return "wrong" if credit else "held", detail


def _compare(due: Due, bookings: list[Booking], scale: int, commands: int) -> tuple[Kind, str]:
    currency, fate = due.currency, _WHY[due.why]
    debits = [each.debit.scaleb(scale) for each in bookings if each.debit]
    credits = [each.credit.scaleb(scale) for each in bookings if each.credit]
    taken, paid = sum(debits, Decimal()), sum(credits, Decimal())
    if other := {each.currency for each in bookings} - {"", currency}:
        return "wrong", f"it is in {currency}, and the ledger has it in {min(other)[:20]}"
    if taken == due.debit and paid == due.credit:
        return ("agreed", "") if due.why else ("in_play", f"its round is open: {_owed(due)}")
    detail = (
        f"{fate}, so {_owed(due)}; the ledger took {_money(taken, currency)} "
        f"and paid {_money(paid, currency)}"
    )
    if (len(debits) > commands and taken > due.debit) or (
        len(credits) > commands and paid > due.credit
    ):
        return "doubled", detail
    if due.debit and not taken:
        return "missing", detail
    if taken == due.debit and not paid:
        return "held", detail
    if scale and taken == due.debit * 10**scale > 0:
        detail += ". For minor units, call the columns debit_minor and credit_minor"
    return "wrong", detail


def _owed(due: Due) -> str:
    debit, credit = (format_money(amount, due.currency) for amount in (due.debit, due.credit))
    return f"take {debit} and pay {credit}" if due.why else f"hold {debit}"


def _money(minor_units: Decimal, currency: str) -> str:
    """A ledger may have fractions of a cent, which must show."""
    if minor_units == int(minor_units):
        return format_money(int(minor_units), currency)
    return f"{(minor_units * major_units(1, currency)).normalize():,f} {unit_of(currency)}"
