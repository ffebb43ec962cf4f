"""Comparing a wallet's ledger with the postings that the record calls for."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from heapq import merge
from itertools import groupby
from typing import Literal

from blackjack.audit.ledger import Booking, Ledger
from blackjack.audit.ledger_currencies import codes_of, is_understood
from blackjack.audit.postings import ExpectedPostings, Posting
from blackjack.common.amounts import format_money, known_decimals, major_units, unit_of

FORMAT_VERSION = 1

Kind = Literal["agreed", "in_play", "missing", "doubled", "wrong", "held", "unchecked"]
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
    """The result for one id."""

    kind: Kind
    id: str
    detail: str
    lines: list[int]  # Its line numbers in the ledger.
    expected: Posting | None = None  # None if the record lacks the id.


def reconcile(
    ledger: Ledger, postings: ExpectedPostings, *, has_gaps: bool = False
) -> Iterator[Item]:
    """Judge every id of either side, in order. `has_gaps` says that rounds may be missing."""
    for key, _ in groupby(merge(ledger.ids(), postings.ids())):
        bookings, commands = ledger.bookings(key), postings.of(key)
        lines = [each.line for each in bookings]
        if not commands:
            kind, detail = _unknown(bookings, has_gaps)
            yield Item(kind, key, detail, lines)
            continue
        due = commands[0]._replace(
            debit=sum(each.debit for each in commands), credit=sum(each.credit for each in commands)
        )
        if len({(each.player, each.currency) for each in commands}) > 1:
            kind, detail = "doubled", "the record has this id for several players or currencies"
        else:
            scale = 0 if ledger.is_in_minor_units else known_decimals(due.currency)
            mismatch = _not_comparable(due.currency, bookings, scale)
            kind, detail = mismatch or _compare(due, bookings, scale or 0, len(commands))
        yield Item(kind, key, detail, lines, due)


def _unknown(bookings: list[Booking], has_gaps: bool) -> tuple[Kind, str]:
    """Judge an id that never reached its table. It is right only if it was refunded in full."""
    debit, credit = sum(each.debit for each in bookings), sum(each.credit for each in bookings)
    names = _named_in(bookings)
    if len(names) > 1 and not set.intersection(*map(codes_of, names)):
        kind: Kind = "wrong" if all(map(is_understood, names)) else "unchecked"
        return kind, f"the ledger has it in {names[0][:20]} and in {names[-1][:20]}"
    if debit == credit:
        return "agreed", ""
    if has_gaps:
        return "unchecked", "the record has no such command, but it may be in one of its gaps"
    detail = f"the record has no such command, but the ledger took {debit} and paid {credit}"
    return "wrong" if credit else "held", detail


def _named_in(bookings: list[Booking]) -> list[str]:
    return sorted({name for each in bookings for name in each.currencies})


def _not_comparable(
    currency: str, bookings: list[Booking], scale: int | None
) -> tuple[Kind, str] | None:
    """Return why the amounts can't be compared, if their currency differs or is unknown."""
    others = [name for name in _named_in(bookings) if currency not in codes_of(name)]
    hints = [name for each in bookings for name in each.hints if currency not in codes_of(name)]
    needs_scale = scale is None and any(each.debit or each.credit for each in bookings)
    if not currency and (others or hints or needs_scale):
        return "unchecked", "the record has too little of its round to show its currency"
    if wrong := next(filter(is_understood, others), None):
        return "wrong", f"it is in {currency}, and the ledger has it in {wrong}"
    if others:
        return (
            "unchecked",
            f"it is in {currency}, and the ledger's {others[0][:20]} is no known code",
        )
    if hints:
        return "unchecked", (
            f"it is in {currency}, and the ledger's title or another column seems to name "
            f"{min(hints)[:20]}. Give each row's currency in a column called currency"
        )
    if needs_scale:
        return "unchecked", (
            f"the decimals of {currency} are unknown, since ISO 4217 does not give them. Give the "
            "ledger in minor units, in the columns debit_minor and credit_minor"
        )
    return None


def _compare(due: Posting, bookings: list[Booking], scale: int, commands: int) -> tuple[Kind, str]:
    currency, fate = due.currency, _WHY[due.why]
    debits = [each.debit.scaleb(scale) for each in bookings if each.debit]
    credits = [each.credit.scaleb(scale) for each in bookings if each.credit]
    taken, paid = sum(debits, Decimal()), sum(credits, Decimal())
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


def _owed(due: Posting) -> str:
    debit, credit = (format_money(amount, due.currency) for amount in (due.debit, due.credit))
    return f"take {debit} and pay {credit}" if due.why else f"hold {debit}"


def _money(minor_units: Decimal, currency: str) -> str:
    """Format an amount of the ledger, with any fraction of a minor unit."""
    if minor_units == int(minor_units):
        return format_money(int(minor_units), currency)
    return f"{(minor_units * major_units(1, currency)).normalize():,f} {unit_of(currency)}"
