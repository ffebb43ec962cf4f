"""The four calls that the gateway makes to the casino's wallet. Money is in minor units."""

from typing import ClassVar

from pydantic import BaseModel, Field

from blackjack.gateway.requests import RequestRow, RollbackReason
from blackjack_contracts.fields import Currency, Player, RoundId, Tolerant, WagerKind, Whole

_KINDS: dict[str, WagerKind] = {
    "place_bet": "bet",
    "double": "double",
    "split": "split",
    "insure": "insurance",
}


class Call(BaseModel):
    path: ClassVar[str]

    player: Player
    currency: Currency


class Balance(Call):
    """Give the player's balance."""

    path = "balance"


class Transfer(Call):
    transaction: str = Field(description="The call's idempotency key. A repeat moves no money.")
    amount: Whole = Field(description="In minor units.")
    round_id: RoundId
    game: str = Field(description="The game's name in the games file.")
    meta: dict[str, str] = Field(description="The `meta` of the session that placed the bet.")


class Debit(Transfer):
    """Take the money, or answer 402 for no funds, or 403 for a blocked player."""

    path = "debit"

    kind: WagerKind = Field(description="What the money is for.")


class Close(Transfer):
    debit: str = Field(description="The debit's `transaction`. This call's is `close-` and that.")


class Credit(Close):
    """Pay what the debit has won, stake included, which may be 0. Never refuse it."""

    path = "credit"


class Rollback(Close):
    """Undo the debit. If it has not come, move nothing, and refuse it when it comes."""

    path = "rollback"

    reason: RollbackReason = Field(description="Why the money was not played.")


class Funds(Tolerant):
    """The body of the wallet's 200."""

    balance: int = Field(description="The player's balance after the call, in minor units.")


def debit_of(row: RequestRow) -> Debit:
    fields = {"transaction": row.id, "kind": _KINDS[row.parsed.type]}
    return Debit.model_validate(_about(row) | fields)


def close_of(row: RequestRow) -> Credit | Rollback:
    """Both have one `transaction`, so a wallet closes a debit once, whatever it is sent."""
    fields = _about(row) | {"transaction": f"close-{row.id}", "debit": row.id}
    if row.rollback:
        return Rollback.model_validate(fields | {"reason": row.rollback})
    return Credit.model_validate(fields | {"amount": row.payout})


def _about(row: RequestRow) -> dict[str, object]:
    names = ("player", "currency", "amount", "round_id", "game")
    return {name: getattr(row, name) for name in names} | {"meta": row.parsed.meta or {}}
