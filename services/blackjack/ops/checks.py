"""What the doctor says."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

NAMED_MAX = 10
RUN_THE_DOCTOR = "run: blackjack doctor --role operator"

Check = Literal["settings", "keys", "broker", "permissions", "topics", "tables"]


class CheckResult(NamedTuple):
    check: Check
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    mend: str = ""  # Unless `detail` says it.


def some(names: Sequence[str]) -> str:
    more = len(names) - NAMED_MAX
    return ", ".join(names[:NAMED_MAX]) + (f" and {more} more" if more > 0 else "")
